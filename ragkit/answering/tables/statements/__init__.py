"""Look-ups and arithmetic on the cells of a statement, whose rows are measures."""
