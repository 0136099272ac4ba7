"""This package deals with the operating system: files, threads, forks and SQLite's locks."""
