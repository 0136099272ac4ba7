"""The whole result of an answer's query, and the rows that it used."""

import io

import openpyxl
import pytest
from kit import write

ORDERS = "Order,Customer,Sales\n" + "".join(f"A{n},Firm {n % 450:03}x,{n}\n" for n in range(900))


@pytest.fixture
def client(start, library, folder):
    write(folder, {"orders.csv": ORDERS, "pay.csv": "Name,Salary\nAda,5\n"})
    library.sync()
    return start(library.scoped({"source": "orders.csv"}), rerank=False, sync=False)


def named_result(client):
    answer = client.post("/api/ask", json={"question": "Total sales by customer"}).json()
    return {"query": answer["query"], "table": answer["table"]}


def test_a_download_has_the_rows_that_the_answer_left_out(client):
    body = named_result(client)
    assert body["table"]["truncated"]
    data = client.post("/api/result/download", json={**body, "format": "xlsx"}).content
    header, *rows = openpyxl.load_workbook(io.BytesIO(data)).active.values
    assert (header, len(rows), rows[-1]) == (("Customer", "Total Sales"), 450, ("Firm 449x", 1348))


def test_a_groups_rows_come_with_their_places(client):
    found = client.post("/api/result/rows", json={**named_result(client), "group": 3}).json()
    rows = found["tables"][0]["rows"]
    assert [(it["cells"][0], it["citation"]["location"]) for it in rows] == [
        ("A3", "row 5"),
        ("A453", "row 455"),
    ]


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"group": 400}, 400),
        ({"query": "DELETE FROM orders"}, 400),
        ({"query": "SELECT name, salary FROM pay"}, 410),
        ({"query": "SELECT customer, sales FROM orders"}, 410),
        ({"where": {"source": "pay.csv"}}, 410),
    ],
)
def test_another_query_or_scope_gives_no_rows(client, change, status):
    reply = client.post("/api/result/rows", json={**named_result(client), **change})
    assert (reply.status_code, "Ada" in reply.text) == (status, False)
