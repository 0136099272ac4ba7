import asyncio

import pytest
from kit import WordEmbedder, texts

from ragkit import Agent, ConfigError, Document, Library, ModelError, Session
from ragkit.chains import LLMChain, StuffChain
from ragkit.llms import ToolCall
from ragkit.memory import InMemoryHistory, Recall, SqliteHistory, TokenBudget, Window
from ragkit.memory import history as history_module
from ragkit.parsers import StrOutputParser
from ragkit.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from ragkit.testing import ScriptedModel
from ragkit.tools import calculator

CHAT = ChatPromptTemplate(
    [MessagesPlaceholder("chat_history", optional=True), ("human", "{words}")]
)
QUESTION = "How long is parental leave?"


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: model.verbose() | StrOutputParser(),
        lambda model: CHAT | model,
        lambda model: LLMChain("{history}\nUser: {input}", model),
        lambda model: Agent(model),
    ],
)
def test_each_kind_of_step_sees_the_conversation(wrap):
    model = ScriptedModel(["Hello", "Mei"])
    session = Session(wrap(model))
    session.invoke("I am Mei")
    assert "".join(session.stream("Who am I?")) == "Mei"
    assert model.requests[1].text == "User: I am Mei\nAssistant: Hello\nUser: Who am I?"
    assert texts(session.messages) == ["I am Mei", "Hello", "Who am I?", "Mei"]


def test_a_plain_list_works_and_a_policy_never_rewrites_it():
    log, model = [("human", "Old"), {"role": "ai", "content": "Older"}], ScriptedModel(["A", "B"])
    Session(model, history=log, memory=Window(1)).invoke("One")
    Session(model, history=log, memory=lambda messages: messages[:1]).invoke("Two")
    assert [texts(request.messages) for request in model.requests] == [
        ["Older", "One"],
        ["Old", "Two"],
    ]
    assert len(log) == 6


def test_only_a_turn_that_succeeds_is_stored():
    session = Session(ScriptedModel([ModelError("down"), "Left half way", ToolCall("f")]))
    with pytest.raises(ModelError):
        session.invoke("One")
    next(session.stream("Two"))
    with pytest.raises(ConfigError, match="Agent"):
        session.invoke("Three")
    assert session.messages == []


def test_concurrent_sessions_stay_apart(tmp_path):
    model = ScriptedModel(lambda request: "+".join(texts(request.messages)), delay=0.02)
    history = SqliteHistory(tmp_path / "chat.db")

    async def talk(id):
        session = Session(model, history=history, id=id)
        await session.ainvoke(id)
        return (await session.ainvoke("again")).text

    async def everyone():
        return await asyncio.gather(*(talk(f"s{n}") for n in range(20)))

    assert asyncio.run(everyone()) == [f"s{n}+s{n}+again" for n in range(20)]


def test_a_prompt_with_no_place_for_the_history_is_refused():
    with pytest.raises(ConfigError, match="no place for the conversation"):
        Session(PromptTemplate("{input}") | ScriptedModel([])).invoke("Hi")


def test_an_agents_turn_is_stored_with_its_tool_calls():
    model = ScriptedModel(
        [ToolCall("calculator", {"expression": "2+2"}), "Four", "Final Answer: Yes"]
    )
    history = InMemoryHistory()
    Session(Agent(model, [calculator]), history=history).invoke("2+2?")
    assert [message.role for message in history.messages] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    Session(Agent(model, [calculator], kind="react"), history=history).invoke("Sure?")
    assert texts(model.requests[2].messages[1:]) == [
        "2+2?\n\n(calculator gave: 4)",
        "Four",
        "Sure?",
    ]


def test_recall_is_of_the_same_user_and_forgets_what_is_cleared(tmp_path):
    history, model = InMemoryHistory(), ScriptedModel(lambda request: "Noted.")

    def knows(id, user, recall=None):
        recall = recall or Recall(embedder=WordEmbedder(), index=tmp_path)
        Session(model, history=history, id=id, user=user, recall=recall).invoke("my dog is?")
        return model.requests[-1].text.count("Biscuit")

    for user in ("mei", None):
        history.session("first", user=user).add_messages(
            [("user", "my dog is Biscuit"), ("ai", "Oh")]
        )
    kept = Recall(embedder=WordEmbedder())
    assert [knows("new", user, kept) for user in ("mei", "omar", None)] == [1, 0, 0]
    assert (knows("first", "mei"), knows("newer", "mei")) == (1, 1)
    history.session("first", user="mei").clear()
    assert (knows("last", "mei", kept), knows("last", "mei")) == (0, 0)


def test_a_fact_is_recalled_however_often_it_was_asked_about():
    history, model, recall = (
        InMemoryHistory(user="mei"),
        ScriptedModel(lambda r: f"Hm {len(r.text)}"),
        Recall(),
    )
    history.add_messages([("user", "My dog is called Rex."), ("ai", "Noted.")])
    for id in "abcdef":
        Session(model, history=history, id=id, recall=recall).invoke("What is my dog called?")
    assert "Rex" in model.requests[-1].text


def test_a_follow_up_is_rewritten_for_the_search_and_never_streamed(handbook):
    model = ScriptedModel(
        ['"20 weeks" [1]', '"What is the pay in parental leave?"', '"full pay" [1]']
    )
    chat = Session(Library(handbook).qa(model))
    chat.invoke(QUESTION)
    assert "".join(chat.stream("And the money?")) == '"full pay" [1]'
    assert "[1]" not in model.requests[1].text
    assert model.requests[2].text.endswith("Question: What is the pay in parental leave?")
    assert chat.messages[2].text == "And the money?"


def test_a_chain_takes_a_list_of_messages_and_counts_the_rewrite():
    asked = []
    chain = StuffChain(
        ScriptedModel(["Full?", "Ten [1]"]), lambda q: asked.append(q) or [Document("Ten")]
    )
    assert chain.invoke([("user", "Fee?"), ("ai", "Five"), ("user", "Now?")]).usage.calls == 2
    assert asked == ["Full?"]


def test_a_library_chats_on_the_reader(handbook):
    chat = Session(Library(handbook))
    assert chat.invoke("What is the training budget?").text == "1,200 euros a year"
    assert chat.invoke("Does it carry over?").text.startswith("No. The budget does not carry over.")
    assert chat.invoke(QUESTION).text == "20 weeks"


@pytest.mark.parametrize("policy", [Window(10), Window(100), TokenBudget(300)])
def test_window_reads_only_the_end_of_a_long_stored_session(
    tmp_path, monkeypatch, embedder, policy
):
    history = SqliteHistory(tmp_path / "chat.db")
    turns = [(role, f"Turn {n}.") for n in range(500) for role in ("user", "assistant")]
    history.add_messages([("system", "Be brief."), ("user", "My cat is Tom."), *turns[1:]])
    model = ScriptedModel(lambda request: "Yes.")
    session = Session(model, history=history, memory=policy, recall=Recall(1, embedder=embedder))
    session.invoke("Hello")
    expected, decoded = policy(history.messages), []
    decode = history_module.from_record
    monkeypatch.setattr(history_module, "from_record", lambda it: decoded.append(it) or decode(it))
    session.invoke("my cat")
    recalled, *seen, _ = model.requests[-1].messages
    assert (seen, "Tom" in recalled.text) == (expected, True)
    assert len(decoded) < 250
