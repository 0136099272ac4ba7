"""Questions about tables are answered by a query or by cells, with the real models."""

import json

import pytest
from kit import ragkit, write
from sheets import ORDERS

from ragkit import Library, Session
from ragkit.testing import ScriptedModel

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


def test_cell_is_looked_up_and_a_column_summed_in_a_very_long_table(tmp_path):
    rows = (f"A-{n:05},A customer with a rather long name,{n % 7}" for n in range(12_000))
    (tmp_path / "orders.csv").write_text("\n".join(["Order,Customer,Amount", *rows]))
    with Library(tmp_path) as library:
        assert library.ask("What is the amount of order A-11003?").text == "6"
        total = sum(n % 7 for n in range(12_000))
        assert library.ask("What is the sum of the amounts?").text.startswith(f"{total:,}")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = {"orders.csv": ORDERS, "customers.csv": "Customer,City\nAlder,Leeds\nBirch,York\n"}
    return write(tmp_path_factory.mktemp("shop"), files | {"leave.md": "Leave is 25 days a year."})


@pytest.fixture(scope="module")
def orders(shop):
    with Library(shop) as library:
        yield library


def test_a_result_has_its_query_its_rows_and_only_the_rows_that_it_used(orders):
    answer = orders.ask("Top 2 customers by amount in March, excluding cancelled orders")
    assert (answer.confident, answer.table.columns) == (True, ["Customer", "Total Amount"])
    assert answer.table.rows == orders.query(answer.query).rows == [["Alder", 150], ["Cedar", 75]]
    assert answer.calculation.endswith("From 2 of 8 rows of orders.csv.")
    assert [citation.location for citation in answer.citations] == ["row 6", "row 8"]


def test_a_word_that_is_not_understood_gives_the_nearest_rows_and_no_figure(orders):
    answer = orders.ask("What is the total amount of Birch's urgent orders?")
    assert (answer.confident, answer.kind, answer.query) == (False, "passage", None)
    assert [line.split()[0] for line in answer.text.splitlines()] == ["Order", "A2", "A6"]
    assert "“urgent”" in answer.warnings[0]


def test_a_follow_up_changes_the_query_and_prose_is_still_answered(orders):
    session = Session(orders)
    assert session.invoke("What is the total amount for East?").text == "405.50"
    assert session.invoke("And for West?").text == "450.00"
    assert session.invoke("How many days of leave are there?").text.startswith("25")


@pytest.mark.parametrize(
    ("names", "question", "text", "is_confident"),
    [
        (["sales-jan", "sales-feb"], "What is the total amount?", "105", True),
        (["sales-jan", "sales-feb"], "What is the total amount in February?", "75", True),
        (["sales-jan", "sales-feb"], "What is the total amount in sales-jan.csv?", "30", True),
        (["budget", "actual"], "What is the total amount?", "105", False),
        (["budget", "actual"], "What is the total budget amount?", "30", True),
    ],
)
def test_files_with_the_same_columns(tmp_path, names, question, text, is_confident):
    rows = ("Rope,10\nNail,20\n", "Rope,35\nNail,40\n")
    files = {f"{name}.csv": f"Item,Amount\n{it}" for name, it in zip(names, rows, strict=True)}
    answer = Library(write(tmp_path, files)).ask(question)
    assert (answer.text, answer.confident) == (text, is_confident)


@pytest.mark.parametrize(
    ("question", "text", "is_confident"),
    [
        ("What were costs as a percentage of revenue in 2024?", "108.33%", True),
        ("By what percentage did net income change from 2023 to 2024?", "345", False),
        ("What was revenue in 2024, excluding exports?", "Item", False),
    ],
)
def test_a_statement_makes_no_guess(tmp_path, question, text, is_confident):
    rows = "Item,2023,2024\nRevenue,500,600\nCosts,800,650\nNet income,-300,45\n"
    answer = Library(write(tmp_path, {"results.csv": rows})).ask(question)
    assert (answer.text.split()[0], answer.confident) == (text, is_confident)


def test_a_sheet_with_a_column_for_each_month(tmp_path):
    rows = "Category,Jan,Feb,Mar,Total\nRent,900,900,950,2750\nTravel,250,90,310,650\n"
    with Library(write(tmp_path, {"budget.csv": rows})) as library:
        total = library.ask("How much did we spend on travel?")
        peak = library.ask("In which month was Travel highest?")
        assert (total.text, peak.text, peak.confident) == ("650", "Mar (Total Amount: 310)", True)
        assert library.query(peak.query).rows == peak.table.rows


