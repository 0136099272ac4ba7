"""This package reads benchmark data sets in their usual layouts."""
