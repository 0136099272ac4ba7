import os

import pytest
from kit import sources, write

from ragkit import LoadError
from ragkit.loaders.walk import walk


def test_hidden_and_ignored_files_are_left_out(folder):
    names = [
        ".env",
        ".git/a.txt",
        "a.log",
        "keep.log",
        "drafts/a.txt",
        "b/a.txt",
        "b/c/a.txt",
        "a.txt",
    ]
    write(folder, dict.fromkeys(names, "x"))
    rules = "\ufeff# rules\r\n*.log\r\n!keep.log\r\ndrafts/\r\n"
    write(folder, {".ragkitignore": rules, "b/.ragkitignore": "/a.txt"})
    listing = walk(folder)
    assert sources(listing.files) == ["a.txt", "b/c/a.txt", "keep.log"]
    assert not listing.skipped


def test_no_link_is_followed_and_each_is_reported(folder, tmp_path):
    write(tmp_path, {"secret/a.txt": "x", "docs/sub/a.txt": "x"})
    (folder / "out").symlink_to(tmp_path / "secret")
    (folder / "out.txt").symlink_to(tmp_path / "secret" / "a.txt")
    (folder / "sub" / "loop").symlink_to(folder)
    (folder / "self").symlink_to("self")
    listing = walk(folder)
    assert sources(listing.files) == ["sub/a.txt"]
    assert sorted(listing.skipped) == ["out", "out.txt", "self", "sub/loop"]
    assert "out of the folder" in listing.skipped["out.txt"]


def test_folder_may_itself_be_a_link(folder, tmp_path):
    (tmp_path / "link").symlink_to(write(folder, {"a.txt": "x"}))
    assert sources(walk(tmp_path / "link").files) == ["a.txt"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipe_is_skipped(folder):
    os.mkfifo(folder / "pipe.txt")
    assert "pipe" in walk(folder).skipped["pipe.txt"]


def test_missing_folder_is_not_an_empty_one(folder):
    with pytest.raises(LoadError, match="cannot be read"):
        walk(folder / "absent")
