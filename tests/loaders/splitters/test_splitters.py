import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from kit import WordEmbedder, pdf, texts

from ragkit import ConfigError, Document
from ragkit.core.documents import with_context
from ragkit.embeddings import OnnxEmbedder
from ragkit.inference import defaults
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.tokenizer import Tokenizer
from ragkit.loaders import (
    CharacterSplitter,
    CodeSplitter,
    MarkdownSplitter,
    SentenceSplitter,
    TokenSplitter,
    load,
)
from ragkit.loaders.builder import Builder
from ragkit.loaders.tables.grid import Grid

WORDS = WordEmbedder()
BY_TOKENS = [SentenceSplitter, TokenSplitter, MarkdownSplitter, CodeSplitter]
PIECES = ["pear ", "Pear. ", "\n", "\n\n", "# H\n", "  ", "保修。", "e\u0301", "x" * 30, "- ", "😀"]
TEXTS = st.text(max_size=200) | st.lists(st.sampled_from(PIECES), max_size=80).map("".join)
CELLS = st.text(max_size=12) | st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
BLOCKS = st.lists(TEXTS | st.lists(st.lists(CELLS, max_size=5), max_size=8), max_size=4)


def build_document(blocks):
    """Build a document in which each text is a paragraph, and each list of rows a table."""
    builder = Builder()
    for number, block in enumerate(blocks):
        builder.heading("Part" if number % 2 else "", 1)
        if isinstance(block, str):
            builder.paragraph(block)
        else:
            builder.table(Grid(block))
    return builder.document("a", {})


def sales(count, header=("region", "note", "total")):
    builder = Builder()
    builder.heading("Sales", 1)
    rows = [header, *((f"r{n}", "Paid. Sent on. Done", str(n)) for n in range(2, count + 1))]
    builder.table(Grid(rows), name="Sales", numbers=range(1, count + 1))
    return builder.document("a.xlsx", {})


class BytePairs:
    """This tokenizer's counts do not add up."""

    max_tokens = 500

    def __init__(self):
        self.count_tokens = Tokenizer(Checkpoint.find(defaults.READER)).count


@pytest.fixture(scope="module", params=[OnnxEmbedder, BytePairs])
def tokenizer(request):
    return request.param()


def assert_sound(document, chunks, measure, size, overlap):
    covered = 0
    for chunk in chunks:
        assert chunk.text == document.text[chunk.start : chunk.end] == chunk.text.strip()
        assert measure(with_context(chunk.context, chunk.text)) <= size
        assert measure(document.text[chunk.start : covered]) <= overlap
        assert not document.text[covered : chunk.start].strip()
        assert chunk.end > covered
        covered = chunk.end
    assert not document.text[covered:].strip()


@given(TEXTS, st.integers(1, 60), st.integers(0, 59))
def test_character_chunks_are_slices_within_size_that_lose_nothing(text, size, overlap):
    document, overlap = Document(text), overlap % size
    assert_sound(document, CharacterSplitter(size, overlap).split(document), len, size, overlap)


@pytest.mark.parametrize("kind", BY_TOKENS)
@given(text=TEXTS, size=st.integers(8, 40), overlap=st.integers(0, 7))
def test_token_chunks_are_slices_within_size_that_lose_nothing(
    tokenizer, kind, text, size, overlap
):
    document = load(b"\xef\xbb\xbf" + text.encode(), source="a.md")
    chunks = kind(size, overlap, tokenizer=tokenizer).split(document)
    assert_sound(document, chunks, tokenizer.count_tokens, size, overlap)


@example(blocks=["", [["0:"], ["𐀀"]]], size=8, overlap=0)  # the context leaves no room
@example(blocks=["", "𐀀"], size=5, overlap=0)
@given(BLOCKS, st.integers(8, 60), st.integers(0, 7))
def test_every_splitter_keeps_those_rules_around_tables(tokenizer, blocks, size, overlap):
    document = build_document(blocks)
    assert_sound(document, CharacterSplitter(size, overlap).split(document), len, size, overlap)
    for kind in BY_TOKENS:
        chunks = kind(size, overlap, tokenizer=tokenizer).split(document)
        assert_sound(document, chunks, tokenizer.count_tokens, size, overlap)


def test_table_is_cut_between_rows_and_later_chunks_know_its_header():
    document = sales(100)
    first, *later = SentenceSplitter(tokenizer=WORDS).split(document)
    assert (first.context, first.location) == ("Sales", "Sales, rows 1-5")
    assert {chunk.context for chunk in later} == {"Sales\nregion | note | total"}
    assert later[0].location == "Sales, rows 6-9"
    assert "\n".join(texts([first, *later])) == document.text


def test_wide_header_is_shortened():
    chunks = SentenceSplitter(tokenizer=WORDS).split(sales(20, [f"c{n}" for n in range(500)]))
    assert chunks[-1].context == "Sales\nc0 | c1 | c2 | c3 | c4 | c5 | c6 | c7 | c8 | c9"


