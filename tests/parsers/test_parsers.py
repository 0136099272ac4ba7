import datetime
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from ragkit import ConfigError, ParseError
from ragkit.chains import LLMChain
from ragkit.llms import Reply
from ragkit.parsers import JsonOutputParser, ListOutputParser, PydanticOutputParser, RegexParser
from ragkit.testing import ScriptedModel


@dataclass
class Bill:
    total: float
    due: datetime.date


class Person(BaseModel):
    name: str


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("red, green,blue", ["red", "green", "blue"]),
        ('"Paris, France", 1,200 euros', ["Paris, France", "1,200 euros"]),
        ("1,2,300", ["1", "2", "300"]),
        ("Sure:\n1. Paris, France\n2) Rome\nAnything else?", ["Paris, France", "Rome"]),
        ("Here they are:\n\n-5 degrees\nwarm\n", ["-5 degrees", "warm"]),
        ('```json\n["a", 2]\n```', ["a", "2"]),
        ("- Paris, which is\n  the capital\n- Rome", ["Paris, which is the capital", "Rome"]),
        ('Here you go: ["a", "b"]', ["a", "b"]),
        ("Sure! Here are two: red, green.", ["red", "green"]),
        ("红，绿", ["红", "绿"]),
        (" ", []),
    ],
)
def test_lists(text, items):
    assert ListOutputParser().parse(text) == items


@pytest.mark.parametrize(
    "text",
    [
        '{"a": "} ```"}',
        'Sure!\n```json\n{"a": "} ```"}\n```\nIt has the form {"k": "v"}.',
        'As [1] says {in short}, it is {"a": "} ```"}. [Really]',
    ],
)
def test_json_is_found_among_fences_and_chatter(text):
    assert JsonOutputParser().parse(text) == {"a": "} ```"}


@pytest.mark.parametrize(
    "text",
    [
        '{"amount": 10',
        '[{"a": 1}, {"a": 2',
        '{"a": {"b": 1}, }',
        "{a: [1, 2]}",
        '{"a": NaN}',
        '[true, {"a": 1}',
        '{"a": 1} or {"a": 2}',
        "None.",
        "[" * 5000,
    ],
)
def test_broken_or_ambiguous_json_is_never_half_read(text):
    with pytest.raises(ParseError) as caught:
        JsonOutputParser().parse(text)
    assert caught.value.text == text


def test_typed_values():
    parser = PydanticOutputParser(Bill)
    assert parser.parse('Not {"x": 1} but {"total": 3, "due": "2026-01-31"}') == Bill(
        3, datetime.date(2026, 1, 31)
    )
    assert '"due"' in parser.get_format_instructions()
    assert PydanticOutputParser(list[Person]).parse('[{"name": "Mei"}]') == [Person(name="Mei")]
    with pytest.raises(ParseError, match="due: Field required"):
        parser.parse('{"total": 3}')


def test_a_json_schema_is_checked_and_fetches_nothing(serve):
    with pytest.raises(ParseError, match="n: 'x' is not of type 'integer'"):
        JsonOutputParser({"properties": {"n": {"type": "integer"}}}).parse('{"n": "x"}')
    server = serve(lambda seen: {})
    with pytest.raises(ConfigError, match=r"\$ref"):
        JsonOutputParser({"$ref": server.url}).parse("1")
    assert server.seen == []


def test_regex():
    assert RegexParser(r"(?P<n>\d+) (?P<unit>\w+)").parse("It is 20 weeks") == {
        "n": "20",
        "unit": "weeks",
    }
    with pytest.raises(ParseError, match="does not match"):
        RegexParser(r"(\d+)", ["n"]).parse("many")
    with pytest.raises(ConfigError, match="groups"):
        RegexParser(r"(\d+)")


def test_a_bad_reply_is_repaired_a_bounded_number_of_times():
    parser, model = PydanticOutputParser(Person), ScriptedModel(['{"name": "Mei"}', *["no"] * 9])
    assert parser.parse_with_prompt('{"nom": "Mei"}', "Who?", model).name == "Mei"
    assert all(part in model.requests[0].text for part in ("Who?", "nom", "name: Field required"))
    with pytest.raises(ParseError):
        parser.parse_with_prompt("no", "Who?", model, repairs=3)
    assert len(model.requests) == 4


def test_a_list_that_was_cut_at_the_token_limit_is_no_list():
    with pytest.raises(ParseError, match="token limit"):
        ListOutputParser().invoke(Reply("ai", "red, gre", finish_reason="length"))


def test_llm_chain_fills_in_the_format_and_repairs():
    model = ScriptedModel(["Hello there", "Mei", '{"name": "Mei"}'])
    assert list(LLMChain("Greet {x}", model).stream("me")) == ["Hello", " there"]
    chain = LLMChain("{x} {format_instructions}", model, PydanticOutputParser(Person), repairs=1)
    assert chain.invoke("Who?") == Person(name="Mei")
    assert "JSON schema" in model.requests[1].text
