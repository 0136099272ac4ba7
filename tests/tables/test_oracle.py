"""Random questions on random tables, against plain Python. No answer without a doubt is wrong."""

import csv
import io
import random
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import pytest
from sheets import ask, catalog

MONTHS = "January February March April May June".split()
# The file, the word for a row, and the headings of its label, its kind and its measure.
SUBJECTS = [
    ("orders", "orders", "Customer", "Status", "Amount", ["Paid", "Open", "Cancelled"]),
    ("claims", "claims", "Branch", "Outcome", "Cost", ["Approved", "Rejected", "Pending"]),
    ("Trips 2024", "trips", "Driver", "Purpose", "Fee", ["Delivery", "Pickup", "Repair"]),
]
LABELS = ["Alder", "Birch", "O'Neil", "Café Müller", "Total Energies", "Elm & Sons"]
NOTATIONS = [
    (",", lambda n: f"{n:.2f}"),
    (",", lambda n: f"${n:,.2f}" if n >= 0 else f"(${-n:,.2f})"),
    (";", lambda n: f"{n:,.2f} €".translate(str.maketrans(",.", ".,"))),
    (";", lambda n: f"{abs(n):,.2f}{'-' * (n < 0)}".replace(",", "'")),
    ("\t", lambda n: f"EUR {n:,.2f}".replace(",", "\xa0").replace(".", ",")),
]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]


@dataclass
class Row:
    day: date
    label: str
    kind: str
    amount: Decimal | None


def write_table(draw, rows, label, kind, measure):
    separator, write_number = draw.choice(NOTATIONS)
    form, empty = draw.choice(DATE_FORMS), draw.choice(["", "n/a", "-"])
    lines = [["Ref", "Date", label, kind, measure]]

    def add_total(name, part):
        lines.append([name, "", "", "", write_number(sum(amounts(part)))])

    has_subtotals = draw.random() < 0.3
    for name in sorted({row.label for row in rows}):
        part = [row for row in rows if row.label == name]
        for row in part:
            shown = draw.choice([row.kind] * 9 + [row.kind.upper(), f" {row.kind} "])
            amount = empty if row.amount is None else write_number(row.amount)
            lines.append([f"R{len(lines)}", row.day.strftime(form), row.label, shown, amount])
        if has_subtotals:
            add_total(f"{name} subtotal", part)
    if draw.random() < 0.6:
        add_total(draw.choice(["Total", "Grand total", "Balance due"]), rows)
    title = [["Export"], []] if draw.random() < 0.3 else []
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([*title, *lines])
    return file.getvalue()


def amounts(rows):
    return [row.amount for row in rows if row.amount is not None]


def conditions(draw, label, kind, measure, kinds):
    """Return conditions, each as its wordings and its test."""
    (a, b), one = draw.sample(LABELS, 2), draw.choice(kinds)
    low, high = sorted(draw.sample(range(100, 3000, 50), 2))
    month, day = draw.randrange(1, 7), date(2024, draw.randrange(1, 7), draw.randrange(1, 28))
    name, said, measure = MONTHS[month - 1], one.lower(), measure.lower()

    def amount(test):
        return lambda row: row.amount is not None and test(row.amount)

    return [
        ([""], lambda row: True),
        (
            [f"for {a}", f"where the {label.lower()} is {a}", f"from {a}"],
            lambda row: row.label == a,
        ),
        (
            [f"for {a} and {b}", f"from {a} or {b}", f"from either {a} or {b}"],
            lambda row: row.label in (a, b),
        ),
        (
            [f"excluding {a} and {b}", f"from neither {a} nor {b}", f"apart from {a} and {b}"],
            lambda row: row.label not in (a, b),
        ),
        (
            [f"that are {said}", f"with {kind.lower()} {one}", f"marked as {said}"],
            lambda row: row.kind == one,
        ),
        (
            [
                f"that are not {said}",
                f"that aren't {said}",
                f"other than {said} ones",
                f"but no {said} ones",
            ],
            lambda row: row.kind != one,
        ),
        (
            [
                f"with {measure} above {low}",
                f"where {measure} > {low}",
                f"whose {measure} exceeds {low:,}",
            ],
            amount(lambda n: n > low),
        ),
        (
            [
                f"with {measure} of at most {high}",
                f"whose {measure} is no more than {high}",
                f"with {measure} {high} or less",
            ],
            amount(lambda n: n <= high),
        ),
        (
            [f"with {measure} between {low} and {high}", f"with {measure} from {low} to {high}"],
            amount(lambda n: low <= n <= high),
        ),
        (
            [f"in {name}", f"during {name} 2024", f"dated {name[:3]} 2024"],
            lambda row: row.day.month == month,
        ),
        (
            [f"not in {name}", f"outside {name}", f"except in {name}"],
            lambda row: row.day.month != month,
        ),
        (
            ["in Q2", "in the second quarter of 2024", "from April to June"],
            lambda row: row.day.month > 3,
        ),
        ([f"before {day}", f"prior to {day:%B} {day.day}, 2024"], lambda row: row.day < day),
        ([f"since {day.day} {day:%B} 2024", f"on or after {day}"], lambda row: row.day >= day),
        ([f"that are {said} or from {a}"], lambda row: row.kind == one or row.label == a),
    ]