def test_row_too_long_for_a_chunk_is_cut_at_sentences():
    chunks = SentenceSplitter(tokenizer=WORDS).split(build_document([[["a"], ["It is so. " * 50]]]))
    assert {chunk.text[-3:] for chunk in chunks} == {"so."}


@pytest.mark.parametrize("kind", [SentenceSplitter, MarkdownSplitter])
def test_header_of_a_markdown_table_reaches_its_rows_but_not_the_prose_after(kind):
    text = "| part | qty |\n|---|---|\n" + "| bolt | 4 |\n" * 20 + "\n" + "Then prose. " * 40
    chunks = kind(tokenizer=WORDS).split(load(text.encode(), source="a.md"))
    assert [chunks[n].context for n in (0, 1, -1)] == ["", "part | qty", ""]


def test_work_grows_with_the_rows_and_no_faster():
    def measured(rows):
        sizes = []
        counter = WordEmbedder(max_tokens=256)
        counter.count_tokens = lambda text: sizes.append(len(text)) or len(text.split())
        SentenceSplitter(tokenizer=counter).split(sales(rows))
        return sum(sizes)

    assert measured(20_000) < 12 * measured(2_000)


@pytest.mark.parametrize("text", ["pear " * 60, "x" * 10_000], ids=["pears", "no space"])
def test_size_is_a_hard_limit(text):
    assert max(map(len, texts(CharacterSplitter(50).split(Document(text))))) in (49, 50)
    assert max(map(len, texts(TokenSplitter(50).split(Document(text))))) <= 50 * 16


@pytest.mark.parametrize(
    ("splitter", "text", "expected"),
    [
        (CharacterSplitter(8, 3), "0123456789ABCDEF", ["01234567", "56789ABC", "ABCDEF"]),
        (CharacterSplitter(13, 6), "one two three four", ["one two three", "three four"]),
        (TokenSplitter(3, 1, tokenizer=WORDS), "a b c d e f", ["a b c", "c d e", "e f"]),
        (
            CharacterSplitter(12),
            "保修期为两年。电池不在保修范围内。",
            ["保修期为两年。", "电池不在保修范围内。"],
        ),
        (CharacterSplitter(3), "e\u0301e\u0301", ["e\u0301", "e\u0301"]),
        (
            SentenceSplitter(9, tokenizer=WORDS),
            "One two three. Four five.\n\nSix seven. Eight nine ten.",
            ["One two three. Four five.", "Six seven. Eight nine ten."],
        ),
    ],
)
def test_cuts(splitter, text, expected):
    assert texts(splitter.split(Document(text))) == expected


def test_default_parts_sections_and_gives_each_its_headings():
    document = load(b"# Leave\n## Parental\nWeeks.\n## Sick\nDays.", source="a.md")
    assert [(c.text, c.context, c.location) for c in SentenceSplitter().split(document)] == [
        ("# Leave\n## Parental\nWeeks.", "Leave > Parental", "Leave > Parental"),
        ("## Sick\nDays.", "Leave > Sick", "Leave > Sick"),
    ]


@pytest.mark.parametrize("kind", [CharacterSplitter, *BY_TOKENS])
def test_no_chunk_crosses_a_page(kind):
    chunks = kind().split(load(pdf("One", "", "Three")))
    assert [(chunk.text, chunk.page) for chunk in chunks] == [("One", 1), ("Three", 3)]


def test_long_heading_and_metadata_leave_room_for_the_text():
    text = f"---\ntitle: {'word ' * 300}\n---\n# {'heading ' * 400}\nA short note."
    chunks, embedder = SentenceSplitter().split(load(text.encode(), source="a.md")), OnnxEmbedder()
    assert chunks[-1].text.endswith("A short note.")
    assert max(embedder.count_tokens(with_context(c.context, c.text)) for c in chunks) <= 254


def test_markdown_splitter_cuts_at_its_level_only():
    text = "# A\none\n## B\ntwo\n### C\nthree\n```\n## no heading\n```\n## D\nfour"
    chunks = MarkdownSplitter(level=2).split(Document(text))
    assert [chunk.text.split("\n")[0] for chunk in chunks] == ["# A", "## B", "## D"]


def test_code_splitter_keeps_a_definition_with_its_comment_and_decorator():
    first = "def one(a):\n    b = a + 1\n\n    return b"
    second = "# Why.\n@cache\ndef two(a):\n    return a"
    chunks = CodeSplitter(15, tokenizer=WORDS).split(Document(f"{first}\n\n\n{second}\n"))
    assert texts(chunks) == [first, second]


@pytest.mark.parametrize("sizes", [(0, 0), (5, 5), (5, -1), ("5", 0)])
@pytest.mark.parametrize("kind", [CharacterSplitter, SentenceSplitter])
def test_impossible_sizes_are_refused(kind, sizes):
    with pytest.raises(ConfigError):
        kind(*sizes)
