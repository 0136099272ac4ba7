"""The keyword index holds the chunks' terms in tantivy, and ranks them by BM25.

It holds hashes of the terms, since tantivy keeps a removed chunk's terms until it happens to merge
that segment, and to build a segment again takes a second for every few thousand chunks.
"""

import errno
import functools
import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import numpy as np
import tantivy
from tantivy import Occur, Query

from ragkit.indexes.analysis import terms
from ragkit.indexes.analysis.terms import HEADING_WEIGHT, TERMS_VERSION, ChunkText
from ragkit.indexes.local.derived import copy_catalogue_mode
from ragkit.indexes.local.reads import CatalogueSnapshot, Ids, Stamp
from ragkit.system.files import OPEN_FILES_ARE_LOCKED, crc32

_STAMP_ID = 0  # the stamp is a document, so that it commits with what it describes
_LAYOUT = f"hashed {TERMS_VERSION}"
_HEAP_BYTES = 50_000_000
_MAX_FILTER_IDS = 5_000  # tantivy takes some milliseconds to look up this many.
_META_FILE = "meta.json"
_PARTS = ("idx", "pos", "term", "store", "fast", "fieldnorm")

log = logging.getLogger("ragkit")


class KeywordIndexError(OSError):
    """tantivy cannot read or write its files."""


