"""This is the command line. Results go to standard output, and all else to standard error."""

from ragkit.cli.app import main

__all__ = ["main"]
