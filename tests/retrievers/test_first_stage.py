import pytest
from kit import WordEmbedder

from ragkit import Document, Library
from ragkit.core.documents import Page
from ragkit.loaders import SentenceSplitter

COVER = (
    "Annual report filed with the commission under the rules for listed companies, and signed by "
    "the board in the usual form. Registrant: {firm}. For the fiscal year {year}."
)


def paged(source, *pages):
    starts = [sum(len(page) + 2 for page in pages[:n]) for n in range(len(pages))]
    spans = [Page(n + 1, start, start + len(pages[n])) for n, start in enumerate(starts)]
    return Document("\n\n".join(pages), source, pages=spans)


def report(source, firm, year):
    """The page with the figure names neither the firm nor the year. All the others name both."""
    talk = [
        f"In {year}, {firm} kept its {year} inventory of matter {n} and {firm} did well. " * 5
        for n in range(30)
    ]
    figures = "Balance Sheet\nCash 7\nInventory 12\nLoans 3"
    return paged(source, COVER.format(firm=firm, year=year), *talk, figures, "Signed.")


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    embedder = WordEmbedder(max_tokens=100)
    with Library(index=tmp_path_factory.mktemp("reports"), embedder=embedder) as library:
        named = [(firm, year) for firm in ("Acme", "Zeta") for year in (2020, 2021)]
        library.add(report(str(number), *each) for number, each in enumerate(named))
        yield library


@pytest.mark.parametrize(
    ("asked", "source"), [("Acme in FY2020", "0"), ("Acme in 2021", "1"), ("Zeta for 2021", "3")]
)
def test_the_first_page_tells_the_document_and_the_other_words_the_page(reports, asked, source):
    best = reports.search(f"Inventory on the balance sheet of {asked}", rerank=False)[0]
    assert (best.source, best.page) == (source, 32)


def test_the_second_search_keeps_to_the_filter(reports):
    where = {"source": {"$in": ["2", "3"]}}
    hits = reports.search("Balance sheet of Acme in 2020", 200, where=where, rerank=False)
    assert {hit.source for hit in hits} == {"2", "3"}


def test_a_query_that_only_names_a_document_finds_it(reports):
    assert reports.search("Zeta 2020", rerank=False)[0].source == "2"


def test_asking_for_more_hits_changes_neither_the_first_nor_the_rerankers_work(reports, tmp_path):
    class ByLength:
        def relevance(self, query, passages):
            read.append(len(passages))
            return [1 / len(passage) for passage in passages]

    read = []
    with Library(index=tmp_path, embedder=WordEmbedder(), reranker=ByLength()) as notes:
        notes.add(Document(f"fee {'of ' * (n % 7)}kind{n % 11} n{n}", str(n)) for n in range(150))
        few, many = (notes.search("fee kind3", k) for k in (5, 140))
    assert (many[:5], len(many), read) == (few, 140, [15, 15])
    assert [hit.score for hit in many] == sorted((hit.score for hit in many), reverse=True)
    assert [hit.relevance is None for hit in many] == [False] * 15 + [True] * 125
    few, many = (reports.search("Acme inventory", k, rerank=False) for k in (5, 120))
    assert many[:5] == few


def test_short_documents_like_the_best_hits_are_found_without_the_querys_words(tmp_path):
    with Library(index=tmp_path, embedder=WordEmbedder(width=4096)) as library:
        texts = [f"stall wing airflow flap{n}" for n in range(3)] + ["wing airflow"]
        texts += [f"other{n}" for n in range(150)]
        library.add(Document(text, text) for text in texts)
        hit = library.search("stall", 4, rerank=False)[3]
        assert (hit.source, hit.score > 0.1) == ("wing airflow", True)


@pytest.mark.parametrize(
    ("page", "context"),
    [
        ("ACME, INC.\nBalance Sheet\n(in millions)\nCash 7", "ACME, INC. Balance Sheet"),
        ("Income\n2021 2020\nSales 5 4", "Income"),
        ("The board met in May and\nagreed on the plan.", ""),
        ("It was agreed.\nThe plan stands.", ""),
        ("and so it ended\nNext Steps\nNone.", ""),
    ],
)
def test_the_lines_that_head_a_page_are_its_chunks_context(page, context):
    splitter = SentenceSplitter(tokenizer=WordEmbedder())
    assert [c.context for c in splitter.split(paged("a", "Cover.", page))] == ["", context]


def test_a_serial_number_is_no_title():
    document = Document("Text.", "a", {"title": "0000012927-23-000007"})
    assert SentenceSplitter(tokenizer=WordEmbedder()).split(document)[0].context == ""
