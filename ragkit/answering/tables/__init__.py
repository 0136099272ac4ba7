"""Answer from a table, by a query on its records or by arithmetic on the cells of a statement.

To follow a question on a table, read these in order:

- `draft.py` and `planning.py` choose the table, and between a query and a statement's cells.
- `loaders/tables/columns.py` and `ragkit/tables/reading.py` type it by whole columns, and leave out
  its totals.
- `ragkit/tables/planner/planner.py` links the words to it, and rewrites them into a plan.
- `ragkit/tables/execution.py` and `engine.py` run the plan in SQLite, and cite its rows.
- Or `model_query.py` has a language model write the query, and `ragkit/tables/written.py` checks
  that.
"""
