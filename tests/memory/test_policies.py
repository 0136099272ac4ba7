import pytest
from kit import texts

from ragkit import Message, ModelError
from ragkit.llms import ToolCall
from ragkit.memory import RunningSummary, TokenBudget, Window
from ragkit.testing import ScriptedModel


def with_tools(argument="x"):
    calls = [ToolCall("find", {"q": argument}, id) for id in "ab"]
    results = [Message("tool", "r", tool_call_id=id) for id in "ab"]
    return [
        ("system", "s"),
        ("user", "q"),
        Message("ai", "c", tool_calls=calls),
        *results,
        ("ai", "a"),
    ]


def chat(turns):
    return [Message(role, f"{role[0]}{n}") for n in range(turns) for role in ("user", "assistant")]


@pytest.mark.parametrize(
    ("size", "kept"), [(0, "s"), (2, "sa"), (3, "sa"), (4, "scrra"), (9, "sqcrra")]
)
def test_a_call_and_its_results_stay_or_go_together(size, kept):
    assert "".join(texts(Window(size)(with_tools()))) == kept


def test_arguments_count_as_tokens():
    assert "".join(texts(TokenBudget(100)(with_tools()))) == "sqcrra"
    assert "".join(texts(TokenBudget(100)(with_tools("word " * 100)))) == "sa"


def test_a_summary_builds_on_the_last_and_keeps_conversations_apart():
    model = ScriptedModel(["First.", "Second.", "Other."])
    policy = RunningSummary(model, keep=2)
    assert policy(chat(1)) == chat(1)
    assert texts(policy(chat(2)))[1:] == ["u1", "a1"]
    for _ in range(2):
        assert policy(chat(3))[0].text.endswith("Second.")
    policy([("user", "mine"), *chat(2)])
    second, other = (request.text for request in model.requests[1:])
    assert ("First." in second, "u0" in second, "u1" in second) == (True, False, True)
    assert "First." not in other


def test_a_long_log_is_summed_up_within_the_window():
    model = ScriptedModel(lambda request: "Short.", context_window=600)
    RunningSummary(model, keep=0)(chat(300))
    assert all(f"u{n}" in " ".join(request.text for request in model.requests) for n in range(300))
    with pytest.raises(ModelError, match="empty summary"):
        RunningSummary(ScriptedModel([" "]), keep=0)(chat(1))
