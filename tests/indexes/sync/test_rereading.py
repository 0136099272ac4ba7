"""An index that an earlier loader filled gets the better text, and loses none."""

import pytest
from kit import WordEmbedder, pdf, write

from ragkit import Library
from ragkit.indexes.sync import rereading
from ragkit.loaders import Limits

FILES = {
    "a.log": "\x1b[31mERROR\x1b[0m disk full",
    "b.txt": "Fees are due.",
    "c.rst": "Rent is due.",
}


@pytest.fixture
def index_with_old_loaders(tmp_path, monkeypatch):
    def index(files, **options):
        with monkeypatch.context() as old:
            old.setattr(rereading, "LOADER_VERSIONS", {})
            old.setattr("ragkit.loaders.text.markup.remove_colour_codes", str)
            old.setattr("ragkit.loaders.workers.WorkerPool.parse", parse_here)
            with Library(write(tmp_path, files), embedder=WordEmbedder(), **options) as library:
                library.sync()
        return tmp_path

    return index


def parse_here(pool, loader, data, source, options):
    from ragkit.loaders.limits import using_options

    with using_options(options):
        return loader(data, source)


def test_full_sync_reads_again_says_so_and_embeds_only_what_differs(index_with_old_loaders):
    with Library(index_with_old_loaders(FILES), embedder=WordEmbedder()) as library:
        (old_hit,) = library.search("disk", k=1)
        assert library.document("a.log").text == FILES["a.log"]
        report = library.sync()
        assert library.document("a.log").text == "ERROR disk full"
        assert library.document("a.log").content_hash != old_hit.content_hash
        assert report.embedded == 1
        assert "read 2 files again" in report.warnings[0]
        assert not library.sync().warnings


def test_file_that_needs_its_password_keeps_its_text(index_with_old_loaders):
    folder = index_with_old_loaders({"a.pdf": pdf("Secret fee.", encrypt="key")}, password="key")
    with Library(folder, embedder=WordEmbedder()) as library:
        report = library.sync()
        assert (report.failed, library.document("a.pdf").text) == ([], "Secret fee.")
        assert "keeps the text" in report.warnings[0]
    with Library(folder, embedder=WordEmbedder(), password="key") as library:
        assert "read 1 file again" in library.sync().warnings[0]


def test_file_whose_attachment_is_past_a_limit_keeps_its_text(index_with_old_loaders):
    inner = "From: a@example.com\nSubject: Inner\n\nThe van is booked.\n"
    mail = f'From: b@example.com\nContent-Disposition: attachment; filename="inner.eml"\n\n{inner}'
    outer = f'From: c@example.com\nContent-Disposition: attachment; filename="mail.eml"\n\n{mail}'
    folder = index_with_old_loaders({"a.eml": outer})
    with Library(folder, embedder=WordEmbedder(), limits=Limits(depth=1)) as library:
        assert "keeps the text" in library.sync().warnings[0]
        assert "The van is booked." in library.document("a.eml").text
