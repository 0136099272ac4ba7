"""Each example runs as a user would run it, against a served script."""

import datetime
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


def in_turn(*replies):
    """A reply that is a function is given the last message's text."""
    left = iter(replies)
    return scripted(lambda m: reply(m[-1]["content"]) if callable(reply := next(left)) else reply)


def prompts(server):
    return [json.dumps(seen.body["messages"]) for seen in server.sent_to("/v1/chat/completions")]


def test_car_hire(serve):
    cancel = [("cancel_booking", {"number": number}) for number in ("B-1", "B-2")]
    server = serve(in_turn(cancel[0], str, cancel[1], str))
    assert run("car_hire.py", server) == [
        "Error: The policy forbids it: pick-up is in under 7 days. (answered)",
        "Cancelled. (answered)",
        "Still booked: B-1",
    ]
    first, _, third, _ = prompts(server)
    assert f"Today is {datetime.date.today()}" in first
    assert ("up to 7 days" in first, "up to 7 days" in third, "cancel booking B-1" in third) == (
        True,
    ) * 3


def test_search_and_calculate(serve):
    server = serve(
        in_turn(
            ("search", {"input": "Marie Curie's husband"}),
            lambda found: (
                "search",
                {"input": re.search(r"physicist (.*)\.", found)[1] + " died aged"},
            ),
            lambda found: (
                "calculator",
                {"expression": re.search(r"age of (\d+)", found)[1] + "^0.23"},
            ),
            lambda result: f"It is {result[:5]}.",
        )
    )
    assert run("search_and_calculate.py", server)[1:] == [
        "search Pierre Curie died aged",
        "calculator 46^0.23",
        "It is 2.412. (answered)",
    ]


def test_site_checker(serve):
    site = serve(lambda seen: b"Welcome")
    server = serve(
        in_turn(
            "Action: check_site", lambda told: f"Final Answer: {told[13:]}", "Final Answer: Mei"
        )
    )
    assert run("site_checker.py", server, site.url) == [
        "It answers with HTTP 200. (answered)",
        "Mei (answered)",
    ]
    assert "I am Mei" in prompts(server)[2]


def test_chatbot(serve):
    server = serve(
        scripted(lambda messages: "Biscuit" if "Biscuit" in str(messages) else "No idea")
    )
    assert run("chatbot.py", server)[1:] == [
        "To mei on friday: Biscuit",
        "To omar on friday: No idea",
    ]


def test_role_play(serve):
    lines = run("role_play.py", serve(scripted(lambda m: f"{len(m)} {m[0]['content']}")))
    assert lines[1:3] == [
        "- The captain, gruff & weary, who hides that the map is lost",
        "- The cook, cheerful",
    ]
    assert [line[0] for line in lines if "You play" in line] == ["2", "4"]


def test_ask_spreadsheet(serve):
    sql = "SELECT region, sum(revenue) FROM sales GROUP BY 1 ORDER BY 2 DESC"
    lines = run("ask_spreadsheet.py", serve(in_turn(("query_tables", {"sql": sql}), "The south.")))
    assert lines[2:] == ["South,3160", "North,2310", "The south. (answered)"]


def test_ask_api(serve):
    assert run("ask_api.py", serve(in_turn(("get_stock", {"product": "lamp"}), str))) == [
        '{"count": 41} (answered)'
    ]


def test_ask_notion(serve):
    server = serve(
        in_turn('"every second Tuesday" [1]', "Who approves a release?", '"release captain" [1]')
    )
    assert run("ask_notion.py", server)[1] == '"release captain" [1] (Releases > Schedule, quoted)'
    assert "Question: Who approves a release?" in prompts(server)[2]
