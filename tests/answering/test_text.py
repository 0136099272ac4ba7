from dataclasses import replace

import pytest
from kit import HANDBOOK, WordEmbedder, pdf, write

from ragkit import Chunk, Document, Library, ModelError
from ragkit.answering.checks import verify_citation
from ragkit.chains import Span
from ragkit.loaders import load


@pytest.fixture(scope="module")
def handbook(tmp_path_factory):
    with Library(HANDBOOK, index=tmp_path_factory.mktemp("index")) as library:
        yield library


def assert_true_to_its_document(library, citation):
    document = library.document(citation.source)
    assert document.text[citation.start : citation.end] == citation.quote
    assert (citation.status, citation.content_hash) == ("quoted", document.content_hash)


@pytest.mark.parametrize("rerank", [True, False])
@pytest.mark.parametrize(
    ("question", "text", "source", "location", "quote"),
    [
        ("How long is parental leave?", "20 weeks", "leave.pdf", "p. 2", "Parental leave lasts"),
        ("How many days of holiday do I get?", "27", "leave.pdf", "p. 1", "Every employee"),
        ("How much may a hotel cost?", "140 euros", "expenses.md", "Expenses > Travel", "A hotel"),
        ("Where are the showers?", "ground floor", "office.txt", "", "The showers are"),
    ],
)
def test_answer_is_a_span_and_its_citation_the_sentence(
    handbook, question, text, source, location, quote, rerank
):
    answer = handbook.ask(question, rerank=rerank)
    (citation,) = answer.citations
    assert text in answer.text
    assert len(answer.text.split()) < 8
    assert (citation.source, citation.location) == (source, location)
    assert citation.quote.startswith(quote)
    assert citation.quote.endswith(".")
    assert citation.quote.count(".") == 1
    assert_true_to_its_document(handbook, citation)


@pytest.mark.parametrize(
    "question",
    ["Who painted the Mona Lisa?", "Why is the sky blue?", "Who is the chief executive?"],
)
def test_question_that_the_documents_do_not_answer_is_declined(handbook, question):
    answer = handbook.ask(question)
    assert (answer.abstained, answer.citations, len(answer.hits)) == (True, [], 5)


class NoSpan:
    def read(self, question, passages):
        return [None] * len(passages)


def test_how_question_with_no_span_gets_the_passages_sentences(tmp_path):
    with Library(HANDBOOK, index=tmp_path, reader=NoSpan()) as library:
        answer = library.ask("How do I report a stolen laptop?")
        assert answer.text.startswith("If your laptop is lost or stolen, call the help desk")
        assert answer.citations[0].location == "Security > Lost laptops"
        assert_true_to_its_document(library, answer.citations[0])
        assert library.ask("How many moons has Mars?").abstained


def test_sure_reranker_and_unsure_reader_give_the_passage_and_say_so(tmp_path):
    with Library(HANDBOOK, index=tmp_path, reader=NoSpan()) as library:
        answer = library.ask("How long is parental leave?")
    assert answer.text.startswith("Parental leave lasts 20 weeks")
    assert (answer.kind, answer.confident) == ("passage", False)


def test_name_that_no_passage_mentions_is_pointed_out(handbook):
    answer = handbook.ask("How long is parental leave at Initech?")
    assert "The answer's source is not about Initech." in answer.warnings


def test_heading_is_never_the_answer(tmp_path):
    class First:
        def read(self, question, passages):
            return [Span(0, 3, 9.0)] * len(passages)

    with Library(index=tmp_path, embedder=WordEmbedder(), reader=First()) as library:
        library.add(load(b"# Fees\n## The fee\n\nTen euros a year.", source="a.md"))
        assert library.ask("What is the fee?").text == "Ten"


def test_yes_or_no_question_gets_the_sentence(handbook):
    answer = handbook.ask("Can I work from home?")
    assert "You can work from home on up to three days a week." in answer.text


def test_quoted_words_that_are_nowhere_do_not_hide_the_answer(handbook):
    answer = handbook.ask('How long is "leave for parents"?')
    assert "20 weeks" in answer.text
    assert "exact words" in answer.warnings[0]


def test_empty_folder_declines(library):
    answer = library.ask("How long is parental leave?")
    assert (answer.abstained, answer.hits) == (True, [])


def test_answer_comes_before_the_vectors_and_says_so(folder, library):
    write(folder, {"a.txt": "The warranty lasts two years."})
    library.sync(embed="none")
    answer = library.ask("How long is the warranty?")
    assert answer.text == "two years"
    assert "Indexing is not finished" in answer.warnings[0]


def test_citation_has_its_own_page_when_a_chunk_spans_two(folder):
    class Whole:
        def split(self, document):
            return [Chunk(document, 0, len(document.text))]

    write(folder, {"a.pdf": pdf("Terms of sale.", "The warranty lasts two years.")})
    with Library(folder, embedder=WordEmbedder(), splitter=Whole()) as library:
        answer = library.ask("How long is the warranty?")
    assert (answer.hits[0].page, answer.citations[0].page) == (1, 2)


def test_quote_that_is_not_in_the_document_is_invalid(handbook):
    (citation,) = handbook.ask("How long is parental leave?").citations
    forged = replace(citation, quote=citation.quote.replace("20", "30"))
    assert verify_citation(forged, handbook.document("leave.pdf")).status == "invalid"


def test_reader_that_points_outside_its_passage_is_refused(tmp_path):
    class Wild:
        def read(self, question, passages):
            return [Span(0, 10_000, 9.0)] * len(passages)

    with Library(index=tmp_path, embedder=WordEmbedder(), reader=Wild()) as library:
        library.add(Document("The fee is 10.", "a"))
        with pytest.raises(ModelError, match="Wild"):
            library.ask("What is the fee?")
