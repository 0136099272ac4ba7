"""These modules find the tables on a page, from the boxes of its words and rules."""
