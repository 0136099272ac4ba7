"""Several questions to each document, and questions that only name a topic."""

import csv

import pytest
from kit import write

from ragkit import ConfigError, Library
from ragkit.answering.clauses import find_clauses, is_in_a_title
from ragkit.answering.review.topics import read_topic
from ragkit.testing import ScriptedModel

CLAUSE = "It runs for two years from signing."
DEFINITION = 'In this Agreement, the term "Goods" means the items in the order.'


@pytest.mark.parametrize(
    "title",
    [
        "4. Term. ",
        "4.1 Term and Renewal: ",
        "IV. TERM\n",
        "(d) Term; Survival. ",
        "Article 4 – Term\n\n",
        "\n## Term\n\n",
        "\n**Term.** ",
        "Term: ",
    ],
)
def test_a_clause_is_found_under_its_title_as_people_write_it(title):
    text = f"3. Price. The price is fixed.\n{title}{CLAUSE}\n5. Notices. They are in writing."
    assert [text[it.start : it.end] for it in find_clauses(text, "term")] == [CLAUSE]


@pytest.mark.parametrize(
    "text",
    [
        "Contents\n4. Term\n5. Third Party Rights\n6. Notices\n",
        f"4. Terms and Conditions. {CLAUSE}",
        f"4. Payment Term. {CLAUSE}",
        f"Prices do not rise during the\nTerm. {CLAUSE}",
        "Term: has the meaning that clause 4 gives it.",
    ],
)
def test_other_uses_of_the_word_are_no_title(text):
    assert find_clauses(text, "term") == []


@pytest.mark.parametrize(
    ("text", "span", "expected"),
    [
        ("7.1 This is under Irish law.", "7.1", True),
        ("9. Law; Remedies. It is Irish.", "Remedies", True),
        ("9. Law; Remedies. It is Irish.", "Irish", False),
        ("3.5 GB are needed.", "3.5", False),
        ("Two years. It then ends.", "Two years", False),
    ],
)
def test_a_clauses_number_or_title_is_no_answer(text, span, expected):
    assert is_in_a_title(text, text.index(span), text.index(span) + len(span)) is expected


def test_a_topic_is_a_title_or_what_it_is():
    asked = ["Governing law", "What's the notice period?", "Can we assign", "Who signed it?"]
    assert list(map(read_topic, asked)) == ["Governing law", "notice period", None, None]


def test_a_topic_gets_its_clause_and_other_documents_show_what_that_is_like(folder):
    titled = [
        "This Agreement remains in force until the second anniversary of signing.",
        "This Agreement shall continue in effect until either party ends it.",
        "This Agreement shall remain in effect for three years after the Effective Date.",
    ]
    untitled = "This Agreement shall continue in force for a period of one year."
    files = {f"{n}.txt": f"{DEFINITION}\n2. Term. {text}" for n, text in enumerate(titled)}
    files |= {"bare.txt": f"{DEFINITION}\n\n{untitled}", "silent.txt": DEFINITION}
    with Library(write(folder, files)) as library:
        *sure, bare, silent = (answer for _, answer in library.ask_each("What is the term?"))
    assert [(it.citations[0].quote, it.confident) for it in sure] == [(it, True) for it in titled]
    assert (bare.text, bare.confident, silent.abstained) == (untitled, False, True)


def test_a_title_in_capitals_names_nobody_but_a_partys_name_counts(folder):
    text = "This Lease is with Birch.\n2. Late Fee. The late fee under this Lease is 40 euros."
    with Library(write(folder, {"a.txt": text})) as library:
        ((_, answers),) = library.ask_each(["Late Fee", "What is the Acme late fee?"])
    assert [it.confident for it in answers] == [True, False]


def test_two_clauses_of_one_title_are_both_given_and_not_sure(folder):
    text = f"2. Term. {CLAUSE}\n3. Price. It is fixed.\n9. Term. The licence itself has no end."
    with Library(write(folder, {"a.txt": text})) as library:
        ((_, answer),) = library.ask_each("Term")
    assert (len(answer.citations), answer.confident) == (2, False)


def test_a_topic_is_still_computed_from_a_table(folder):
    with Library(write(folder, {"a.csv": "Item,Sales\nInk,5\nPen,7\nPad,9\n"})) as library:
        assert [answer.text for _, answer in library.ask_each("Total sales")] == ["21"]


@pytest.fixture
def ask_each(library, folder):
    write(folder, {"a.txt": "Rent and fee: low.", "b.txt": "Rent and fee: high."})
    return lambda questions, reply: library.ask_each(
        questions, model=ScriptedModel(reply, concurrency=1), rerank=False
    )


def saved_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_several_questions_give_a_row_of_answers_and_save_what_was_read_too(ask_each, tmp_path):
    review = ask_each(["rent", "fee"], [f"Reply {n} [1]" for n in "ABCD"])
    source, (rent, fee) = next(review)
    assert (source, rent.text, fee.text) == ("a.txt", "Reply A [1]", "Reply B [1]")
    review.save(tmp_path / "review.CSV")
    rows = saved_rows(tmp_path / "review.CSV")
    assert [(it["source"], it["fee"], it["fee (quote)"]) for it in rows] == [
        ("a.txt", "Reply B [1]", "Rent and fee: low."),
        ("b.txt", "Reply D [1]", "Rent and fee: high."),
    ]


def test_the_rows_before_an_interruption_are_saved(ask_each, tmp_path):
    def reply(request):
        if "high" in request.messages[-1].text:
            raise KeyboardInterrupt
        return "Low [1]"

    with pytest.raises(KeyboardInterrupt):
        ask_each("rent", reply).save(tmp_path / "a.csv")
    assert [it["source"] for it in saved_rows(tmp_path / "a.csv")] == ["a.txt"]


def test_a_wrong_argument_is_refused_before_any_question_is_asked(ask_each, tmp_path):
    for questions in ([], ["rent", " "], ["rent", 3]):
        with pytest.raises(ConfigError):
            ask_each(questions, [])
    for name in ("a.pdf", "missing/a.csv"):
        with pytest.raises(ConfigError, match=name):
            ask_each("rent", []).save(tmp_path / name)
