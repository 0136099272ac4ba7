"""To look a cell up in a very long table, only the rows that may hold it are read into cells."""

import heapq
from collections.abc import Iterator

from ragkit.answering.question import Question
from ragkit.core.cells import row_spans
from ragkit.core.documents import Document, Table

# A row that has been read into cells takes about fifty times the memory of its text.
BYTES_PER_CHARACTER = 50
_LONG_TABLE_CHARACTERS = 500_000
_TOP_ROWS = 250  # These show the header and the kind of each column.
_MATCHING_ROWS = 1000


def likely_rows(document: Document, table: Table, question: Question) -> set[int] | None:
    """Return the numbers of the rows that have most of the question's words, or None for all."""
    if table.end - table.start < _LONG_TABLE_CHARACTERS:
        return None
    words = [*question.words, *(question.earlier.subject if question.earlier else ())]
    # A stem's last letter may not be the word's, as in `deliveri`.
    stems = {word.term[:-1] if word.term.endswith("i") else word.text.lower() for word in words}
    stems |= {word.term for word in words}
    kept = set(range(_TOP_ROWS))

    def scored_rows() -> Iterator[tuple[int, int]]:
        for number, (start, end) in enumerate(row_spans(document.text, table.start, table.end)):
            line = document.text[start:end].lower()
            if "|" not in line.strip("| "):  # It names a section, which holds for the rows below.
                kept.update((number, number + 1))
            yield sum(len(stem) for stem in stems if stem in line), -number

    best = heapq.nlargest(_MATCHING_ROWS, scored_rows())
    return kept | {-negated for _, negated in best}
