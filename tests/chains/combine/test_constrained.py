"""A small model on a server that can enforce a schema is given one."""

import json

import pytest

from ragkit import Document, ModelError
from ragkit.chains import MapReduceChain, MapRerankChain, RefineChain, StuffChain, SummarizeChain
from ragkit.events import TextDelta
from ragkit.llms import Ending, Traits
from ragkit.testing import ScriptedModel

WARRANTY = "The warranty lasts two years."
DOCUMENTS = [Document("The fee is 10 euros.", "a"), Document(f"Terms apply. {WARRANTY}", "b")]
ASKED = {"question": "How long is the warranty?", "documents": DOCUMENTS}
every_chain = pytest.mark.parametrize(
    "chain", [StuffChain, MapReduceChain, RefineChain, MapRerankChain]
)


class SmallModel(ScriptedModel):
    def traits(self):
        return Traits(context_window=4096, style="small", enforces="schema")


def answered(reply):
    model = SmallModel([reply if isinstance(reply, str) else json.dumps(reply)])
    return StuffChain(model).invoke(ASKED), model.requests[0]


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


def quoting(request):
    """Answers if the schema lets it quote the warranty."""
    found = WARRANTY in request.schema["$defs"]["quote"]["enum"]
    return json.dumps(reply("Two years.", found))


@every_chain
@pytest.mark.parametrize("step", [1, -1])
def test_each_chain_keeps_the_quote_and_streams_only_the_answer(chain, step):
    *events, last = chain(SmallModel(quoting)).events({**ASKED, "documents": DOCUMENTS[::step]})
    answer, streamed = last.result, [it.text for it in events if isinstance(it, TextDelta)]
    (citation,) = answer.citations
    assert "".join(streamed) == answer.text == f"Two years. [{citation.number}]"
    assert (citation.source, citation.quote, answer.confident) == ("b", WARRANTY, True)


def test_map_rerank_takes_the_higher_score_and_only_the_boolean_declines():
    def best(*scores):
        fee = {**reply("Ten euros."), "quote": DOCUMENTS[0].text, "score": scores[0]}
        replies = [json.dumps(fee), json.dumps({**reply("Two years."), "score": scores[1]})]
        return MapRerankChain(SmallModel(replies, concurrency=1)).invoke(ASKED).text

    assert (best(20, 80), best(0, 0)) == ("Two years. [2]", "Ten euros. [1]")


@pytest.mark.parametrize("text", ["Score: 0", "No changes are needed."])
@pytest.mark.parametrize("chain", [RefineChain, MapRerankChain])
def test_the_words_of_an_answer_are_not_read_as_a_score_or_a_remark(chain, text):
    first = {**reply("Ten euros."), "quote": DOCUMENTS[0].text, "score": 10}
    replies = [json.dumps(first), json.dumps({**reply(text), "score": 90})]
    assert chain(SmallModel(replies, concurrency=1)).invoke(ASKED).text == f"{text} [2]"


def test_a_summary_is_merged_from_the_passages_that_its_notes_cite():
    def summarising(request):
        numbers = request.schema["properties"]["points"]["items"]["properties"]["passage"]["enum"]
        return json.dumps({"points": [{"passage": numbers[-1], "text": f"Of {len(numbers)}."}]})

    summary = SummarizeChain(SmallModel(summarising), chain="map-reduce").invoke(DOCUMENTS)
    assert (summary.text, summary.citations[0].source) == ("Of 1. [2]", "b")


def test_a_short_cap_is_for_the_answer_and_the_quotes_get_room_of_their_own():
    model = SmallModel(quoting)
    assert StuffChain(model.bind(max_tokens=40)).invoke(ASKED).text == "Two years. [2]"
    assert model.requests[0].max_tokens == 240


def test_a_prompt_with_no_constrained_wording_keeps_its_cap():
    model = SmallModel(["Two years [2]."])
    StuffChain(model.bind(max_tokens=40), prompt="{context} {question}").invoke(ASKED)
    assert (model.requests[0].schema, model.requests[0].max_tokens) == (None, 40)


class CutOffModel(SmallModel):
    def __init__(self, before):
        super().__init__([])
        self.written = json.dumps(reply("Two years, in all.")).partition(before)[0]

    def generate(self, request):
        yield self.written
        return Ending(finish_reason="length")


@pytest.mark.parametrize(("before", "text"), [(", in all", "Two years"), ('"answer"', WARRANTY)])
def test_a_reply_that_is_cut_off_gives_what_it_has(before, text):
    answer = StuffChain(CutOffModel(before)).invoke(ASKED)
    assert (answer.text, answer.citations[0].quote) == (f"{text} [2]", WARRANTY)
    assert "ended early" in answer.warnings[0]


@every_chain
@pytest.mark.parametrize("before", ["uote", "lasts", "rue"])
def test_a_reply_that_is_cut_off_among_its_quotes_is_an_error_and_no_decline(chain, before):
    with pytest.raises(ModelError, match="cut off before its answer"):
        chain(CutOffModel(before)).invoke(ASKED)
