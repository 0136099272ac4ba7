"""Text analysis detects a text's language, and turns the text into search terms."""
