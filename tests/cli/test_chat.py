import json

from kit import python, ragkit
from mocks import openai

QUESTION = "How long is parental leave?"


def test_a_session_goes_on_after_a_restart_on_the_reader(handbook):
    arguments = ["-m", "ragkit", "chat", handbook, "--session", "mine"]
    assert "1,200 euros" in python(*arguments, input="What is the training budget?\n").stdout
    done = python(*arguments, input="\nDoes it carry over?\n/exit\nNever asked?\n")
    assert done.stdout.startswith("No. The budget does not carry over.")
    assert "  expenses.md, Expenses > Training" in done.stdout
    assert "Going on after 1 question" in done.stderr
    assert "Searching for: Does it carry over? (training budget)" in done.stderr


def test_sessions_are_apart_can_be_cleared_and_need_a_name_to_be_kept(handbook):
    def goes_on(*flags, input=""):
        return "Going on" in ragkit("chat", handbook, *flags, input=input).stderr

    goes_on(input=QUESTION)
    assert not (handbook / ".ragkit" / "chats.sqlite").exists()
    goes_on("--session", "a", input=QUESTION)
    assert (goes_on("--session", "b"), goes_on("--session", "a", input="/clear")) == (False, True)
    assert not goes_on("--session", "a")


def test_a_turn_that_fails_is_told_and_not_stored(handbook, serve):
    replies = iter([openai.CUT, openai.text('"20 weeks" [1]') + openai.end()])
    server = serve(lambda seen: next(replies) if seen.path == openai.PATH else None)
    flags = ["--model", "openai:m", "--base-url", f"{server.url}/v1", "--json"]
    result = ragkit("chat", handbook, *flags, input=f"{QUESTION}\n{QUESTION}\n", code=1)
    (line,) = result.stdout.splitlines()
    assert (json.loads(line)["citations"][0]["status"], "cut short" in result.stderr) == (
        "quoted",
        True,
    )


def test_a_cited_conversation_on_a_real_model(handbook, ollama_url):
    flags = ["--model", "ollama:smollm2", "--base-url", ollama_url, "--context-window", 4096]
    flags += ["--session", "s", "-k", 2, "--max-tokens", 200]
    assert "leave.pdf, p. 2" in ragkit("chat", handbook, *flags, input=QUESTION).stdout
    follow_up = ragkit("chat", handbook, *flags, input="Is it paid?")
    assert "The last: How long is parental leave?" in follow_up.stderr
    assert "leave.pdf, p. 2" in follow_up.stdout
