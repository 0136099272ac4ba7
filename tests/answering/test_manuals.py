"""What manuals have that records and contracts don't: tables of descriptions, and like pages."""

import pytest
from kit import write

from ragkit import Library

FIELDS = """# Loan dialog

| Field | Meaning |
|---|---|
| Maximum | the highest amount that this loan may reach |
| Close | close the loan window |
| Rate | the interest that is charged each year |
| Exit | close the loan window |
| Name | the name under which the loan is listed |
"""
STAFF = """# Staff

| Name | Office |
|---|---|
| Ada Byrne | Cork |
| Bo Chen | Leeds |
| Cy Dunn | Cork |
"""
WEEKENDS = "A payment that falls on a weekend is {} on the last working day before it."


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    files = {"loans.md": FIELDS, "staff.md": STAFF}
    files |= {f"{verb}.md": WEEKENDS.format(verb) for verb in ("posted", "listed")}
    with Library(write(tmp_path_factory.mktemp("manual"), files)) as library:
        yield library


@pytest.mark.parametrize(
    "question", ["What is the maximum number of loans?", "What are the different meanings?"]
)
def test_a_table_of_descriptions_is_read_and_never_queried(library, question):
    answer = library.ask(question)
    assert answer.query is None
    assert answer.kind != "cell"


def test_a_table_of_names_is_still_queried(library):
    assert library.ask("How many staff are in Cork?").text == "2"


def test_a_day_of_the_week_is_no_other_party(library):
    answer = library.ask("When is a payment posted that falls on a Saturday?")
    assert ("last working day" in answer.text, answer.confident) == (True, False)


def test_a_sheet_is_queried_though_other_text_fills_the_hits(folder):
    notes = {
        f"{n}.txt": f"Memo {n}: after a month, the total may be paid. No sales tax is due."
        for n in range(20)
    }
    rows = "".join(f"A{n},2026-0{1 + n % 2}-05,3\n" for n in range(40))
    with Library(write(folder, {**notes, "orders.csv": f"Order,Date,Sales\n{rows}"})) as library:
        answer = library.ask("Total sales by month", mode="keyword")
    assert answer.table.rows == [["2026-01", 60], ["2026-02", 60]]


def test_a_part_of_a_date_is_no_answer(folder):
    text = "Acme agreement\n\nThis Agreement starts on 1 March 2024 and continues for three years."
    with Library(write(folder, {"acme.txt": text})) as library:
        assert "three years" in library.ask("What is the term of the Acme agreement?").text
        assert library.ask("In which year does the Acme agreement start?").text == "2024"


def test_a_sheet_with_none_of_a_questions_words_does_not_answer(folder):
    with Library(write(folder, {"a.csv": "Item,Sales\nInk,5\nPen,7\nPad,9\n"})) as library:
        assert library.ask("Governing law").abstained
