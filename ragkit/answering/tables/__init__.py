"""Answer from a table, by a query on its records or by arithmetic on the cells of a statement."""
