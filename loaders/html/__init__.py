"""The HTML loader finds the content of a page, and lays it out as text."""
