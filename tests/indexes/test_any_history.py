"""Whatever is done to a folder and its index, a full sync ends where a fresh build does."""

import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from kit import WordEmbedder, write

from ragkit import Document, Library
from ragkit.loaders import MarkdownLoader

names = st.sampled_from(["a.note", "b.note", "sub/a.note", "é '索引'.note"])
lines = st.sampled_from(["# Fees", "Fee is 10.", "Fee is 12.", "Rent " * 30, "", "房租 fee"])
contents = st.lists(lines, max_size=4).map("\n\n".join)
edits = st.one_of(
    st.tuples(st.just("write"), names, contents),
    st.tuples(st.just("rename"), names, names),
    st.tuples(st.sampled_from(["delete", "ignore", "remove"]), names),
)
syncs = st.sampled_from(["all", "quick", "none", "interrupted", "compacted", "reopened"])
FIRST = {"a.note": "# Fees\n\nFee is 10.", "b.note": "Fee is 12.", "sub/a.note": "Fee is 10."}


def markdown(data, source):
    """In this process, which spares each sync a worker's start."""
    return MarkdownLoader()(data, source) if data else Document("")


def opened(folder, index):
    return Library(folder, index=index, embedder=WordEmbedder(), loaders={".note": markdown})


def edit(folder, library, verb, name, other=None):
    if verb == "write":
        write(folder, {name: other})
    elif verb == "ignore":
        write(folder, {".ragkitignore": f"/{name}"})
    elif verb == "remove":
        library.remove(name)
    elif verb == "delete":
        (folder / name).unlink(missing_ok=True)
    elif (folder / name).exists():
        (folder / name).replace(folder / other)


def interrupt(progress):
    if progress.done:
        raise KeyboardInterrupt


def state(library):
    """Keyword scores are left out: tantivy counts deleted chunks until it merges them away."""
    library.sync()
    dense = library.search("fee rent", 99, mode="dense", rerank=False)
    by_word = [library.search(w, 99, mode="keyword", rerank=False) for w in ("fee", "12", "sub")]
    return (
        replace(library.status(), embedder=None, splitter=None),  # an emptied index keeps these
        {hit.id: replace(hit, score=round(hit.score, 4)) for hit in dense},
        [sorted(hit.id for hit in hits) for hits in by_word],
        {hit.source: library.document(hit.source) for hit in dense},
        library.check(),
    )


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.lists(edits, max_size=3), syncs), min_size=2, max_size=5), st.booleans()
)
def test_any_edits_and_syncs_end_equal_to_a_fresh_build(rounds, times_trusted):
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch(
            "ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", -(10**9) if times_trusted else 10**12
        ),
    ):
        folder, index = write(Path(scratch, "docs"), FIRST), Path(scratch, "index")
        library = opened(folder, index)
        for changes, how in rounds:
            time.sleep(0.02 * times_trusted)  # a tick of the file system's clock
            for change in changes:
                edit(folder, library, *change)
            with suppress(KeyboardInterrupt):
                embed = how if how in ("quick", "none") else "all"
                library.sync(embed=embed, progress=interrupt if how == "interrupted" else None)
            if how == "compacted":
                library.compact()
            elif how == "reopened":
                library.close()
                library = opened(folder, index)
        with library, opened(folder, Path(scratch, "fresh")) as fresh:
            assert state(library) == state(fresh)
