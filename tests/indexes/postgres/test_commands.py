"""The commands, with the default models."""

import json
from urllib.parse import urlsplit

import sets
from kit import as_json, ragkit, texts

from ragkit.memory import PostgresHistory

QUESTION = "How long is parental leave?"


def test_every_command_takes_a_url(handbook, url, sql, tmp_path):
    place = handbook, "--index", url
    absent = ragkit("status", *place, code=1).stderr
    assert ("no index at postgresql://" in absent, urlsplit(url).password in absent) == (
        True,
        False,
    )
    assert sql("SELECT current_schema") == [(None,)]

    added = as_json("index", *place)["added"]
    assert as_json("ask", *place, QUESTION)["text"] == "20 weeks"
    hits = as_json("search", tmp_path / "absent", "hotel", "--index", url, "--no-sync")["hits"]
    assert hits[0]["source"] == "expenses.md"
    assert "20 weeks" in ragkit("chat", *place, "--session", "s", input=QUESTION).stdout
    assert texts(PostgresHistory(url, "s").messages)[0] == QUESTION
    assert "freed_bytes" in as_json("compact", *place)
    state = as_json("status", *place, "--check")
    assert (state["documents"], state["damage"]) == (added, [])
    assert not (handbook / ".ragkit").exists()

    ragkit("chat", handbook, "--history", f"{url}_chats", input=QUESTION)
    assert texts(PostgresHistory(f"{url}_chats").messages)[0] == QUESTION


def test_bench_scores_as_on_the_embedded_index(url, tmp_path):
    def bench(index):
        return as_json("bench", corpus, "--systems", "keyword,dense", "--index", index)

    corpus = sets.beir(tmp_path / "set")
    embedded, first, second = map(bench, [tmp_path / "indexes", url, url])
    for name, system in second["systems"].items():
        assert system["ndcg@10"] == embedded["systems"][name]["ndcg@10"] > 0
        assert system["index_reused"]
        assert system["index_bytes"] == first["systems"][name]["index_bytes"] > 0
    assert urlsplit(url).password not in json.dumps(first)
