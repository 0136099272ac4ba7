import random
import re
from collections import Counter

import pytest
from kit import pdf, write

from ragkit import Document, StoreError
from ragkit.tools import ToolError


@pytest.mark.parametrize("seed", range(4))
def test_the_parts_of_a_grep_add_up_to_a_plain_scan(library, tools, parts, seed):
    chance = random.Random(seed)
    words = ["late", "Late", "fee", "fees", "FEE", "the", "slate"]
    texts = {
        f"d{number}": "".join(
            chance.choice(words) + chance.choice([" ", " ", "\n", ". "])
            for _ in range(chance.randint(1, 300))
        )
        for number in range(12)
    }
    library.add([Document(text, source) for source, text in texts.items()], embed="none")
    expected = [
        (source, *match.span())
        for source in sorted(texts)
        for match in re.finditer(r"\blate\s+fee\b", texts[source], re.I)
    ]
    results = parts(tools.grep, text="late fee")
    matches = [match for result in results for match in result.matches]
    assert [(it.source, it.start, it.end) for it in matches] == expected
    assert len(results) > 1
    assert {result.total for result in results} == {len(expected)}
    assert results[0].counts == Counter(source for source, _, _ in expected)
    for it in matches:
        around = texts[it.source][it.start - len(it.before) : it.end + len(it.after)]
        assert around == it.before + it.text + it.after


def test_a_word_that_a_chunk_ends_in_is_found(library, tools):
    word = "x9" * 140
    library.add(Document(f"{word}," * 20, "log"), embed="none")
    assert tools.grep(word).total == 20


def test_a_match_has_its_page_and_a_source_narrows(folder, tools):
    write(folder, {"a.pdf": pdf("Nothing.", "The late\nfee."), "old/b.txt": "A late fee."})
    write(folder, {"older.txt": "No late fee."})
    [match] = tools.grep("late fee", "a.pdf").matches
    assert (match.page, match.location, match.before) == (2, "p. 2", "Nothing.\n\nThe ")
    assert tools.grep("late fee", "old").counts == {"old/b.txt": 1}
    assert tools.grep("late fee", offset=9).matches == []
    with pytest.raises(StoreError, match=r"The nearest: old/b\.txt"):
        tools.grep("fee", "b.txt")


def test_what_may_be_missed_is_told(folder, tools, monkeypatch):
    write(folder, {"a.txt": "Fee.", "b.txt": "Fee.", "c.pdf": b"%PDF-1.4 broken"})
    assert "could not be read (c.pdf)" in tools.grep("fee").warnings[0]
    monkeypatch.setattr("ragkit.tools.documents.grep._MAX_SECONDS", -1)
    result = tools.grep("fee")
    assert (result.total, "after 1 of 2 documents" in result.warnings[0]) == (1, True)
    with pytest.raises(ToolError, match="Give a part of it"):
        tools.grep("fee " * 100)