@contextmanager
def _translate_tantivy_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A Rust panic, as over a damaged file, is not an Exception and cannot be imported.
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            raise KeywordIndexError(str(error)) from error
        raise


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    for name in ("words", "heading"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("language", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("stamp", stored=True, tokenizer_name="raw")
    return builder.build()


@functools.lru_cache(maxsize=1 << 16)
def _hash(term: str) -> str:
    """Return 48 bits. Among ten million terms, one query's in 28 million meets another's."""
    return hashlib.blake2s(term.encode(errors="replace"), digest_size=6).hexdigest()


def _fields(chunk: ChunkText) -> dict[str, object]:
    words, heading = (" ".join(map(_hash, it)) for it in (chunk.words(), chunk.heading()))
    return {"id": chunk.id, "language": chunk.language, "words": words, "heading": heading}


_SCHEMA = _schema()


def _id_query(*ids: int) -> Query:
    return Query.term_set_query(_SCHEMA, "id", list(ids))


class KeywordSearcher:
    """This searches the keyword index as it was at one commit. Threads may share it."""

    def __init__(self, index: tantivy.Index) -> None:
        self._searcher = index.searcher()

    def stored_stamp(self) -> tuple[str, Stamp]:
        """Return the layout of the terms, and the generation that the index reflects."""
        ((_, address),) = self._searcher.search(_id_query(_STAMP_ID), 1).hits
        version, generation, token = json.loads(self._searcher.doc(address)["stamp"][0])
        return version, (generation, token)

    def all_ids(self) -> set[int]:
        return set(self._run(Query.all_query(), self._searcher.num_docs))

    def search(self, query: str, k: int, allowed: Ids | None, headings: bool) -> dict[int, float]:
        """Return the scores of the `k` best among the allowed chunks, by id."""
        wanted = terms.query_terms(query, self._languages())
        matches = self._terms_query(wanted, Occur.Should)
        if headings:
            more = Query.boost_query(
                self._terms_query(wanted, Occur.Should, "heading"), HEADING_WEIGHT
            )
            matches = Query.boolean_query([(Occur.Should, matches), (Occur.Should, more)])
        if allowed is None:
            return self._run(matches, k)
        if (
            len(allowed) > _MAX_FILTER_IDS
            and (best := self._post_filter(matches, k, allowed)) is not None
        ):
            return best
        only = Query.const_score_query(_id_query(*allowed.tolist()), 0)
        return self._run(Query.boolean_query([(Occur.Must, matches), (Occur.Must, only)]), k)

    def ids_with_all_terms(self, words: str) -> Ids:
        """Return the ids of the chunks that have every one of these words."""
        stemmed = (terms.terms(words, language) for language in self._languages())
        either = [(Occur.Should, self._terms_query(each, Occur.Must)) for each in stemmed]
        found = self._run(Query.boolean_query(either), self._searcher.num_docs)
        return np.array(sorted(found), np.int64)

    def _post_filter(self, matches: Query, k: int, allowed: Ids) -> dict[int, float] | None:
        """Search all chunks and filter afterwards. The result is None if too few are left."""
        depth = 3 * k * self._searcher.num_docs // len(allowed)
        found = self._run(matches, depth)
        ids = np.array(list(found), np.int64)
        passed = ids[allowed[allowed.searchsorted(ids) % len(allowed)] == ids].tolist()
        is_enough = len(passed) >= k or len(found) < depth
        return {id: found[id] for id in passed[:k]} if is_enough else None

    def _languages(self) -> list[str]:
        with _translate_tantivy_errors():
            return sorted(name for name, _ in self._searcher.terms_with_prefix("language", ""))

    def _terms_query(self, words: Sequence[str], occur: Occur, field: str = "words") -> Query:
        # Built term by term, so that nothing in a query is ever read as syntax.
        queries = (Query.term_query(_SCHEMA, field, _hash(word), "freq") for word in words)
        return Query.boolean_query([(occur, query) for query in queries])

    def _run(self, query: Query, k: int) -> dict[int, float]:
        with _translate_tantivy_errors():
            hits = self._searcher.search(query, min(k, self._searcher.num_docs), count=False).hits
            ids = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(id): score for id, (score, _) in zip(ids, hits, strict=True) if id}


class KeywordIndex:
    """Processes share this index on disk, so every method needs the file lock."""

    def __init__(self, path: Path) -> None:
        self.stamp: Stamp | None = None
        self._path = path
        self._opened: tuple[tantivy.Index, KeywordSearcher] | None = None
        self._verified: set[Path] = set()
        self._is_outdated = False

    def load(self) -> None:
        self.stamp, self._is_outdated = None, False
        with suppress(OSError, LookupError, TypeError, AttributeError), _translate_tantivy_errors():
            files = committed_files(self._path)
            if not all(map(is_intact, files - self._verified)):
                return
            self._verified = files
            self._open_searcher(tantivy.Index.open(str(self._path)))
            version, stamp = self.searcher.stored_stamp()
            self._is_outdated = version != _LAYOUT
            if not self._is_outdated:
                self.stamp = stamp

    @property
    def searcher(self) -> KeywordSearcher:
        assert self._opened is not None
        return self._opened[1]

    def close(self) -> None:
        """Let go of the mapped files, which Windows could not delete otherwise."""
        self.stamp = self._opened = None

    def clear(self) -> None:
        self.discard()
        self._path.mkdir(exist_ok=True)
        copy_catalogue_mode(self._path)
        with _translate_tantivy_errors():
            self._open_searcher(tantivy.Index(_SCHEMA, str(self._path)))

    def discard(self) -> None:
        self.close()
        if self._path.is_symlink() or self._path.is_file():
            self._path.unlink()
        elif self._path.exists():
            (self._path / _META_FILE).unlink(missing_ok=True)  # with it, the rest is void
            try:
                shutil.rmtree(self._path, ignore_errors=OPEN_FILES_ARE_LOCKED)
            except OSError as error:
                # Just after an index is opened, a thread of tantivy's makes an empty lock file.
                if error.errno != errno.ENOTEMPTY:
                    raise
            if any(it.suffix != ".lock" for it in self._path.glob("*")):
                log.warning(
                    "Another program has %s open, so old files may remain there. "
                    "To erase them, close it and run `ragkit compact`.",
                    self._path,
                )

    def is_absent(self) -> bool:
        try:
            return self._is_outdated or not committed_files(self._path)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            return isinstance(error, FileNotFoundError)

    def matches_catalogue(self, snapshot: CatalogueSnapshot) -> bool:
        assert self.stamp is not None
        try:
            indexed_ids = self.searcher.all_ids()
        except KeywordIndexError:
            return False
        newer = {id for id, *_ in snapshot.texts_since(self.stamp[0])}
        indexed_ids.difference_update(snapshot.removed_since(self.stamp[0]).tolist())
        return indexed_ids == set(snapshot.chunk_ids(None).tolist()) - newer

    def apply_changes(self, snapshot: CatalogueSnapshot, since: int) -> None:
        removed = snapshot.removed_since(since).tolist() if since >= 0 else []
        chunks = snapshot.texts_since(since)
        first = next(chunks, None)
        if first is None and not removed and since >= 0:
            return
        assert self._opened is not None
        index = self._opened[0]
        with _translate_tantivy_errors():
            writer = index.writer(_HEAP_BYTES, 1)
            try:
                writer.delete_documents_by_query(_id_query(_STAMP_ID, *removed))
                for chunk in chain([first], chunks) if first else ():
                    writer.add_json(json.dumps(_fields(chunk)))
                stamp = json.dumps([_LAYOUT, *snapshot.stamp])
                writer.add_json(json.dumps({"id": _STAMP_ID, "stamp": stamp}))
                writer.commit()
            finally:
                writer.wait_merging_threads()  # this, not the commit, frees tantivy's own lock
            self._open_searcher(index)

    def _open_searcher(self, index: tantivy.Index) -> None:
        index.config_reader("manual")
        self._opened = index, KeywordSearcher(index)


def committed_files(folder: Path) -> set[Path]:
    """Return the files of the last commit. A killed writer leaves others, half written."""
    files: set[Path] = set()
    for segment in json.loads((folder / _META_FILE).read_bytes())["segments"]:
        name = segment["segment_id"].replace("-", "")
        deletes = [f"{segment['deletes']['opstamp']}.del"] if segment.get("deletes") else []
        files.update(folder / Path(f"{name}.{part}").name for part in (*_PARTS, *deletes))
    return files


def is_intact(path: Path) -> bool:
    """Verify a file's checksum, which tantivy writes but never reads.

    A file ends in a JSON footer, that footer's length, and four bytes that mark the format.
    """
    with path.open("rb") as file:
        footer_end = file.seek(-8, os.SEEK_END)
        body_end = file.seek(footer_end - int.from_bytes(file.read(4), "little"))
        footer = json.loads(file.read(footer_end - body_end))
        file.seek(0)
        return bool(footer["crc"] == crc32(file, body_end))
