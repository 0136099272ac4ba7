"""These modules turn the rows that any loader found into one model of a table."""
