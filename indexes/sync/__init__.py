"""This package brings an index up to date with a folder, or with documents that a caller adds.

To follow a sync, read these in order:

- `following.py` syncs when the user asks, or when a search finds that a file has changed.
- `pipeline.py` runs the two phases: text and keywords, then vectors.
- `folder.py` works out which files have changed.
- `executor.py` and `reading.py` read them in parallel, with loaders from `loaders/registry.py`.
- `chunker.py` splits each document, by default with `loaders/splitters/structure.py`.
- `writer.py` commits them in batches, through `indexes/local/writes.py`.
- `indexes/index.py` embeds the chunks that lack a vector.
"""
