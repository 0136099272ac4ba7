"""The values, errors and steps that every other package shares. It needs no other library."""
