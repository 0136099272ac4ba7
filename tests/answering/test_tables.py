"""Questions about tables are answered by a cell or by a calculation, with the real models."""

import pytest
from kit import ragkit, write

from ragkit import Library
from ragkit.answering.tables.figures import read_figure

SALES = (
    "# Sales\n\nIn thousands of euros.\n\n| Region | 2023 | 2024 |\n|---|---|---|\n"
    "| North | 400 | 460 |\n| South | 250 | 225 |\n| West | 130 | 182 |\n"
)
MAKERS = ("Ashby", "Corley", "Denholm")
WOODS = "Ash Beech Birch Cedar Elm Larch Maple Oak Pine Teak".split()
THINGS = "bench chair crate desk door frame ladder shelf stool tray".split()
STOCK = [
    (f"{wood} {thing}", MAKERS[(7 * n + m * m) % 3], 10 + (37 * n + 11 * m) % 97 + n / 4, n + m)
    for n, wood in enumerate(WOODS)
    for m, thing in enumerate(THINGS)
]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    rows = "".join(f"{item},{maker},{price:g},{count}\n" for item, maker, price, count in STOCK)
    files = {"sales.md": SALES, "stock.csv": f"Item,Maker,Unit price,In stock\n{rows}"}
    with Library(write(tmp_path_factory.mktemp("docs"), files)) as library:
        yield library


@pytest.mark.parametrize(
    ("question", "text", "calculation"),
    [
        (
            "By what percentage did sales in the West grow from 2023 to 2024?",
            "40%",
            "(182 - 130) / 130",
        ),
        (
            "How much did sales in the South change between 2023 and 2024?",
            "-25 thousand euros",
            "225 - 250",
        ),
        (
            "What were the sales of all regions together in 2024?",
            "867 thousand euros",
            "460 + 225 + 182",
        ),
        (
            "What were the average sales in the North for 2023 and 2024?",
            "430 thousand euros",
            "(400 + 460) / 2",
        ),
        ("What is the ratio of North to South in 2023?", "1.6", "400 / 250"),
    ],
)
def test_calculation_is_shown_and_each_operand_is_cited(library, question, text, calculation):
    answer = library.ask(question)
    assert (answer.kind, answer.text.partition(" (")[0]) == ("computed", text)
    assert answer.calculation == calculation
    assert len(answer.citations) > 1
    for citation in answer.citations:
        assert SALES[citation.start : citation.end] == citation.quote
        assert citation.quote in calculation


def test_cell_has_its_unit_and_its_period(library):
    answer = library.ask("What were sales in the West in 2023?")
    assert (answer.kind, answer.text, answer.confident) == (
        "cell",
        "130 thousand euros (West, 2023)",
        True,
    )


def test_count_and_extreme_cover_the_whole_of_a_long_table(library):
    count = sum(maker == "Corley" for _, maker, _, _ in STOCK)
    assert library.ask("How many items does Corley make?").text == str(count)
    dear = sum(price > 100 for _, _, price, _ in STOCK)
    assert library.ask("How many items have a unit price above 100?").text == str(dear)
    cheapest = min(STOCK, key=lambda row: row[2])[0]
    assert library.ask("Which item has the lowest unit price?").text.startswith(cheapest)


@pytest.mark.parametrize(
    "question",
    [
        "By what percentage did sales in the West grow from 2019 to 2020?",
        "What were sales in the East in 2024?",
        "What is the unit price of the Walnut stool?",
    ],
)
def test_what_the_table_lacks_is_declined_with_the_nearest_passages(library, question):
    answer = library.ask(question)
    assert (answer.abstained, answer.kind, answer.confident) == (True, "none", False)
    assert answer.hits


def test_follow_up_asks_the_same_of_another_year(library):
    history = [("user", "What were sales in the West in 2024?"), ("assistant", "182")]
    assert (
        library.qa().invoke({"input": "And in 2023?", "history": history}).text.startswith("130 ")
    )


def test_change_between_the_reports_of_two_years(tmp_path):
    report = "| (in millions) | {} | {} |\n|-|-|-|\n| Revenue | ${} | ${} |\n| Costs | 5 | 6 |\n"
    files = {
        "acme-2020.md": report.format(2020, 2019, 50, 45),
        "acme-2024.md": report.format(2024, 2023, 80, 70),
    }
    answer = Library(write(tmp_path, files)).ask("How much did revenue grow from 2020 to 2024?")
    assert (answer.text.partition(" (")[0], answer.calculation) == ("$30 million", "80 - 50")
    assert [citation.source for citation in answer.citations] == ["acme-2024.md", "acme-2020.md"]


def test_difference_between_two_named_documents(tmp_path):
    report = "# Results\n\n| (in millions) | 2024 |\n|-|-|\n| Revenue | ${} |\n| Costs | 5 |\n"
    files = {"Norvik.md": report.format(80), "Haldane.md": report.format(50)}
    question = "What is the difference between Norvik's and Haldane's revenue in 2024?"
    assert Library(write(tmp_path, files)).ask(question).calculation == "80 - 50"


def test_terminal_shows_the_calculation(tmp_path):
    folder = write(tmp_path, {"sales.md": SALES})
    printed = ragkit(
        "ask", folder, "By what percentage did sales in the West grow from 2023 to 2024?"
    ).stdout
    assert printed.startswith("40% (West: 2024 and 2023)\n  Calculation: (182 - 130) / 130\n")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$(1,250.5)", -1250.5),
        ("(3.2)%", -3.2),
        ("1.250,50 €", 1250.5),
        ("—", 0),
        ("12^2", 12),
        ("25 kg", 25),
    ],
)
def test_figures_are_read_as_people_write_them(cell, value):
    assert read_figure(cell).value == value


def test_cell_is_looked_up_and_a_column_summed_in_a_very_long_table(tmp_path):
    rows = (f"A-{n:05},A customer with a rather long name,{n % 7}" for n in range(12_000))
    (tmp_path / "orders.csv").write_text("\n".join(["Order,Customer,Amount", *rows]))
    with Library(tmp_path) as library:
        assert library.ask("What is the amount of order A-11003?").text.startswith("6 ")
        total = sum(n % 7 for n in range(12_000))
        assert library.ask("What is the sum of the amounts?").text.startswith(f"{total:,}")
