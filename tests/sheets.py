"""Ask tables directly, with no index and no search."""

from ragkit.loaders import load
from ragkit.tables.catalog import Catalog
from ragkit.tables.execution import run_plan
from ragkit.tables.planner.planner import plan_query

ORDERS = """Order,Date,Customer,Region,Status,Quantity,Amount
A1,2024-01-08,Alder,East,Paid,2,120.50
A2,2024-01-22,Birch,West,Paid,5,300.00
A3,2024-02-05,Alder,East,Open,1,210.00
A4,2024-02-19,Cedar,West,Paid,7,90.00
A5,2024-03-04,Alder,North,Paid,3,150.00
A6,2024-03-18,Birch,West,Cancelled,4,60.00
A7,2024-03-27,Cedar,East,Open,6,75.00
A8,2025-04-13,Damson,North,Paid,8,40.00
"""


def catalog(files):
    documents = {
        name: load(data.encode() if isinstance(data, str) else data, source=name)
        for name, data in files.items()
    }
    return Catalog(lambda: list(documents), documents.get)


def typed(text, name="data.csv"):
    (table,) = catalog({name: text}).tables()
    return table


def ask(tables, question, earlier=()):
    """Return the draft for a question on a catalog's last table, or None if it has no plan."""
    table = tables.tables()[-1]
    planned = plan_query(question, table, earlier)
    return planned.plan and run_plan(planned.plan, tables.database([table]), planned.rivals)
