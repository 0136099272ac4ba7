"""The text of one page: its characters and where they stand, and what to add or leave out."""
