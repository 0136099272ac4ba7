import pytest
from kit import sources, write

from ragkit import ConfigError, Document, Library
from ragkit.loaders.metadata_table import read_metadata_table


@pytest.fixture
def sync_with(folder, embedder):
    write(folder, {"a.md": "---\nyear: 1999\nteam: hr\n---\nFee.", "sub/b.txt": "Fee too."})

    def sync(metadata):
        with Library(folder, embedder=embedder, metadata=metadata) as library:
            return library.sync()

    return sync


def of_2020(library):
    return sources(library.search("fee", where={"year": 2020}, rerank=False))


@pytest.mark.parametrize(
    "metadata",
    [lambda source: {"year": 2020} if source == "a.md" else None, {"a.md": {"year": 2020}}],
)
def test_users_metadata_wins_and_outlives_a_sync_without_it(folder, library, sync_with, metadata):
    sync_with(metadata)
    write(folder, {"a.md": "---\nyear: 1999\nteam: hr\n---\nNew fee.", "new.txt": "Fee."})
    (warning,) = library.sync().warnings
    assert "new.txt, got none of the metadata" in warning
    assert of_2020(library) == ["a.md"]
    assert library.document("a.md").metadata.items() >= {"year": 2020, "team": "hr"}.items()
    assert not sync_with({}).warnings
    assert of_2020(library) == []


CLAIM = "---\ncustomer: acme\nteam: hr\n---\nThe fee is 0."
ACME = {"customer": "acme"}


@pytest.mark.parametrize("name", ["a claim.md", "z claim.md"])  # read before and after the other
@pytest.mark.parametrize("scoped", [False, True])
@pytest.mark.parametrize("given", [{"mine.md": ACME}, {"mine.md": ACME}.get, "meta.csv"])
def test_file_cannot_supply_a_field_that_the_program_gives(folder, embedder, given, scoped, name):
    write(folder, {"mine.md": "The fee is 40.", name: CLAIM})
    if given == "meta.csv":
        given = write(folder, {given: "path,customer\nmine.md,acme"}) / given
    with Library(folder, embedder=embedder, metadata=given) as library:
        (library.scoped(ACME) if scoped else library).sync()
        assert library.scoped(ACME).sources() == ["mine.md"]
        library.sync()
        assert library.sources({"team": "hr"}) == [name]
        assert "customer" not in library.document(name).metadata
    (folder / "mine.md").unlink()
    write(folder, {"later.md": CLAIM})
    with Library(folder, embedder=embedder) as library:  # with no metadata=
        assert library.scoped(ACME).search("fee", rerank=False) == []
        library.sync()
        assert library.sources(ACME) == []


@pytest.mark.parametrize("adds_first", [False, True])
def test_file_cannot_supply_a_field_of_an_added_document(folder, library, adds_first):
    write(folder, {"claim.md": CLAIM})
    steps = [library.sync, lambda: library.scoped(ACME).add(Document("The fee is 40.", "ticket"))]
    for step in reversed(steps) if adds_first else steps:
        step()
    assert library.sources(ACME) == ["ticket"]


def test_files_own_field_counts_again_once_the_metadata_is_taken_back(library, sync_with):
    sync_with({"sub/b.txt": {"year": 2020}})
    assert library.sources({"year": 1999}) == []
    sync_with({})
    assert library.sources({"year": 1999}) == ["a.md"]


def test_table_in_the_folder_is_remembered_and_an_edit_embeds_nothing(folder, library, sync_with):
    report = sync_with(write(folder, {"meta.csv": "path,year\na.md,2020"}) / "meta.csv")
    assert (report.added, report.skipped) == (2, [])
    write(folder, {"meta.csv": "path,year\nsub\\b.txt,2020\ntypo.txt,1"})
    report = library.sync()
    assert (report.updated, report.embedded, of_2020(library)) == (2, 0, ["sub/b.txt"])
    assert "typo.txt" in report.warnings[0]


def test_metadata_outlives_a_moment_of_emptiness(folder, library, sync_with):
    sync_with({"a.md": {"year": 2020}})
    for text in ("", "Fee."):
        write(folder, {"a.md": text})
        assert not library.sync().warnings
    assert of_2020(library) == ["a.md"]


def test_function_that_fails_on_a_file_costs_only_that_file(sync_with):
    report = sync_with(lambda source: {"a.md": {"year": 2020}}[source])
    assert (report.added, sources(report.failed)) == (1, ["sub/b.txt"])
    assert "KeyError" in report.failed[0].reason


def test_text_in_a_column_of_numbers_is_pointed_out(sync_with, tmp_path):
    write(tmp_path, {"t.csv": 'path,fee\na.md,10\nsub/b.txt,"1,200"'})
    (warning,) = sync_with(tmp_path / "t.csv").warnings
    assert "the text '1,200' for sub/b.txt" in warning


def test_index_cannot_point_at_a_table_outside_the_folder(library, sync_with, tmp_path):
    sync_with(None)
    write(tmp_path, {"outside.csv": "path,year\na.md,2020"})
    with library._index.store.write() as transaction:
        transaction.set_settings({"metadata": {"table": "../outside.csv"}})
    library.sync()
    assert of_2020(library) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "source,year,code,draft,note\n./é.pdf,2020,00120,true,\n"),
        (
            "a.csv",
            "Files;;;\r\n\r\nyear;Path;code;draft\r\n2020;é.pdf;00120;TRUE\r\n".encode("utf-16"),
        ),
        ("a.json", '{"é.pdf": {"year": 2020, "code": "00120", "draft": true}}'),
    ],
    ids=["plain", "spreadsheet", "json"],
)
def test_table_forms(tmp_path, name, content):
    table = read_metadata_table(write(tmp_path, {name: content}) / name)
    assert table == {"é.pdf": {"year": 2020, "code": "00120", "draft": True}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,year\na,1", "source or path"),
        ("path,year\na,1\na,2", "line 3 names a a second time"),
        ("path,year\na,1,spare", "line 2 has a cell under no column"),
        ("path;fee\na;1.200", "1.200 on line 2 may be 1.2 or 1200"),
        ("path,year\n,1", "line 2 names no file"),
    ],
)
def test_faulty_table_gives_the_line(tmp_path, content, message):
    with pytest.raises(ConfigError, match=message):
        read_metadata_table(write(tmp_path, {"a.csv": content}) / "a.csv")