def outputs(noun, label, measure):
    """Return what may be asked, each as its wordings and the rows that Python gives."""
    label, measure = label.lower(), measure.lower()

    def of_amounts(function):
        return lambda rows: [[function(amounts(rows))]] if amounts(rows) else None

    def totals(rows):
        groups = defaultdict(list)
        for row in rows:
            groups[row.label].append(row)
        return {
            name: sum(amounts(part)) if amounts(part) else None for name, part in groups.items()
        }

    def best(scores, count, sign=1):
        scores = {name: score for name, score in scores.items() if score is not None}
        last = sorted((sign * it for it in scores.values()), reverse=True)[:count][-1:]
        return [[name, it] for name, it in scores.items() if sign * it >= last[0]] or None

    return [
        (
            [
                f"How many {noun} are there {{}}?",
                f"Count the {noun} {{}}",
                f"number of {noun} {{}}",
            ],
            lambda rows: [[len(rows)]],
        ),
        (
            [
                f"What is the total {measure} of the {noun} {{}}?",
                f"Sum up the {measure} of {noun} {{}}",
                f"What do the {measure}s of {noun} {{}} add up to?",
            ],
            of_amounts(sum),
        ),
        (
            [f"What is the average {measure} of {noun} {{}}?", f"mean {measure} for {noun} {{}}"],
            of_amounts(statistics.mean),
        ),
        ([f"What is the median {measure} of {noun} {{}}?"], of_amounts(statistics.median)),
        (
            [
                f"What is the highest {measure} among {noun} {{}}?",
                f"Give me the max {measure} of {noun} {{}}",
            ],
            of_amounts(max),
        ),
        ([f"What is the lowest {measure} of the {noun} {{}}?"], of_amounts(min)),
        (
            [
                f"How many different {label}s have {noun} {{}}?",
                f"Count the distinct {label}s of {noun} {{}}",
            ],
            lambda rows: [[len({row.label for row in rows})]],
        ),
        (
            [
                f"Total {measure} by {label} for {noun} {{}}",
                f"For each {label}, what is the total {measure} of {noun} {{}}?",
            ],
            lambda rows: list(map(list, totals(rows).items())) or None,
        ),
        (
            [
                f"Top 2 {label}s by {measure}, for {noun} {{}}",
                f"Which two {label}s have the highest total {measure} in {noun} {{}}?",
            ],
            lambda rows: best(totals(rows), 2),
        ),
        (
            [f"Which {label} has the lowest total {measure} for {noun} {{}}?"],
            lambda rows: best(totals(rows), 1, -1),
        ),
        (
            [
                f"Which {label} has the most {noun} {{}}?",
                f"the {label} with the largest number of {noun} {{}}",
            ],
            lambda rows: best(Counter(row.label for row in rows), 1),
        ),
    ]


def comparable(rows):
    def value(cell):
        return cell if isinstance(cell, str | None) else round(float(cell), 6)

    return rows and sorted(([value(cell) for cell in row] for row in rows), key=str)


def random_table(draw):
    name, noun, label, kind, measure, kinds = draw.choice(SUBJECTS)
    rows = [
        Row(
            date(2024, 1, 1) + timedelta(draw.randrange(182)),
            LABELS[number % len(LABELS)] if number < 12 else draw.choice(LABELS),
            draw.choice(kinds),
            None if draw.random() < 0.05 else Decimal(draw.randrange(-20_000, 320_000)) / 100,
        )
        for number in range(draw.randrange(30, 90))
    ]
    tables = catalog({f"{name}.csv": write_table(draw, rows, label, kind, measure)})
    return (
        tables,
        rows,
        conditions(draw, label, kind, measure, kinds),
        outputs(noun, label, measure),
    )


@pytest.mark.parametrize("seed", range(16))
def test_no_answer_without_a_doubt_is_wrong(seed):
    draw, sure = random.Random(seed), 0
    tables, rows, possible, wanted = random_table(draw)
    for _ in range(25):
        (wordings, compute), chosen = draw.choice(wanted), [draw.choice(possible)]
        if draw.random() < 0.4:  # a condition on labels, and one on figures or dates
            chosen = [draw.choice(possible[1:6]), draw.choice(possible[6:14])]
        said = draw.choice([" ", ", ", " and "]).join(draw.choice(words) for words, _ in chosen)
        question = draw.choice(wordings).format(said)
        draft = ask(tables, question)
        if draft and not draft.doubts:
            expected = compute([row for row in rows if all(test(row) for _, test in chosen)])
            assert comparable(draft.table and draft.table.rows) == comparable(expected), question
            sure += 1
    assert sure >= 15


@pytest.mark.parametrize("seed", range(4))
def test_a_condition_that_the_table_lacks_is_never_dropped(seed):
    draw = random.Random(seed)
    tables, _, possible, wanted = random_table(draw)
    unknown = [
        "that are urgent",
        "from Zelkova",
        "that were refunded",
        "with a discount",
        "sent abroad",
    ]
    for _ in range(20):
        said = f"{draw.choice(draw.choice(possible)[0])} {draw.choice(unknown)}"
        draft = ask(tables, question := draw.choice(draw.choice(wanted)[0]).format(said))
        assert draft is None, question
