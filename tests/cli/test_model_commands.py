import csv
import io
import json

import pytest
from kit import as_json, ragkit, write
from mocks import openai

QUESTION = "How long is parental leave?"
CONTRACTS = {
    "gym.txt": "Membership costs 30 euros. This contract renews automatically every year.",
    "=lease.txt": "The rent is 900 euros a month. The flat has two rooms.",
    "scan.pdf": b"",
}


@pytest.fixture
def script(serve, monkeypatch):
    """Makes a served model the default. It replies by a function of the prompt's last message."""

    def start(reply):
        def respond(seen):
            if seen.path == openai.PATH:
                text = reply(seen.body["messages"][-1]["content"])
                return text if isinstance(text, list) else openai.text(*text) + openai.end()
            return None

        server = serve(respond)
        monkeypatch.setenv("RAGKIT_MODEL", "openai:m")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-123")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        return server

    return start


def test_ask_streams_the_answer_and_then_each_citation(handbook, script):
    script(lambda prompt: 'It is "20 weeks" [1], not "a year" [1] [9].\x1b[2J')
    result = ragkit("ask", handbook, QUESTION, "--verbose")
    assert result.stdout == (
        'It is "20 weeks" [1], not "a year" [1] [9].\ufffd[2J\n'
        "  Not sure. Read the source before you rely on this.\n\n"
        "  “20 weeks”\n  [1] leave.pdf, p. 2\n\n"
        "  [1] Invalid: “a year” is not in leave.pdf, p. 2\n\n"
        "  [9] Invalid: “a year” is not in the passages\n"
    )
    assert "Prompt to openai:m" in result.stderr
    assert "sk-secret" not in result.output
    assert as_json("ask", handbook, QUESTION)["usage"]["calls"] == 1


def test_the_reader_can_be_chosen_over_the_default_model(handbook, script):
    server = script(str)
    assert as_json("ask", handbook, QUESTION, "--model", "none")["text"] == "20 weeks"
    assert server.seen == []


def test_a_cut_stream_ends_in_an_error(handbook, script):
    script(lambda prompt: openai.CUT)
    assert "cut short" in ragkit("ask", handbook, QUESTION, code=1).stderr


def test_flags_that_need_another_say_so(handbook):
    assert "needs a model" in ragkit("ask", handbook, QUESTION, "--chain", "refine", code=1).stderr
    assert "RAGKIT_MODEL" in ragkit("summarize", handbook, "--chain", "refine", code=1).stderr
    assert "no rows for --csv" in ragkit("ask", handbook, QUESTION, "--csv", code=1).stderr
    assert "--field" in ragkit("extract", handbook, code=2).stderr


def test_each_gives_the_readers_cited_row_for_every_document(folder):
    result = ragkit(
        "ask", write(folder, CONTRACTS), "Which contracts renew automatically?", "--each"
    )
    header, lease, gym = result.stdout.splitlines()
    assert header.split() == ["source", "answer", "confident", "status"]
    assert lease.split() == ["=lease.txt", "no", "not", "found"]
    assert "This contract renews automatically every year." in gym


def test_each_as_csv_keeps_cells_as_text(folder, script, caplog):
    script(
        lambda prompt: '=1+1,\n"renews automatically" [1]' if "renews" in prompt else "NO_ANSWER"
    )
    arguments = ["ask", write(folder, CONTRACTS), "Which renew?", "--each"]
    lease, gym = csv.DictReader(io.StringIO(ragkit(*arguments, "--csv").stdout))
    assert (lease["source"], lease["status"]) == ("'=lease.txt", "not found")
    assert (gym["answer"][:6], gym["quote"], gym["status"]) == (
        "'=1+1,",
        "renews automatically",
        "quoted",
    )
    assert "scan.pdf" in caplog.text
    answers = as_json(*arguments, "--where", "source=gym*")["answers"]
    assert [answer["source"] for answer in answers] == ["gym.txt"]


def test_each_with_several_questions_prints_and_saves_a_table(folder, tmp_path):
    questions = ["How much is the rent?", "Which contracts renew automatically?"]
    arguments = ["ask", write(folder, CONTRACTS), *questions, "--each"]
    header, lease, gym = ragkit(*arguments, "--save", tmp_path / "a.csv").stdout.splitlines()
    assert all(question in header for question in questions)
    assert ("900 euros" in lease, lease.endswith("(not found)"), "renews" in gym) == (True,) * 3
    assert (tmp_path / "a.csv").read_text("utf-8-sig") == ragkit(*arguments, "--csv").stdout
    asked = [(it["source"], it["question"]) for it in as_json(*arguments)["answers"]]
    assert asked == [(name, it) for name in ("=lease.txt", "gym.txt") for it in questions]


def test_flags_of_each_are_refused_without_it(folder):
    write(folder, CONTRACTS)
    assert "in quotes" in ragkit("ask", folder, "How", "much?", code=2).stderr
    assert "--each" in ragkit("ask", folder, "Rent?", "--save", "a.csv", code=2).stderr
    assert ".xlsx" in ragkit("ask", folder, "Rent?", "--each", "--save", "a.pdf", code=1).stderr


def test_each_goes_on_past_a_document_that_the_model_refuses(folder, script):
    script(lambda prompt: openai.end("content_filter") if "rent" in prompt else "Yes [1]")
    rows = csv.DictReader(
        io.StringIO(ragkit("ask", write(folder, CONTRACTS), "Renew?", "--each", "--csv").stdout)
    )
    assert [row["status"] for row in rows] == ["failed", "referenced"]


def test_summarize_a_file_or_a_folder_with_no_index(folder, script):
    script(lambda prompt: "Money is due [1].")
    write(folder, CONTRACTS | {"long.txt": "A line of little weight. " * 2000})
    assert "[1] gym.txt" in ragkit("summarize", folder / "gym.txt").stdout
    summary = as_json("summarize", folder, "--context-window", 2000)
    assert (summary["usage"]["calls"] > 8, "scan.pdf" in summary["warnings"][0]) == (True, True)
    assert not (folder / ".ragkit").exists()


def test_extract_by_fields_or_by_a_schema_file(folder, tmp_path, script):
    script(lambda prompt: json.dumps([{"euros": 30 if "gym" in prompt else -900, "due": None}]))
    write(folder, CONTRACTS)
    output = ragkit(
        "extract", folder, "--field", "euros:number:The price", "--field", "due:date", "--csv"
    ).stdout
    assert output.splitlines() == [
        "source,location,euros,due",
        "'=lease.txt,,-900,",
        "gym.txt,,30,",
    ]
    schema = write(tmp_path, {"s.json": '{"properties": {"euros": {"minimum": 0}}}'}) / "s.json"
    found = as_json("extract", folder, "--schema", schema)
    assert (found["records"][0]["source"], found["failed"][0]["source"]) == (
        "gym.txt",
        "=lease.txt",
    )
