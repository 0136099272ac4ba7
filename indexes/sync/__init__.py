"""This package brings an index up to date with a folder, or with documents that a caller adds."""
