"""A system is what a benchmark measures: a ragkit library, or a search of your own."""
