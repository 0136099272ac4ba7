"""Each example runs as a user would run it, against a served script."""

import json
import re

from kit import HANDBOOK, ROOT, python
from mocks.openai import scripted


def run(name, server=None, *arguments, **environment):
    if server:
        environment |= {"RAGKIT_MODEL": "openai:m", "OPENAI_BASE_URL": f"{server.url}/v1"}
    done = python(ROOT / "examples" / name, *arguments, **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_from_parts(sentence_transformers):
    lines = run("from_parts.py", None, HANDBOOK, "How long is parental leave?")
    assert lines[0].startswith("leave.pdf, p. 2 (cosine 0.")
    assert "20 weeks" in "".join(lines)


def test_four_chains(serve):
    def reply(messages):
        found = re.search(r'number="(\d)"[^<]*20 weeks|weeks" \[(\d)', messages[-1]["content"])
        return f'"20 weeks" [{found[1] or found[2]}]' if found else "NO_ANSWER"

    lines = run("four_chains.py", serve(scripted(reply)), HANDBOOK, "How long is parental leave?")
    assert lines[1::2] == ["  quoted: leave.pdf, p. 2"] * 4
    assert [re.search(r"(\d) calls", line)[1] for line in lines[::2]] == list("1433")


def test_pinned_prompt(serve):
    assert run("pinned_prompt.py", serve(scripted(lambda messages: messages[0]["content"]))) == [
        "Version 1: Explain the tides in one sentence.",
        "Version newest: Explain the tides in one line of verse.",
    ]


def test_moderated(serve):
    def respond(seen):
        if seen.path != "/v1/moderations":
            return scripted(lambda messages: "Hello.")(seen)
        bad = "hurt" in seen.body["input"]
        return {"results": [{"flagged": bad, "categories": {"violence": bad}}]}

    server = serve(respond)
    assert run("moderated.py", server, "I will hurt him", "Hi") == ["Refused: violence", "Hello."]
    assert ["Hi" in str(seen.body) for seen in server.sent_to("/v1/chat/completions")] == [True]


def test_invoices(serve):
    def reply(messages):
        if "0092" in messages[1]["content"]:
            return '{"records": [{"number": "0092", "euros": 86, "due": "2027-01-15"}]}'
        due = "2027-03-03" if "cannot be used" in messages[-1]["content"] else "3 March"
        return json.dumps({"records": [{"number": "A-17", "euros": 1240.5, "due": due}]})

    assert run("invoices.py", serve(scripted(reply))) == [
        "birch.txt: A-17, 1240.50, 2027-03-03",
        "post.txt: 0092, 86.00, 2027-01-15",
        "3 calls",
    ]
