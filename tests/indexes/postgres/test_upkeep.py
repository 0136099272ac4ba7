import pytest
from kit import sources

from ragkit import Document, StoreError


@pytest.fixture
def library(opened):
    library = opened()
    library.add([Document("Fee is ten.", "a", {"n": 1}), Document("Rent is six.", "b")])
    return library


@pytest.mark.parametrize(
    ("damage", "table"),
    [
        ("DELETE FROM postings WHERE chunk = 1", "postings"),
        ("INSERT INTO postings VALUES (1, 99, 1, 1)", "postings"),
        ("UPDATE totals SET chunks = 7", "totals"),
        ("UPDATE documents SET fields = '{}'", "documents"),
        ("DELETE FROM vectors", "backlog"),
    ],
)
def test_compacting_mends_what_is_derived(library, sql, damage, table):
    sql(damage)
    (fault,) = library.check()
    assert f"{table} is damaged" in fault
    library.compact()
    assert (library.sync().missing_vectors, library.check()) == (0, [])
    assert sources(library.search("fee", mode="keyword", where={"n": 1}, rerank=False)) == ["a"]


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("UPDATE texts SET text = 'Fee is two.'", "not the one that was stored"),
        ("UPDATE chunks SET start = 1", "at odds with its text"),
        ("UPDATE chunks SET stop = 99", "do not fit"),
        ("UPDATE vectors SET vector = '[1, 0]'", "faulty vector"),
        ("UPDATE documents SET entry = '{'", "garbled"),
    ],
)
def test_damage_to_the_catalogue_is_told_and_left(library, sql, damage, said):
    sql(damage)
    assert said in library.check()[0]
    with pytest.raises(StoreError, match=said):
        library.compact()


def test_compacting_leaves_no_removed_text_in_the_files(library, sql):
    def traces():
        sql("CHECKPOINT")
        return sql(
            "SELECT relname FROM pg_class WHERE relnamespace = current_schema::regnamespace "
            "AND position('zebra' IN pg_read_binary_file(pg_relation_filepath(oid))) > 0"
        )

    library.add(Document(f"The zebra {n}.", f"zebra{n}", {"kind": "zebra"}) for n in range(40))
    library.remove(where={"kind": "zebra"})
    assert traces()
    assert library.compact() > 0
    assert traces() == []


def test_older_keywords_are_made_again_and_newer_ones_refused(library, opened, sql):
    sql("UPDATE ragkit_index SET keywords = keywords - 1; UPDATE postings SET term = term # 1")
    assert sources(opened().search("fee", mode="keyword", rerank=False)) == ["a"]
    sql("UPDATE ragkit_index SET keywords = keywords + 1")
    for use in (opened, library.sync):
        with pytest.raises(StoreError, match="Upgrade ragkit"):
            use()
