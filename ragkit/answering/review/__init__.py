"""A review puts the same few questions to each document, and lays out the answers as a table."""
