"""Parsing, verifying and inferring a model's citations."""
