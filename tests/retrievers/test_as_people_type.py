import pytest
from kit import WordEmbedder, sources, write

from ragkit import Library


@pytest.fixture
def search(tmp_path):
    def search(files, query, named_documents=True, **options):
        with Library(
            write(tmp_path, files), embedder=WordEmbedder(), named_documents=named_documents
        ) as library:
            return library.search(query, mode="keyword", rerank=False, **options)

    return search


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        (
            "section 7.1",
            "Section 7.1 applies to every tenant of the house.",
            "Section 1.7 applies.",
        ),
        ("10.0.3.1", "The gateway of the second floor is 10.0.3.1.", "Use 10.1.0.3."),
        ("5 June 2024", "The meeting of the board was held on 2024-06-05.", "Held on 2024-05-06."),
        ("2024-06-05", "The meeting of the board was held on June 5, 2024.", "Held on 2024-05-06."),
        ("invoice 12500", "An invoice with a total of 12,500.00 is due.", "An invoice for 125."),
        ("F# guide", "This is our guide to writing F# well.", "F guide."),
        ("recieve parcels", "Staff receive them at the door.", "Nothing here."),
        ("SLA uptime", "The service level agreement covers uptime.", "Uptime."),
    ],
)
def test_exact_or_intended_text_comes_first(search, query, right, wrong):
    assert search({"a.txt": wrong, "b.txt": right}, query)[0].source == "b.txt"


def test_correction_is_told_and_can_be_turned_off(search, caplog):
    files = {"a.txt": "The warehouse opens at six."}
    assert search(files, "warehuose")
    assert 'took "warehouse" for "warehuose"' in caplog.text
    assert search(files, "warehuose", exact=True) == []


def test_english_word_that_the_documents_lack_is_not_corrected(search):
    assert search({"a.txt": "A long career."}, "carer") == []


def test_file_names_in_camel_case_and_front_matter_are_searched(search):
    files = {
        "TravelPolicy.md": "Book early.",
        "b.md": "---\naliases: [Osprey]\nauthor: Ida Moe\n---\nSoon.",
    }
    assert [search(files, query)[0].source for query in ("travel", "osprey", "moe")] == [
        "TravelPolicy.md",
        "b.md",
        "b.md",
    ]


def test_copies_are_one_hit_unless_the_search_is_exact(search):
    files = {f"{name}.txt": "Claims are paid in ten days." for name in "abc"}
    (hit,) = search(files, "claims")
    assert (hit.source, hit.copies) == ("a.txt", ("b.txt", "c.txt"))
    assert len(search(files, "claims", exact=True)) == 3


def test_a_name_raises_its_document_and_only_a_file_name_shuts_others_out(search):
    files = {
        "Norvik_2024.txt": "We have 40 people.",
        "Haldane_2024.txt": "How many people do we employ? We employ 90 people, unlike before.",
    }
    query = "How many people does Norvik employ?"
    assert sources(search(files, query)) == ["Norvik_2024.txt", "Haldane_2024.txt"]
    assert sources(search(files, query, named_documents=False))[0] == "Haldane_2024.txt"
    assert sources(search(files, "people in norvik_2024.txt")) == ["Norvik_2024.txt"]


@pytest.mark.parametrize(
    ("query", "source"),
    [
        ("What is the notice in norvik's lease?", "Norvik.txt"),
        ("What is the notice under ABLv3?", "ABL-3.txt"),
        ("What is the notice for Blue Harbour Marine?", "BHM.txt"),
        ("What is the notice for Red Oak?", "REDOAK.txt"),
    ],
)
def test_a_name_is_known_however_it_is_written(search, query, source):
    names = ["Norvik", "ABL-2", "ABL-3", "BHM", "REDOAK"]
    files = {f"{name}.txt": f"The notice is {n} weeks." for n, name in enumerate(names, 11)}
    files["other.txt"] = "What is the notice? The notice in a lease is its notice."
    assert search(files, query)[0].source == source
