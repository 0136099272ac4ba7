import html
import json
import re

import pytest
from kit import WordEmbedder

from ragkit import ConfigError, Document, Message
from ragkit.prompts import (
    ChatPromptTemplate,
    FewShotChatPromptTemplate,
    FewShotPromptTemplate,
    LengthExampleSelector,
    MessagesPlaceholder,
    MMRExampleSelector,
    PromptSelector,
    PromptTemplate,
    SimilarityExampleSelector,
)
from ragkit.testing import ScriptedModel

PAIRS = [{"q": q, "a": q.upper()} for q in ("red cat {x}", "red cat", "red dog", "blue sky")]


def mustache(template, **options):
    return PromptTemplate(template, template_format="mustache", **options)


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{a} and {b}", "{b} and 2.5"),
        ('{"k": {"j": {b}}} {a}', '{"k": {"j": 2.5}} {b}'),
        ('{"k": {"j": 1}}', '{"k": {"j": 1}}'),
        ('{{"k": {{"j": {b}}}}}', '{"k": {"j": 2.5}}'),
        ("{{a}} {{{b}}} {} { a } {", "{a} {2.5} {} { a } {"),
        ("{b:.2f} {self} {größe}", "2.50 me L"),
    ],
)
def test_only_named_variables_are_filled_in_one_pass(template, filled):
    assert PromptTemplate(template).format(a="{b}", b=2.5, self="me", größe="L") == filled


@pytest.mark.parametrize("template", ["{a.__class__}", "{a[0]}", "{a!r}"])
def test_a_template_reaches_into_no_value(template):
    with pytest.raises(ConfigError, match="reaches into no value"):
        PromptTemplate(template)


@pytest.mark.parametrize(
    "prompt",
    [
        PromptTemplate("{a} {lost}"),
        mustache("{{a}} {{lost}}"),
        mustache("{{#a}}{{lost}}{{/a}}"),
        mustache("{{#lost}}x{{/lost}}"),
        mustache("{{a.lost}}"),
        ChatPromptTemplate.from_messages([MessagesPlaceholder("lost")]),
    ],
)
def test_a_missing_variable_is_named(prompt):
    with pytest.raises(ConfigError, match="lost"):
        prompt.format(a=[{"b": 1}])


def test_partial_values_are_called_each_time_and_can_be_overridden():
    days = iter(["Mon", "Tue"])
    prompt = PromptTemplate("{day} {x}").partial(day=lambda: next(days))
    assert prompt.input_variables == ["x"]
    assert [str(prompt.invoke(1)), prompt.format(x=2, day="Sun"), prompt.format(x=3)] == [
        "Mon 1",
        "Sun 2",
        "Tue 3",
    ]


def test_documents_stand_in_a_prompt_as_their_text():
    assert PromptTemplate("{c}").format(c=[Document("One."), Document("Two.")]) == "One.\n\nTwo."


def test_a_chat_prompt_converts_to_messages_or_text():
    parts = [("system", "Be {tone}."), MessagesPlaceholder("history"), ("placeholder", "{more}")]
    prompt = ChatPromptTemplate.from_messages(
        [*parts, Message("ai", "{kept}"), ("human", "{input}")]
    )
    value = prompt.invoke({"tone": "kind", "history": [("human", "{tone}")], "input": "Hi"})
    assert [message.role for message in value.to_messages()] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert value.to_string() == "System: Be kind.\nUser: {tone}\nAssistant: {kept}\nUser: Hi"


def test_mustache_loops_and_escapes_nothing():
    prompt = mustache("{{#cast}}{{name}}{{#title}} ({{.}}){{/title}}; {{/cast}}{{^x}}none{{/x}}")
    cast = ({"name": "<A&B>", "title": "Dr"}, {"name": "{{x}}"})
    assert prompt.format(cast=cast) == "<A&B> (Dr); {{x}}; none"


@pytest.mark.parametrize(
    "template", ["{{a.__class__}}", "{{#a}}{{upper}}{{/a}}", "{{>/etc/hostname}}"]
)
def test_mustache_reaches_no_attribute_and_no_file(template):
    with pytest.raises(ConfigError):
        mustache(template).format(a="text")


def test_mustache_passes_the_spec_but_for_escaping_and_missing_names(public_data):
    files = sorted((public_data / "mustache-spec").glob("*.json"))
    cases = [case for file in files for case in json.loads(file.read_bytes())["tests"]]
    refused = []
    for case in (case for case in cases if isinstance(case["data"], dict)):
        try:
            text = mustache(case["template"], partials=case.get("partials")).format(**case["data"])
        except ConfigError:
            refused.append(case["name"])
        else:
            assert text == html.unescape(case["expected"]), case["name"]
    assert len(cases) == 136
    assert [
        name for name in refused if not re.search("Miss|Broken|Failed|Precedence|never", name)
    ] == []


def test_few_shot_text_and_chat():
    text = FewShotPromptTemplate("{q}={a}", PAIRS[:2], prefix="Shout {who}.", suffix="{q}=")
    assert (
        text.format(who="it", q="hi")
        == "Shout it.\n\nred cat {x}=RED CAT {X}\n\nred cat=RED CAT\n\nhi="
    )
    shots = FewShotChatPromptTemplate(
        ChatPromptTemplate([("human", "{q}"), ("ai", "{a}")]), PAIRS[3:]
    )
    chat = ChatPromptTemplate([shots, ("human", "{q}")])
    assert chat.format(q="hi") == "User: blue sky\nAssistant: BLUE SKY\nUser: hi"


def test_selectors_by_length_similarity_and_mmr():
    def picked(selector, q):
        return FewShotPromptTemplate(
            "{q}", example_selector=selector, suffix="", separator="|"
        ).format(q=q)

    by_length = LengthExampleSelector(PAIRS[1:], "{q}", max_tokens=5)
    assert (picked(by_length, "a"), picked(by_length, "a b c d")) == ("red cat|red dog", "")
    options = {"k": 2, "embedder": WordEmbedder()}
    assert picked(SimilarityExampleSelector(PAIRS, **options), "red cat") == "red cat|red cat {x}"
    assert (
        picked(MMRExampleSelector(PAIRS, diversity=0.7, **options), "red cat") == "red cat|blue sky"
    )


def test_the_default_selector_goes_by_meaning():
    selector = SimilarityExampleSelector(PAIRS[1:], k=1)
    assert selector.select_examples({"q": "a puppy"}) == [PAIRS[2]]
    with pytest.raises(ConfigError, match="input_keys"):
        selector.select_examples({"other": "a puppy"})


def test_a_prompt_selector_goes_by_the_models_style():
    selector = PromptSelector("Chat {x}", small="Small {x}").partial(x=1)
    models = [ScriptedModel([], style=style) for style in ("chat", "small", "completion")]
    assert [selector.for_model(model).format() for model in models] == [
        "Chat 1",
        "Small 1",
        "Chat 1",
    ]
    small = ScriptedModel(lambda request: request.text, style="small")
    assert (dict | selector | small).invoke({}).text == "Small 1"
