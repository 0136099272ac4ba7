"""This package parses a model's citations, verifies them, and infers those that are missing."""
