"""These modules answer from a whole table: a cell, or a result that code computes from cells."""
