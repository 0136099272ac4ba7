"""This package answers a question from a library, by default with no language model.

To follow a question, read these in order:

- `pipeline.py` leads every question from its search to its checks.
- `search.py` and `follow_ups.py` read a follow-up, search with `ragkit.retrievers`, and gather the
  findings.
- `evidence.py` and `conflicts.py` rank the hits' windows, and set older versions aside.
- `extractive.py` and `reading.py` draft the answer with no language model. With one,
  `ragkit/chains/combine/writer.py` does.
- `checks.py` checks the draft, and decides `confident`.

`ragkit/answerer.py` puts these together. `tables/` answers from tables, and `review/` asks each
document by itself.
"""
