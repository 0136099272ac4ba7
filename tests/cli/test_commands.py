import json
import os
import socket
import subprocess
import sys

import click
import pytest
from kit import as_json, pdf, python, ragkit, write

from ragkit.cli.where import parse_where
from ragkit.core.filters import compile_filter

QUESTION = "How long is parental leave?"


def test_ask_shows_the_answer_the_sentence_the_file_and_the_page(handbook):
    assert ragkit("ask", handbook, QUESTION).stdout == (
        "20 weeks\n\n"
        "  “Parental leave lasts 20 weeks at full pay, for every new parent.”\n"
        "  leave.pdf, p. 2\n"
    )
    assert as_json("status", handbook)["missing_vectors"] == 0


def test_ask_as_json_has_every_field(handbook):
    answer = as_json("ask", handbook, QUESTION, "-k", 2)
    assert list(answer) == [
        "text",
        "abstained",
        "citations",
        "hits",
        "warnings",
        "usage",
        "confident",
        "kind",
        "calculation",
        "conflicts",
        "query",
        "table",
    ]
    assert (
        " ".join(answer["citations"][0])
        == "source page location start end quote status content_hash number"
    )
    assert len(answer["hits"]) == 2


def test_not_in_the_documents_is_no_error_and_shows_the_nearest(handbook):
    output = ragkit("ask", handbook, "Who painted the Mona Lisa?").stdout
    assert output.startswith("The documents don't answer this.\n\nThe nearest passages:\n\n1. ")


def test_search_follows_the_folder_unless_told_not_to(handbook):
    def found(*flags):
        return [hit["source"] for hit in as_json("search", handbook, '"parking"', *flags)["hits"]]

    assert found() == []
    write(handbook, {"cars.txt": "Parking is free."})
    assert (found("--no-sync"), found("--mode", "keyword", "--no-rerank")) == ([], ["cars.txt"])
    assert found("--where", "year>=2020") == []
    for command in ("search", "ask"):
        assert "No document passes" in ragkit(command, handbook, "x", "--where", "yaer=1").stderr


def test_index_reports_failures_and_fails_only_when_strict(folder):
    write(folder, {"a.txt": "Fee.", "b.pdf": b"", "c.7z": b"7z"})
    report = as_json("index", folder, "--keywords-only")
    assert (report["added"], report["embedded"], report["missing_vectors"]) == (1, 0, 1)
    assert [list(problem) for problem in report["failed"] + report["skipped"]] == [
        ["source", "reason"]
    ] * 2
    assert "1 (1 without a vector)" in ragkit("status", folder).stdout
    lines = ragkit("index", folder, "--strict", code=1).stdout.splitlines()
    assert lines[0] == "0 added, 0 updated, 0 removed, 1 unchanged; 1 chunk embedded."
    assert lines[1].startswith("Failed: b.pdf is empty")
    assert "Skipped: c.7z" in ragkit("status", folder).stdout


def test_index_may_be_elsewhere_and_take_a_table(folder, tmp_path):
    write(tmp_path, {"docs/a.txt": "Fee.", "docs/b.txt": "Fee.", "t.csv": "path,year\nb.txt,2020"})
    elsewhere = ("--index", tmp_path / "index")
    ragkit("index", folder, *elsewhere, "--metadata", tmp_path / "t.csv")
    (hit,) = as_json("search", folder, "fee", *elsewhere, "--where", "year=2020")["hits"]
    assert hit["source"] == "b.txt"
    assert not (folder / ".ragkit").exists()


def test_read_gives_the_parts(folder):
    write(folder, {"a.pdf": pdf("One", "Two"), "b.txt": "Text"})
    parts = [{"page": 1, "text": "One"}, {"page": 2, "text": "Two"}]
    assert as_json("read", folder / "a.pdf") == {"source": "a.pdf", "parts": parts}
    assert as_json("read", folder / "b.txt")["parts"] == [{"page": None, "text": "Text"}]
    output = ragkit("read", folder / "a.pdf", "--pdf-engine", "pypdf").stdout
    assert output == "[page 1]\nOne\n[page 2]\nTwo\n"


