import pytest
from kit import pdf, write

from ragkit import StoreError
from ragkit.indexes.store import BusyIndexError


@pytest.fixture(params=["small folder", "large folder"])
def followed(request, monkeypatch):
    """A large folder is listed only now and then, so a tool checks the files that it shows."""
    if request.param == "large folder":
        monkeypatch.setattr("ragkit.indexes.sync.following._SMALL_FOLDER_FILES", 0)
        monkeypatch.setattr("ragkit.indexes.sync.following._BACKOFF", 1e9)


@pytest.mark.usefixtures("followed")
def test_reading_follows_an_edit_and_a_deletion(folder, tools):
    write(folder, {"a.txt": "The fee is 10.", "b.txt": "A fee."})
    assert tools.grep("fee").total == 2
    write(folder, {"a.txt": "The fee is now 12."})
    assert tools.read_page("a.txt").text == "The fee is now 12."
    (folder / "b.txt").unlink()
    assert tools.grep("fee").counts == {"a.txt": 1}
    (folder / "a.txt").unlink()
    with pytest.raises(StoreError, match="There is no document"):
        tools.show_outline("a.txt")


def test_the_list_and_the_tables_follow_the_folder(folder, tools):
    write(folder, {"a.csv": "part,n\nbolt,1\n", "b.txt": "Old."})
    assert tools.query_tables("SELECT n FROM a").rows == [[1]]
    write(folder, {"a.csv": "part,n\nbolt,22\n"})
    (folder / "b.txt").unlink()
    assert tools.query_tables("SELECT n FROM a").rows == [[22]]
    assert [it.source for it in tools.list_documents().documents] == ["a.csv"]


def test_a_file_that_can_no_longer_be_read_gives_its_reason_and_no_old_text(folder, library, tools):
    write(folder, {"a.pdf": pdf("The fee is 10.")})
    assert tools.grep("fee").total == 1
    write(folder, {"a.pdf": b"%PDF-1.4 broken"})
    with pytest.raises(StoreError) as raised:
        tools.read_page("a.pdf")
    assert str(raised.value) == library.status().failed[0].reason
    assert (tools.grep("fee").total, tools.list_documents().total) == (0, 0)


def test_a_changed_file_is_left_out_while_the_index_cannot_follow(folder, tools, monkeypatch):
    def busy(*_):
        raise BusyIndexError("Busy.")

    write(folder, {"a.txt": "The fee is 10.", "b.txt": "A fee."})
    assert tools.grep("fee").total == 2
    monkeypatch.setattr("ragkit.indexes.sync.following.sync", busy)
    write(folder, {"a.txt": "It is free."})
    result = tools.grep("fee")
    assert (result.counts, "(a.txt)" in result.warnings[0]) == ({"b.txt": 1}, True)
    with pytest.raises(StoreError, match="has changed since it was indexed"):
        tools.read_page("a.txt")


def test_a_passages_label_names_its_document(folder, tools):
    write(folder, {"a.txt": "One fee.", "a.txt, b.txt": "Two fees."})
    assert tools.read_page("a.txt, p. 2").source == "a.txt"
    assert tools.read_page("a.txt, b.txt").source == "a.txt, b.txt"
    assert tools.grep("two", "a.txt, b.txt, Fees").counts == {"a.txt, b.txt": 1}
