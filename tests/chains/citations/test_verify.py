"""Each citation's status is set by code."""

import pytest

from ragkit import Document
from ragkit.chains import StuffChain
from ragkit.chains.citations.quotations import find_quotation
from ragkit.testing import ScriptedModel

DOCUMENTS = [
    Document("Terms apply. The warranty lasts two\nyears, from delivery. Use x[3] here.", "a"),
    Document("The fee is 10.50 euros. Batteries are not covered.", "b"),
]


def answered(reply, question="How long is the warranty?"):
    return StuffChain(ScriptedModel([reply])).invoke({"question": question, "documents": DOCUMENTS})


@pytest.mark.parametrize(
    ("reply", "statuses"),
    [
        ('It lasts "two years" [1].', "1 quoted"),
        ("It lasts “two years.” [1]", "1 quoted"),
        ('It lasts "two years [1]".', "1 quoted"),
        ('A 2" screen has "two years" ([1])', "1 quoted"),
        ('"two years" [1][2]', "1 quoted, 2 referenced"),
        ("Two years [1, 2], as said [1-2].", "1 referenced, 2 referenced"),
        ("Two years[1], since [2020].", "1 referenced"),
        ("Write `y[7]` or x[3] [1]", "1 referenced"),
        ('It lasts "ten years" [1].', "1 invalid"),
        ("It lasts 'ten years' [1].", "1 invalid"),
        ('It lasts "Two Years" [1].', "1 invalid"),
        ('It lasts "two years" [2].', "2 invalid"),
        ('"The fee is 10." [2]', "2 invalid"),
        ("Two years [3], or [0].", "3 invalid, 0 invalid"),
        ('It says "ten years" in the terms [1].', "1 invalid"),
        ('It lasts "two years" from then [1].', "1 quoted"),
        ('Passage [2] says "two years".', "2 invalid"),
        ("It lasts 'ten years' in all [1].", "1 invalid"),
        ('The "warranty" is long. Fees apply [2].', "2 referenced"),
        ('"The "warranty" lasts ten years" [1]', "1 invalid"),
        ('It lasts "ten years".', "None invalid"),
        ("Two years.", "1 inferred"),
        ("The answer to your question is two years.", "1 inferred"),
        ('The terms say "two years" and no more.', "1 inferred"),
        ("The warranty is two years long. Batteries are not covered.", "1 inferred, 2 inferred"),
        ("Batteries are covered.", ""),
        ("The warranty lasts ten years.", ""),
        ("10", ""),
        ("No.", ""),
    ],
)
def test_statuses(reply, statuses):
    answer = answered(reply)
    assert ", ".join(f"{c.number} {c.status}" for c in answer.citations) == statuses
    assert bool(answer.warnings) == ("invalid" in statuses or not statuses)
    for citation in (c for c in answer.citations if c.status != "invalid"):
        document = DOCUMENTS[citation.number - 1]
        assert document.text[citation.start : citation.end] == citation.quote
        assert (citation.source, citation.content_hash) == (document.source, document.content_hash)


def test_an_inferred_citation_is_the_sentence():
    assert (
        answered("two years").citations[0].quote == "The warranty lasts two\nyears, from delivery."
    )


@pytest.mark.parametrize(
    ("quotation", "text", "found"),
    [
        ("café fine", "A cafe\u0301\xa0\n ﬁne.", "cafe\u0301\xa0\n ﬁne"),
        ("为两年", "保修期为\n两年。", "为\n两年"),
        ("보증", "\u1107\u1169\u110c\u1173\u11bc", "\u1107\u1169\u110c\u1173\u11bc"),
        ("cafe", "café", None),
        ("ten", "often", None),
        ("therapist", "the rapist", None),
        ("You can", "You can't", None),
        ("000 euros", "10,000 euros", None),
        ("102", "10²", None),
        ("refundable", "non-refundable", None),
        ("5 degrees", "-5 degrees", None),
        ("doesn’t", "It doesn't.", "doesn't"),
        (" ", "a b", None),
    ],
)
def test_a_quotation_may_differ_only_in_white_space_and_unicode_form(quotation, text, found):
    span = find_quotation(quotation, text)
    assert (span and text[slice(*span)]) == found
