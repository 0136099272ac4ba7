import pytest

from ragkit.core.sentences import sentence_spans

WRAPPED = "The landlord repairs the roof and the walls at the request of\nMs. Ito within a month."


@pytest.mark.parametrize(
    ("sentences", "gap"),
    [
        (["It is 3.5 m long.", "Is it?", "“Yes!”", "Good."], " "),
        (["Dr. Who met J. Smith in the U.S. Army, e.g. Tuesday.", "Then he left."], " "),
        (["It is written in R.", "The rest is in C.", "It works."], " "),
        (["保修期为两年。", "电池不在保修范围内！", "对吗？"], ""),
        ([WRAPPED, "The tenant pays nothing."], " "),
        (["Bring these:", "- a tent", "- a stove", "1. Pack it.", "2. Go."], "\n"),
        (["part | price", "bolt | 4", "nut | 2"], "\n"),
        (["A heading", "its text"], "\n\n"),
    ],
)
def test_sentences_are_found(sentences, gap):
    text = gap.join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences
