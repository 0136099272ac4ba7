"""A report holds a benchmark's figures, and writes them as text, JSON or HTML."""
