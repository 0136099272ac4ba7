from pathlib import Path

import pytest
from kit import WordEmbedder, sources

from ragkit import Document, Message, StoreError
from ragkit.llms import ToolCall
from ragkit.memory import PostgresHistory

pytest.importorskip("psycopg", reason="needs the postgres extra")

from ragkit.indexes.postgres.database import lock_key


@pytest.fixture
def stored(opened, url, sql, schema):
    opened(index=f"{url}_other")  # which adds pgvector
    sql(Path(__file__).with_name("format-1.sql").read_text("utf-8").replace("frozen", schema))
    return opened(embedder=WordEmbedder(width=8))


def test_stored_index_gives_its_results(stored):
    def best(query, mode, **options):
        return stored.search(query, 1, mode=mode, rerank=False, **options)[0]

    state = stored.status()
    assert (stored.check(), state.documents, state.chunks, state.missing_vectors) == ([], 4, 5, 1)
    assert (sources(state.skipped), state.warnings) == (["data.bin"], ["Torn."])
    hit = best("untitled Parental leave is 20 weeks.", "dense")
    assert (hit.source, hit.page, hit.score) == ("leave.pdf", 2, pytest.approx(1))
    hit = best("cafe", "keyword")
    assert stored.document("fees.md").text[hit.start : hit.end] == hit.text
    assert (hit.location, hit.text.endswith("Café 🐈 fees are 5 €.")) == ("Fees > Late", True)
    assert best("rent", "hybrid", where={"tags": "b"}).metadata == {"z": 1e22, "tags": ["a", "b"]}
    assert best("保修", "keyword").source == "ticket/82"


def test_stored_index_can_be_changed(stored):
    assert stored.add(Document("Rent is due in May.", "ticket/83")).embedded == 0
    assert (stored.remove("leave.pdf"), stored.sync().embedded) == (1, 1)
    stored.compact()
    assert (stored.check(), stored.status().documents) == ([], 4)


def test_stored_history_opens_whole(stored, url):
    call = ToolCall("find", {"n": [1]}, "t1")
    assert PostgresHistory(url, "abc", user="mei").messages == [
        Message("user", "Naïve 🐈?"),
        Message("ai", tool_calls=[call], provider_data={"x": {"s": "1"}}),
        Message("tool", "Found.", tool_call_id="t1"),
    ]


def test_an_unknown_format_is_refused_also_once_open(stored, opened, sql):
    sql("UPDATE ragkit_index SET format = 2")
    for use in (opened, stored.sources, stored.sync):
        with pytest.raises(StoreError, match=r"has format 2.*Upgrade ragkit"):
            use()


def test_every_release_takes_the_same_lock(server):
    assert lock_key("write", "big") == 6758042393942596835
