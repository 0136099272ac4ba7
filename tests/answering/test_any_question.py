"""Whatever is asked of whatever text, the answer's quotations are the documents' own words."""

import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st
from kit import WordEmbedder

from ragkit import Library
from ragkit.chains import Span
from ragkit.loaders import load
from ragkit.testing import ScriptedModel

PIECES = [
    *"fee rent the is not and or vs than between compare how why what who Can many".split(),
    *"Acme Acme's Ltd IT v2 GPLv3 2024 12 £5 1.2 ( ) ? . , ; : > | \" ' _ - ``` é 租金".split(),
    *["\n", "\n\n", "\n- ", "\n# ", "\n1. ", " | ", "Yes.", "replaces", "authors", "a.md"],
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map(" ".join).filter(str.strip)
SOURCES = st.sampled_from(["a.md", "old/a.md", "Acme v2.txt", "a-2024.md", "_.txt", "(.md"])


class Scorer:
    """A reranker and a reader, whose opinions follow from a text's length."""

    def relevance(self, query, passages):
        return [(len(it) % 10) / 10 + 0.05 for it in passages]

    def read(self, question, passages):
        return [Span(0, len(it), len(it) % 12) for it in passages]


@settings(max_examples=60)
@given(st.dictionaries(SOURCES, TEXTS, min_size=1, max_size=3), TEXTS, TEXTS, st.booleans())
def test_every_question_gets_an_answer_with_true_quotations(texts, earlier, question, has_model):
    model = ScriptedModel(lambda request: "The fee [1].") if has_model else None
    parts = {"embedder": WordEmbedder(), "reranker": Scorer(), "reader": Scorer()}
    with tempfile.TemporaryDirectory() as index, Library(index=index, **parts) as library:
        library.add(load(f"fee {text}".encode(), source=source) for source, text in texts.items())
        answer = library.qa(model).invoke({"input": question, "history": [("user", earlier)]})
        for it in (*answer.citations, *answer.conflicts):
            assert library.document(it.source).text[it.start : it.end] == it.quote
    assert answer.text
