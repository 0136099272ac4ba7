"""Fifty contracts that are alike but for their parties, and hard cases that code makes of them."""

import random
import runpy

import pytest
from kit import ROOT, write

from ragkit import Library, Session
from ragkit.evaluation import Question
from ragkit.evaluation.datasets.dataset import Place
from ragkit.testing import ScriptedModel

LAWS = ["Scotland", "Ontario", "Portugal", "Singapore", "Norway", "Delaware", "Kenya"]
PARTIES = [
    first + second
    for first in ("Ald", "Bren", "Cor", "Dun", "Elm", "Fal", "Gar", "Hol", "Ith", "Jor")
    for second in ("wick", "mere", "stone", "ford", "vale")
]


def source_of(party):
    """Half of the files have their party's name, and the others only a number."""
    number = PARTIES.index(party)
    return f"{party}.txt" if number % 2 else f"scan-{number:03}.txt"


def contract(party):
    number = PARTIES.index(party)
    return (
        f"SUPPLY AGREEMENT\n\nThis agreement is made between {party} Ltd (the Supplier) and "
        "the Customer.\n\n"
        + "".join(f"{n}. Delivery\nThe Supplier packs lot {n} with care.\n\n" for n in range(1, 6))
        + f"6. Termination\nEither party may terminate with {number + 20} days' written notice.\n\n"
        f"7. Governing Law\nThis agreement is governed by the laws of {LAWS[number % 7]}.\n"
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    files = {source_of(party): contract(party) for party in PARTIES}
    with Library(write(tmp_path_factory.mktemp("contracts"), files)) as library:
        yield library


@pytest.mark.parametrize(
    ("party", "wording"),
    [
        ("Cormere", "Which law governs {}'s agreement?"),
        ("Dunmere", "Which law governs the agreement with {}?"),
        ("Holford", "Take the {} contract: which law governs it?"),
        ("Falwick", "which law governs the {} agreement"),
    ],
)
def test_the_named_contract_answers(library, party, wording):
    answer = library.ask(wording.format(party.lower() if wording.islower() else party))
    assert LAWS[PARTIES.index(party) % 7] in answer.text
    assert ({it.source for it in answer.citations}, answer.conflicts) == ({source_of(party)}, [])


@pytest.mark.parametrize(
    "question",
    ["Which law governs Zarnhill's agreement?", "Can the agreement with Zarnhill be terminated?"],
)
def test_no_contract_answers_for_a_party_that_has_none(library, question):
    answer = library.ask(question)
    assert (answer.abstained, "Zarnhill" in answer.warnings[0]) == (True, True)
    assert answer.hits


def test_with_no_party_named_the_contracts_disagree(library):
    answer = library.ask("How many days' notice is needed to terminate?")
    assert (answer.confident, bool(answer.conflicts)) == (False, True)


def test_a_models_true_quote_of_another_partys_contract_is_not_sure(library):
    model = ScriptedModel(lambda request: '"This agreement is governed by the laws of" [1] it.')
    answer = library.ask("Which law governs Zarnhill's agreement?", model=model)
    assert (answer.citations[0].status, answer.confident) == ("quoted", False)
    assert "The answer's source is not about Zarnhill." in answer.warnings


def test_a_conversation_keeps_to_its_contract_until_another_is_named(library):
    chat = Session(library)
    chat.invoke("Which law governs Cormere's agreement?")
    assert "31 days" in chat.invoke("How much notice is needed to terminate?").text
    assert "36 days" in chat.invoke("And Dunmere?").text


def test_no_hard_case_of_a_confident_answer_is_confident(library):
    hard_cases = runpy.run_path(ROOT / "benchmarks" / "hard_cases.py")["hard_cases"]
    rng = random.Random(0)
    for party in rng.sample(PARTIES, 3):
        text = f"Which law governs {party}'s agreement?"
        assert library.ask(text).confident
        question = Question(party, text, answers=["x"], evidence=[Place(source_of(party))])
        cases = list(hard_cases(question, rng))
        assert len(cases) == 3
        assert not any(library.ask(it.text, where=it.where).confident for it in cases)