def test_of_two_tables_with_the_same_rows_the_named_one_answers(tmp_path):
    table = "## {}\n\n| Measure | 2024 |\n|-|-|\n| Employees | {} |\n| Desks | 40 |\n\n"
    text = table.format("Europe", 50) + table.format("Asia", 90)
    with Library(write(tmp_path, {"offices.md": text})) as library:
        assert library.ask("How many employees were there in Europe in 2024?").text[:3] == "50 "
        assert not library.ask("How many employees were there in 2024?").confident


def test_a_model_is_not_asked_what_code_is_sure_of(orders):
    answer = orders.ask("How many orders are not paid?", model=ScriptedModel([]))
    assert (answer.text, answer.confident, answer.usage.calls) == ("3", True, 0)


def test_a_model_joins_tables_and_mends_its_query(orders):
    sql = "SELECT SUM(amount) FROM orders JOIN customers USING (customer) WHERE city = '{}'"
    model = ScriptedModel(
        [sql.format("Leds"), f"```sql\n{sql.format('Leeds')};\n```"], style="chat"
    )
    answer = orders.ask("What is the total amount of the orders from Leeds?", model=model)
    assert (answer.text, answer.query, answer.confident) == ("480.50", sql.format("Leeds"), True)
    assert "It has 'Leeds'" in model.requests[1].messages[-1].text
    assert [it.location for it in answer.citations] == ["row 2", "row 4", "row 6", "row 2"]


@pytest.mark.parametrize(
    ("reply", "kind", "told"),
    [
        ("SELECT SUM(amount) FROM orders", "computed", "“Birch”"),
        ("SELECT SUM(amount) FROM orders WHERE customer = 'Birch'", "computed", "“urgent”"),
        ("The total is 360.", "passage", "“urgent”"),
        ("DELETE FROM orders", "passage", "“urgent”"),
    ],
)
def test_a_model_cannot_drop_a_word_or_add_up_rows_itself(orders, reply, kind, told):
    model = ScriptedModel(lambda request: reply, style="chat")
    answer = orders.ask("What is the total amount of Birch's urgent orders?", model=model)
    assert (answer.kind, answer.confident, told in answer.warnings[0]) == (kind, False, True)


def test_terminal_json_and_csv(shop):
    question = "Total amount by region"
    lines = ragkit("ask", shop, question).stdout.splitlines()
    assert lines[:2] == ["Region  Total Amount", "East          405.50"]
    assert lines[-2].startswith("  Query: SELECT region, SUM(amount)")
    assert lines[-1] == "  orders.csv, rows 2-9"
    assert json.loads(ragkit("ask", shop, question, "--json").stdout)["table"]["rows"][0] == [
        "East",
        405.5,
    ]
    assert ragkit("ask", shop, question, "--csv").stdout.splitlines()[:2] == [
        "Region,Total Amount",
        "East,405.5",
    ]
    summary = ragkit("summarize", shop / "orders.csv").stdout
    assert "orders.csv has 8 rows and 7 columns.\n" in summary
    assert "- Date: 2024-01-08 to 2025-04-13\n" in summary


@pytest.mark.parametrize("question", ["Compare Lite and Gold", "How do Lite and Gold differ?"])
def test_two_single_rows_are_shown_and_not_counted(tmp_path, question):
    plans = "| Plan | Price | Seats |\n|---|---|---|\n| Lite | 12 | 3 |\n| Gold | 45 | 20 |\n"
    answer = Library(write(tmp_path, {"plans.md": plans})).ask(question)
    assert ("12" in answer.text, "45" in answer.text, answer.confident) == (True, True, False)


@pytest.mark.parametrize(
    "question",
    [
        "How many fares were in the North?",
        "How many people are in the North?",
        "How many Alpine routes are there?",
    ],
)
def test_a_count_that_may_mean_something_else_is_not_sure(tmp_path, question):
    rows = "Route,Zone,Total fare\nOld Alpine Pass,North,12.50\nBay,North,7.25\nFen,South,3.10\n"
    assert not Library(write(tmp_path, {"routes.csv": rows})).ask(question).confident
