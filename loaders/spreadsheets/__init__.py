"""These loaders read CSV files and workbooks."""
