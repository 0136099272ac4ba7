import pytest
from kit import sources, write

from ragkit import ConfigError, Library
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