def test_escape_codes_in_a_document_stay_text(folder):
    write(folder, {"a.txt": "Fee \x1b]0;title\x9b[bold]"})
    assert ragkit("read", folder / "a.txt").stdout == "Fee \ufffd]0;title\ufffd[bold]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "absent", "Why?"], "The folder absent cannot be read"),
        (["index", "a.txt"], "a.txt is a file"),
        (["status", "."], "no index"),
        (["search", ".", "x", "--no-sync"], "no index"),
        (["read", "absent.pdf"], "absent.pdf cannot be read"),
    ],
)
def test_error_is_one_line_and_leaves_nothing_behind(folder, monkeypatch, arguments, message):
    monkeypatch.chdir(write(folder, {"a.txt": "x"}))
    result = ragkit(*arguments, code=1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert message in result.stderr
    assert os.listdir(folder) == ["a.txt"]  # noqa: PTH208


def test_debug_shows_the_traceback(tmp_path):
    assert "Traceback" in python("-m", "ragkit", "read", tmp_path / "absent", "--debug").stderr


@pytest.mark.parametrize("flags", [["-k", 0], ["--mode", "fuzzy"], ["--where", "year"]])
def test_wrong_usage_exits_2(folder, flags):
    assert "Usage" in ragkit("search", folder, "x", *flags, code=2).stderr


@pytest.mark.parametrize(
    ("condition", "passes"),
    [
        ("source=leases/*", True),
        ("year>=2020", True),
        ("year < 2020", False),
        ("year!=2020", False),
        ("room=12", True),
        ("code=00120", True),
        ("draft=true", True),
        ("day>=2024", True),
        ("source>=2020", False),
        ("day>2024-06-01", False),
        ('{"$or": [{"year": 1}, {"draft": true}]}', True),
    ],
)
def test_where_flag(condition, passes):
    metadata = {"year": 2020, "room": "12", "code": "00120", "draft": True, "day": "2024-05-01"}
    assert compile_filter(parse_where([condition]))("leases/a.pdf", metadata) is passes


@pytest.mark.parametrize("condition", ["year=>2020", "=1", "source!=a*", "{oops"])
def test_faulty_where_flag_is_wrong_usage(condition):
    with pytest.raises(click.BadParameter):
        parse_where([condition])


@pytest.mark.parametrize("graphs_built", [True, False])
def test_cached_models_need_no_network_and_no_pytorch(handbook, tmp_path, graphs_built):
    ragkit("ask", handbook, QUESTION)
    script = (
        "import atexit, os, sys; from ragkit.cli import main\n"
        "network = ('socket.connect', 'socket.getaddrinfo')\n"
        "sys.addaudithook(lambda event, _: event in network and os._exit(7))\n"
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    cache = {} if graphs_built else {"RAGKIT_CACHE": str(tmp_path / "cache")}
    done = python("-c", script, "ask", handbook, QUESTION, "--index", tmp_path / "index", **cache)
    assert (done.returncode, done.stdout[:9], done.stdout[-6:]) == (0, "20 weeks\n", "False\n")


def test_offline_without_the_models_says_what_to_fetch(handbook, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{unanswered.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "RAGKIT_CACHE": str(tmp_path / "cache"),
        }
        done = python("-m", "ragkit", "ask", handbook, QUESTION, **environment)
    assert done.returncode == 1
    assert "hf download sentence-transformers/all-MiniLM-L6-v2" in done.stderr
    assert "Traceback" not in done.stderr


def test_terminal_gets_a_progress_bar(folder):
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    write(folder, {"a.txt": " ".join(f"Room {n} is let." for n in range(4000))})
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-m", "ragkit", "index", folder, "--json", "--threads", "1"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.set_blocking(screen, False)
    assert b"Embedding" in os.read(screen, 65536)
    assert json.loads(done.stdout)["added"] == 1
    for end in (screen, terminal):
        os.close(end)
