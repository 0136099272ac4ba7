"""A small model on a server that can enforce a schema is given one."""

import json

import pytest

from ragkit import Document
from ragkit.chains import StuffChain
from ragkit.llms import Traits
from ragkit.testing import ScriptedModel

WARRANTY = "The warranty lasts two years."
DOCUMENTS = [Document("The fee is 10 euros.", "a"), Document(f"Terms apply. {WARRANTY}", "b")]


class SmallModel(ScriptedModel):
    def traits(self):
        return Traits(context_window=4096, style="small", enforces="schema")


def answered(reply):
    model = SmallModel([reply if isinstance(reply, str) else json.dumps(reply)])
    inputs = {"question": "How long is the warranty?", "documents": DOCUMENTS}
    return StuffChain(model).invoke(inputs), model.requests[0]


def reply(answer, answers_question=True):
    quotes = {"quote": WARRANTY, "second_quote": None}
    return {**quotes, "answers_question": answers_question, "answer": answer}


def test_a_quote_can_only_be_from_a_passage():
    answer, request = answered(reply("Two years."))
    quotes = set(request.schema["$defs"]["quote"]["enum"])
    assert quotes == {"The fee is 10 euros.", "Terms apply.", WARRANTY}
    assert (answer.text, answer.confident) == ("Two years. [2]", True)
    assert [(it.source, it.quote, it.status) for it in answer.citations] == [
        ("b", WARRANTY, "quoted")
    ]


@pytest.mark.parametrize("text", ["A whole decade.", 'It is "a lifetime" [1].'])
def test_a_forced_quote_that_does_not_bear_the_answer_out_gives_no_confidence(text):
    answer, _ = answered(reply(text))
    assert ([it.status for it in answer.citations], answer.confident) == (["quoted"], False)


def test_it_abstains_by_a_boolean():
    assert answered(reply("Two years.", answers_question=False))[0].abstained


def test_a_server_that_ignores_the_schema_is_read_as_text():
    assert answered('"two years" [2]')[0].citations[0].quote == "two years"


def test_a_reply_too_short_for_quotes_keeps_its_cap_and_gets_no_schema():
    model = SmallModel(["Two years [2]."])
    inputs = {"question": "How long is the warranty?", "documents": DOCUMENTS}
    answer = StuffChain(model.bind(max_tokens=40)).invoke(inputs)
    assert (model.requests[0].schema, model.requests[0].max_tokens) == (None, 40)
    assert [it.source for it in answer.citations] == ["b"]
