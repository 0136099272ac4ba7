"""These loaders read plain text, Markdown, reStructuredText, JSON and notebooks."""
