"""This package answers a question from a library, by default with no language model."""
