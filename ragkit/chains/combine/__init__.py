"""The chains that combine many passages into one answer or summary."""
