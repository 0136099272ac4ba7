"""Link the phrases of a question to a table, and list the ways to read the whole question."""
