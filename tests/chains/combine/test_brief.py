"""A chat model of a few billion parameters writes one sentence, and code finds its quotes."""

from dataclasses import replace

import pytest
from kit import BriefModel

from ragkit import Chunk, Document
from ragkit.answering.yes_no import asks_yes_or_no
from ragkit.chains import MapReduceChain, MapRerankChain, RefineChain, StuffChain
from ragkit.chains.passages import as_hit
from ragkit.events import TextDelta

FEE, WARRANTY = "The fee is 10 euros.", "The warranty lasts two years."
DOCUMENTS = [Document(FEE, "a"), Document(f"Terms apply. {WARRANTY}", "b")]


def answered(reply, question="How long is the warranty?"):
    model = BriefModel([reply])
    *events, last = StuffChain(model).events({"question": question, "documents": DOCUMENTS})
    assert "".join(it.text for it in events if isinstance(it, TextDelta)) == last.result.text
    return last.result, model.requests[0]


@pytest.mark.parametrize("chain", [StuffChain, MapReduceChain, RefineChain, MapRerankChain])
@pytest.mark.parametrize("step", [1, -1])
def test_each_chain_cites_the_sentence_that_bears_the_answer_out(chain, step):
    model = BriefModel(lambda it: "It lasts two years." if WARRANTY in it.text else "UNKNOWN")
    asked = {"question": "How long is the warranty?", "documents": DOCUMENTS[::step]}
    answer = chain(model).invoke(asked)
    (citation,) = answer.citations
    assert (answer.text, answer.confident) == (f"It lasts two years. [{citation.number}]", True)
    assert (citation.source, citation.quote, citation.status) == ("b", WARRANTY, "quoted")
    assert {request.schema for request in model.requests} == {None}


def test_the_models_own_word_on_its_source_is_left_to_the_citation():
    said = "The warranty that comes with it lasts two years, as stated in the Consumer Act b.txt."
    answer, _ = answered(said)
    assert answer.text == "The warranty that comes with it lasts two years. [2]"


@pytest.mark.parametrize(
    ("opening", "kept"),
    [
        ("According to the passages, the warranty", "The warranty"),
        ("According to the provided passages, the warranty", "The warranty"),
        ("The passages explain that the warranty", "The warranty"),
        ("Yes, according to the provided texts, the warranty", "Yes, the warranty"),
        ("The warranty, according to the provided texts,", "The warranty"),
    ],
)
def test_an_answer_does_not_speak_of_its_prompt(opening, kept):
    rest = "lasts two years, and the fee for it is 10 euros."
    assert answered(f"{opening} {rest}")[0].text == f"{kept} {rest} [1-2]"


def test_a_figure_that_stands_apart_from_its_name_is_quoted():
    documents = ["Option max-client-connections limits the clients.\n\nDefault: 128."]
    model = BriefModel(["The option max-client-connections is 128."])
    answer = StuffChain(model).invoke(
        {"question": "What is the option max-client-connections?", "documents": documents}
    )
    assert (answer.citations[-1].quote, answer.confident) == ("Default: 128.", True)


@pytest.mark.parametrize(("relevance", "is_confident"), [(0.999, True), (0.001, False)])
def test_a_less_relevant_source_must_bear_out_more_of_an_answer(relevance, is_confident):
    text = "The warranty covers screens, hinges and keys."
    hit = replace(as_hit(Chunk(Document(text, "a"), 0, len(text))), relevance=relevance)
    model = BriefModel(["The warranty covers screens, hinges, keys, cables."])
    answer = StuffChain(model).invoke({"question": "What does it cover?", "documents": [hit]})
    assert answer.confident == is_confident


@pytest.mark.parametrize(
    ("reply", "is_confident"),
    [
        ("The warranty covers screens, hinges and keys.", True),
        ("The warranty covers screens and hinges.", False),
        ("The warranty covers screens, hinges and keys, and lasts two years.", False),
    ],
)
def test_a_list_is_sure_only_if_it_is_all_of_one_passages(library, reply, is_confident):
    listed = "The warranty covers:\n\n- screens\n- hinges\n- keys"
    library.add([Document(listed, "a"), Document(WARRANTY, "b")], embed="none")
    answer = library.ask("List what the warranty covers.", model=BriefModel([reply]))
    assert answer.confident == is_confident


def test_another_language_is_answered_in_json():
    model = BriefModel(['{"answers_question": false}'])
    documents = ["Die Garantie gilt zwei Jahre. Sie gilt nicht für den Akku."]
    StuffChain(model).invoke({"question": "Wie lange gilt die Garantie?", "documents": documents})
    assert "quote" in model.requests[0].schema["properties"]


def test_an_answer_from_two_documents_cites_both():
    answer, _ = answered("It costs 10 euros, and lasts two years.", "What are the terms?")
    assert ({it.quote for it in answer.citations}, answer.confident) == ({FEE, WARRANTY}, True)


@pytest.mark.parametrize(
    ("reply", "warning"),
    [
        ("The warranty lasts 5 years.", "has 5, which is in no cited passage"),
        ("It lasts two years, says Zarnhill.", "names Zarnhill"),
        ("A whole decade.", "uncited"),
    ],
)
def test_what_the_passages_lack_is_not_confident(reply, warning):
    answer, _ = answered(reply)
    assert (answer.confident, warning in answer.warnings[0]) == (False, True)


@pytest.mark.parametrize(
    "reply",
    [
        "UNKNOWN",
        "UNKNOWN. The passages are about a fee and a warranty, and about nothing else at all.",
        "No, the passages do not mention whether the warranty covers any kind of water damage.",
        "Water is not addressed in the provided text.",
        "It lasts, but the passages do not specify that.",
        "No, the passages do not indicate that it does.",
        "No, the text does not specify that it does.",
        "Whether it does is unknown from the provided passages.",
    ],
)
def test_what_is_not_in_the_passages_is_declined_and_never_a_no(reply):
    assert answered(reply, "Does the warranty cover water?")[0].abstained


@pytest.mark.parametrize(
    ("question", "is_yes_or_no"),
    [
        ("Is parking free?", True),
        ("I left in May. Can I rejoin?", True),
        ("If I leave, do I keep the laptop?", True),
        ("When I leave, do I keep the laptop?", True),
        ("If I leave do I keep the laptop?", True),
        ("In May can I take leave?", True),
        ("In which month can I take leave?", False),
        ("If it breaks what do I pay?", False),
        ("Is it paid or not?", True),
        ("Is the fee monthly or yearly?", False),
        ("Can you tell me the fee?", False),
        ("How long is the warranty?", False),
        ("If it breaks, who pays?", False),
    ],
)
def test_only_a_question_of_yes_or_no_is_asked_for_one(question, is_yes_or_no):
    assert asks_yes_or_no(question) == is_yes_or_no
    assert ('"Yes, " or "No, "' in answered("UNKNOWN", question)[1].text) == is_yes_or_no
