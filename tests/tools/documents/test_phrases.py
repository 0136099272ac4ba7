import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragkit import ConfigError
from ragkit.tools.documents.phrases import Phrase


def found(phrase, text, whole_words=True):
    matcher = Phrase(phrase, whole_words=whole_words)
    spans = list(matcher.spans(text))
    assert matcher.count(text) == len(spans)
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("late fee", "A LATE\r\n  Fee, no late fees, a slate fee.", ["LATE\r\n  Fee"]),
        ("don't", "Don’t go.", ["Don’t"]),
        ("long-term", "long-\nterm, long–term, long term", ["long-\nterm", "long–term"]),
        ("opt-in (new)", r"An opt\-in \(new\)\.", [r"opt\-in \(new\)"]),
        (r"C:\_a\b", r"In C:\_a\b.", [r"C:\_a\b"]),
        ("office", "The o\xadfﬁce.", ["o\xadfﬁce"]),
        ("strasse", "Große Straße 1", ["Straße"]),
        ("café", "cafe, café, cafe\u0301", ["café", "cafe\u0301"]),
        ("cafe", "café, cafe\u0301, cafe", ["cafe"]),
        ("te", "été", []),
        ("revenue", "Revenue¹ and _revenue_", ["Revenue", "revenue"]),
        ("休暇", "育児休\n暇は休暇です", ["休\n暇", "休暇"]),
        ("abc", "型番ＡＢＣです", ["ＡＢＣ"]),
        ("휴가", "휴가는 휴간", ["휴가"]),
        ("कम", "कम कमी", ["कम"]),
        ("C++", "C, C++ and C#", ["C++"]),
        ("(a+)+$", "aaaa (a+)+$", ["(a+)+$"]),
        (".*", "Anything.", []),
    ],
)
def test_words_are_found_as_people_type_them(phrase, text, expected):
    assert found(phrase, text) == expected


def test_part_of_a_word_is_found_only_when_asked_for():
    assert found("inv-20", "INV-2041") == []
    assert found("inv-20", "INV-2041", whole_words=False) == ["INV-20"]


@pytest.mark.parametrize("phrase", ["", " \n", "\xad"])
def test_a_blank_phrase_is_refused(phrase):
    with pytest.raises(ConfigError, match="blank"):
        Phrase(phrase, whole_words=True)


SPELLINGS = {
    "fin": ["fin", "FIN", "ﬁn", "f\xadin"],
    "fine": ["fine"],
    "maß": ["Maß", "MASS"],
    "é": ["é", "E\u0301"],
    "7": ["7"],
}
WORDS = st.sampled_from(sorted(SPELLINGS))


@given(st.data(), st.lists(WORDS, max_size=30), st.lists(WORDS, min_size=1, max_size=2))
def test_spans_are_those_of_a_scan_word_by_word(data, words, phrase):
    text, spans = "ßé " * data.draw(st.sampled_from([0, 680, 2000])), []
    for word in words:
        spelt = data.draw(st.sampled_from(SPELLINGS[word]))
        spans.append((len(text), len(text) + len(spelt)))
        text += spelt + data.draw(st.sampled_from([" ", "\n", " \xa0", "\r\n\r\n"]))
    expected, at = [], 0
    while at < len(words):
        is_match = words[at : at + len(phrase)] == phrase
        if is_match:
            expected.append((spans[at][0], spans[at + len(phrase) - 1][1]))
        at += len(phrase) if is_match else 1
    matcher = Phrase(" ".join(phrase), whole_words=True)
    assert list(matcher.spans(text)) == expected
    assert list(matcher.spans(text, skip=2)) == expected[2:]
