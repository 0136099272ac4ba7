"""Code plans a query for a question, says what it guessed, and passes over no word."""

import pytest
from sheets import ORDERS, ask, catalog

STAFF = """Name,Sex,Department,Hire date,Remote,Salary,Bonus
"Lee, Ann",F,Sales,2019-03-01,yes,50000,
"Marsh, Bob",M,Sales,2021-07-15,no,40000,500
"Young, Cy",M,Support,2022-01-10,no,30000,
"Ito, Di",F,Finance,2015-11-30,yes,60000,900
"""


@pytest.fixture(scope="module")
def orders():
    return catalog({"orders.csv": ORDERS})


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("How many orders are not paid?", "3"),
        ("Which customer has the highest total?", "Alder (Total Amount: 480.50)"),
        ("How many different customers are there?", "4"),
        ("What is the total amount for Alder and Birch?", "840.50"),
        ("What was the revenue in the first quarter of 2024?", "1,005.50"),
        ("How many orders are open or have a quantity over 6?", "4"),
        ("What is the status of order A6?", "Cancelled"),
        ("Which customer placed the latest order?", "Damson (Date: 2025-04-13)"),
        ("Which month had the most orders?", "March 2024 (Count: 3)"),
        ("What is the second highest amount?", "210.00 (Order: A3)"),
        ("What percentage of West orders are paid?", "66.67% (Paid: 2; All: 3)"),
        (
            "How did the amount change from January to February 2024?",
            "-120.50 (February 2024: 300.00; January 2024: 420.50)",
        ),
        ("How many more orders did Alder place than Birch?", "1 (Alder: 3; Birch: 2)"),
        ("Which is higher in amount, East or West?", "West (Total Amount: 450.00)"),
        ("Which customers have more than 2 orders?", "Alder"),
        ("How many customers have a total amount above 300?", "2"),
        ("Which customers never cancelled?", "Customer: Alder, Cedar, Damson"),
        ("Which customers have orders in both East and West?", "Cedar"),
        ("What is the average number of orders per customer?", "2"),
        ("Count the number of different regions", "3"),
        ("What is the total amount of the 2 largest orders?", "510.00"),
        ("Which customers start with B?", "Birch"),
        ("Is order A3 paid?", "No."),
        (
            "Top 2 customers by amount",
            "Customer  Total Amount\nAlder           480.50\nBirch           360.00",
        ),
    ],
)
def test_question_on_orders(orders, question, text):
    draft = ask(orders, question)
    assert (draft.text, draft.doubts) == (text, [])


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What does Ann Lee earn?", "50000"),
        ("How many women work remotely?", "2"),
        ("How many people earn more than 42k?", "2"),
        ("Who was hired before 2016?", "Ito, Di (Hire date: 2015-11-30)"),
        ("How many people have no bonus?", "2"),
        ("How many people earn above the average salary?", "2"),
        ("Who is in the same department as Bob Marsh?", "Lee, Ann"),
    ],
)
def test_question_on_staff(question, text):
    draft = ask(catalog({"staff.csv": STAFF}), question)
    assert (draft.text, draft.doubts) == (text, [])


@pytest.mark.parametrize(
    ("questions", "text"),
    [
        (["What is the total amount for East?", "And for West?"], "450.00"),
        (["What is the total amount for East?", "And for West?", "only the paid ones"], "390.00"),
        (["What is the total amount for West?", "What about the average?"], "150.00"),
        (["How many orders are paid?", "How many of those are from Alder?"], "2"),
        (["How many orders are paid?", "How many orders are from Alder?"], "3"),
        (
            ["Which customer has the highest total?", "And the lowest?"],
            "Damson (Total Amount: 40.00)",
        ),
    ],
)
def test_a_follow_up_changes_the_last_query(orders, questions, text):
    assert ask(orders, questions[-1], questions[:-1]).text == text


def test_a_follow_ups_groups_take_the_place_of_all_the_earlier_ones(orders):
    first, whole = "Total amount in West by month", "Total amount in West by {}".format
    for earlier, groups in (
        ([first], "customer and status"),
        ([whole("month and status")], "customer"),
    ):
        assert ask(orders, f"by {groups}", earlier).query == ask(orders, whole(groups)).query


