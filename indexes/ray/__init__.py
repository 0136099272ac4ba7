"""This package reads, splits and embeds files on a Ray cluster. It needs the `ray` extra."""
