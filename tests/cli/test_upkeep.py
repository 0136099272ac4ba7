"""Checking, compacting, limits and passwords on the command line, and text that stays text."""

import json
import os
import re

import pytest
from kit import WordEmbedder, as_json, pdf, ragkit, sources, write

KEYWORDS = ("--mode", "keyword", "--no-rerank")
LOCKED = pdf("Fee is 10.", encrypt="open sesame")


@pytest.fixture(autouse=True)
def _scripted_embedder(monkeypatch):
    monkeypatch.delenv("RAGKIT_PASSWORD", raising=False)
    monkeypatch.setattr("ragkit.indexes.settings.stored_embedder", lambda *_: WordEmbedder())


def test_check_exits_1_on_damage_until_compact_mends_it(folder):
    ragkit("index", write(folder, {"a.txt": "Fee is 10."}))
    assert "is sound" in ragkit("status", folder, "--check").stdout
    write(folder, {".ragkit/vectors.faiss": "junk"})
    assert "vectors.faiss is damaged" in ragkit("status", folder, "--check", code=1).stderr
    assert json.loads(ragkit("status", folder, "--check", "--json", code=1).stdout)["damage"]
    assert list(as_json("compact", folder)) == ["freed_bytes"]
    checked = as_json("status", folder, "--check")
    assert (checked["documents"], checked["damage"]) == (1, [])


def test_password_opens_a_file_in_a_quick_sync(folder):
    report = as_json("index", write(folder, {"a.pdf": LOCKED}), "--password", "wrong guess")
    assert "password" in report["failed"][0]["reason"]
    assert "wrong guess" not in str(report)
    passwords = ("--password", "wrong guess", "--password", "open sesame")
    assert as_json("search", folder, "fee", *KEYWORDS, *passwords)["hits"]
    assert as_json("index", folder)["unchanged"] == 1


def test_password_with_a_space_comes_from_the_environment(folder, monkeypatch):
    monkeypatch.setenv("RAGKIT_PASSWORD", "open sesame")
    assert "Fee is 10." in ragkit("read", write(folder, {"a.pdf": LOCKED}) / "a.pdf").stdout


def test_limits_hold_for_read_index_and_search(folder):
    write(folder, {"big.txt": "a" * 1_000_001})
    small = ("--limit", "seconds=99.5", "--limit", "file_megabytes=1")
    assert "file_megabytes=1" in ragkit("read", folder / "big.txt", *small, code=1).stderr
    assert "file_megabytes=1" in ragkit("index", folder, *small).stdout
    short = ("--limit", "question_characters=2", *small)
    assert "3 characters" in ragkit("search", folder, "fee", *short, code=1).stderr


def test_read_ends_a_parser_that_hangs(folder, monkeypatch):
    hanging = "import time; input(); print(flush=True); time.sleep(600)"
    monkeypatch.setattr("ragkit.loaders.workers._START", hanging)
    file = write(folder, {"a.txt": "Fee."}) / "a.txt"
    assert "seconds=0.1" in ragkit("read", file, "--limit", "seconds=0.1", code=1).stderr


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_read_refuses_a_pipe(folder):
    os.mkfifo(folder / "a.txt")
    assert "is a pipe" in ragkit("read", folder / "a.txt", code=1).stderr


@pytest.mark.parametrize(
    ("limit", "told"),
    [("size=1", "They are file_megabytes"), ("depth", "takes a number"), ("depth=0", "at least 1")],
)
def test_wrong_limit_is_wrong_usage(folder, limit, told):
    assert told in ragkit("index", folder, "--limit", limit, code=2).stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_names_and_text_cannot_command_the_terminal(folder):
    nasty = "\x1b]0;title\x07\x9b2J\r[bold]"
    write(folder, {f"{nasty}.md": f"# {nasty}\nFee {nasty}", f"{nasty}.pdf": b"%PDF-1.4 cut"})
    for command in (
        ["index", folder],
        ["status", folder],
        ["search", folder, "fee", *KEYWORDS],
        ["read", folder / f"{nasty}.md"],
    ):
        for shown in (ragkit(*command).output_bytes, ragkit(*command, "--json").output_bytes):
            assert b"[bold]" in shown
            assert not re.search("[\x1b\x07\x9b\r]", shown.decode())
    assert "\x1b" not in ragkit("read", folder / f"{nasty}.pdf", code=1).stderr


@pytest.mark.parametrize(
    "syntax", ["'); DROP TABLE chunks; --", "id:1 AND NOT (fee", '%_\\"*?[a-z]^2~', "😀 {0} %s"]
)
def test_query_syntax_in_names_text_and_filters_is_only_text(folder, library, syntax):
    name = f"{syntax}.txt"
    write(folder, {name: f"Fee {syntax}", "other.txt": "Fee."})
    library.sync()
    for mode in ("keyword", "hybrid"):
        hits = library.search(f"fee {syntax}", mode=mode, where={"source": name}, rerank=False)
        assert sources(hits) == [name]
    assert (library.remove(name), library.status().documents) == (1, 1)