@pytest.mark.parametrize(
    "question",
    [
        "What is the total amount of the urgent orders?",
        "How many orders were shipped?",
        "What is the total amount after tax?",
        "What is the total amount for Zelkova?",
        "How many orders are not?",
        "How many orders are paid and how many are open?",
        "How many orders have the highest quantity?",
        "Are all orders above 7 or?",
    ],
)
def test_a_word_that_is_not_accounted_for_stops_the_plan(orders, question):
    assert ask(orders, question) is None


@pytest.mark.parametrize(
    ("question", "doubt"),
    [
        ("How many invoices are paid?", "“invoices” was taken to mean any row"),
        ("Which customer has the highest amount?", "may also mean"),
        ("Which customers spent over 200?", "row by row"),
        ("What is the total amount for Dammson?", "read as “damson”"),
        ("How many orders were there in 2019?", "No row is of that time"),
    ],
)
def test_a_guess_is_a_doubt(orders, question, doubt):
    assert doubt in " ".join(ask(orders, question).doubts)


def test_the_highest_of_negative_values_and_a_tie():
    tables = catalog({"t.csv": "City,Temperature\nOslo,-5\nYakutsk,-40\nTurku,-5\n"})
    draft = ask(tables, "Which city has the highest temperature?")
    assert (draft.table.rows, draft.warnings) == (
        [["Oslo", -5], ["Turku", -5]],
        ["There is a tie by Temperature."],
    )


@pytest.mark.parametrize(
    "text", ["Item,Cost\na,$10\nb,€40\nc,$5\n", "Item,Currency,Cost\na,$,10\nb,€,40\nc,$,5\n"]
)
def test_currencies_are_kept_apart(text):
    tables = catalog({"t.csv": text})
    assert ask(tables, "What is the total cost?").table.rows == [["$", 15], ["€", 40]]
    assert (
        "several units or currencies" in ask(tables, "Which item has the highest cost?").doubts[0]
    )


def test_cells_and_headings_reach_the_engine_as_data():
    name = "x'); DROP TABLE t; --"
    tables = catalog({"t.csv": f'Name,"Cost"" FROM t; --"\n{name},5\nother,7\n'})
    draft = ask(tables, f'What is the total cost for "{name}"?')
    assert draft.table.rows == tables.query(draft.query).rows == [[5]]


def test_only_the_rows_that_were_used_are_cited_and_a_long_result_stays_short():
    rows = "".join(f"K{n},{'odd' if n % 2 else 'even'},{n}.50\n" for n in range(3000))
    tables = catalog({"t.csv": f"Key,Kind,Amount\n{rows}"})
    total = ask(tables, "What is the total amount of the odd ones?")
    assert (
        total.calculation == "Total Amount, where Kind is odd. From 1,500 of 3,000 rows of t.csv."
    )
    assert all("odd" in line for it in total.citations for line in it.quote.splitlines())
    listed = ask(tables, "List the key and amount of all rows")
    assert listed.text.endswith("… and 2,980 more")
    assert (listed.table.truncated, len(repr(listed)) < 10_000) == (True, True)
    assert len(tables.query(listed.query).rows) == 3000


ACCOUNTS = """Account,Plan,Class,Fee
A1,Max,First,10
A2,Pro,Second,90
A3,Max,Second,30
A4,Pro,First,20
"""


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("Which accounts are on max?", "Account: A1, A3"),
        ("list the max accounts", "Account: A1, A3"),
        ("what is the total fee of max accounts", "40"),
        ("what is the fee for max", "40"),
        ("What is the highest fee on max?", "30"),
        ("which accounts are first class", "Account: A1, A4"),
        ("what is the max fee?", "90"),
    ],
)
def test_a_word_that_is_a_cell_and_an_operation_is_read_by_its_place(question, text):
    assert ask(catalog({"accounts.csv": ACCOUNTS}), question).text == text


@pytest.mark.parametrize("question", ["what is the max fee?", "what is the fee for max"])
def test_such_a_word_is_doubted_if_both_meanings_give_a_plan(question):
    (doubt,) = ask(catalog({"accounts.csv": ACCOUNTS}), question).doubts
    assert doubt.startswith("The question may also mean this")
