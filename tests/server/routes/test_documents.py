"""The list of documents, and uploads."""

import pytest
from filelock import FileLock
from kit import write

from ragkit import ConfigError
from ragkit.testing import ScriptedModel


@pytest.fixture
def open_client(start, library):
    def opened(served=library, **options):
        options = {"allow_uploads": True, "max_upload_mb": 2, **options}
        return start(served, model=ScriptedModel([]), rerank=False, **options)

    return opened


def put(client, source, content=b"Ice is free.", **query):
    return client.put(f"/api/documents/{source}", content=content, params=query)


def files_in(folder):
    found = (it for it in folder.rglob("*") if it.is_file() and ".ragkit" not in it.parts)
    return sorted(it.name for it in found if it.suffix)


def test_the_list_is_paged_searched_and_scoped(open_client, library, folder):
    write(folder, {"a/Café.txt": "One.", "a/bad.pdf": b"%PDF-1.4 broken", "b/x.txt": "Two."})
    library.sync()

    def listed(client, **query):
        page = client.get("/api/documents", params=query).json()
        states = [(it["source"], it["state"]) for it in page["documents"]]
        return states, page["total"], page["next_offset"]

    client = open_client()
    assert listed(client, limit=2) == ([("a/bad.pdf", "failed"), ("a/Café.txt", "indexed")], 3, 2)
    assert listed(client, offset=2) == ([("b/x.txt", "indexed")], 3, None)
    assert listed(client, q="TXT café")[1] == 1
    assert listed(open_client(library.scoped({"source": "b/x.txt"})))[1] == 1


def test_an_upload_is_indexed_and_deleted_even_after_a_restart(open_client, library, folder):
    reply = put(open_client(), "new/ice.txt", b"Ice is free. " * 100_000)
    entry = {"source": "new/ice.txt", "state": "indexed", "reason": "", "can_delete": True}
    assert (reply.status_code, reply.json(), library.sources()) == (201, entry, ["new/ice.txt"])
    client = open_client()
    assert client.delete("/api/documents/new/ice.txt").status_code == 204
    assert (library.sources(), files_in(folder)) == ([], [])
    assert client.delete("/api/documents/new/ice.txt").status_code == 404


def test_an_upload_that_cannot_be_read_says_why(open_client):
    entry = put(open_client(), "bad.pdf", b"%PDF-1.4 broken").json()
    assert (entry["state"], "is damaged" in entry["reason"]) == ("failed", True)


def test_other_files_are_neither_overwritten_unasked_nor_deleted(open_client, folder):
    client = open_client()
    put(client, "was-uploaded.txt")
    write(folder, {"own.txt": "Mine.", "was-uploaded.txt": "Mine now."})
    for name in ("own.txt", "was-uploaded.txt"):
        assert put(client, name).json()["error"]["code"] == "exists"
        assert client.delete(f"/api/documents/{name}").status_code == 403
        assert (folder / name).read_text().startswith("Mine")
    assert put(client, "own.txt/inner.txt").status_code == 409
    assert put(client, "own.txt", overwrite=True).status_code == 201
    assert (folder / "own.txt").read_text() == "Ice is free."


def test_an_upload_goes_nowhere_but_into_the_folder(open_client, folder, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (folder / "link").symlink_to(outside)
    (folder / "link.txt").symlink_to(outside / "a.txt")
    client = open_client()
    names = ["%2E%2E/a.txt", "a/%2E%2E/%2E%2E/a.txt", f"%2F{outside}/a.txt", ".ragkitignore", ""]
    names += ["a/.git/config", "..%5Ca.txt", "C:a.txt", "a%00.txt", "nul.txt", "a/", "x" * 300]
    assert {name: put(client, name).status_code for name in names} == dict.fromkeys(names, 400)
    for name in ("link/a.txt", "link.txt"):
        assert put(client, name, overwrite=True).status_code == 403
    assert files_in(tmp_path) == []


def test_an_upload_is_whole_or_leaves_nothing(open_client, folder):
    def breaking():
        yield b"The start"
        raise ZeroDivisionError

    client = open_client()
    with pytest.raises(ZeroDivisionError):
        put(client, "a.txt", breaking())
    for content in (b"x" * 2_000_001, iter([b"x" * 1_000_001] * 2)):
        assert "is over 2 MB" in put(client, "a.txt", content).json()["error"]["message"]
    assert files_in(folder) == []


def test_a_scoped_server_takes_only_what_it_would_show(open_client, library):
    client = open_client(library.scoped({"source": {"$in": ["ours.txt"]}}))
    assert [put(client, name).status_code for name in ("ours.txt", "theirs.txt")] == [201, 403]


def test_uploads_need_the_flag_the_token_and_a_sync(open_client, folder):
    client = open_client(allow_uploads=False)
    for reply in (put(client, "a.txt"), client.delete("/api/documents/a.txt")):
        assert "--allow-uploads" in reply.json()["error"]["message"]
    client = open_client(token="sesame")
    del client.headers["Authorization"]
    assert (put(client, "a.txt").status_code, files_in(folder)) == (401, [])
    with pytest.raises(ConfigError, match="a server that syncs"):
        open_client(sync=False)


def test_names_are_found_and_ordered_as_a_file_manager_does(open_client, library, folder):
    names = ["apple.txt", "Lease 2.txt", "lease 10.txt", "Résumé.txt", "Zoo.txt"]
    write(folder, dict.fromkeys(names, "Text.") | {"bad.pdf": b"%PDF-1.4 broken"})
    library.sync()
    client = open_client()
    assert client.get("/api/documents/sources").json() == {"sources": names}
    for route in ("/api/documents/sources", "/api/documents"):
        assert "sum" in client.get(route, params={"q": "RESUME"}).text


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("~$lease.docx", "Office's mark"),
        ("a.log", ".ragkitignore"),
        ("drafts/a.txt", ".ragkitignore"),
        ("hr/pay.txt", ".ragkitignore"),
        ("node_modules/a.txt", "installed packages"),
    ],
)
def test_a_file_that_would_never_be_listed_is_refused(open_client, folder, source, cause):
    write(folder, {".ragkitignore": "*.log\n!keep.log\ndrafts/", "hr/.ragkitignore": "pay.*"})
    client = open_client()
    reply = put(client, source)
    assert (reply.status_code, cause in reply.text, (folder / source).exists()) == (
        400,
        True,
        False,
    )
    assert put(client, "keep.log").json()["state"] == "indexed"


def test_the_same_upload_again_is_no_conflict(open_client):
    client = open_client()
    statuses = [put(client, "a.txt", text).status_code for text in (b"One.", b"One.", b"Two.")]
    assert statuses == [201, 201, 409]


def test_a_killed_servers_part_is_deleted_and_a_running_ones_is_kept(open_client, folder):
    write(folder, {".ragkit-uploads/dead.part": "Half", ".ragkit-uploads/live.part": "Half"})
    with FileLock(folder / ".ragkit-uploads/live.lock"):
        open_client()
        assert [it.name for it in folder.rglob("*.part")] == ["live.part"]
