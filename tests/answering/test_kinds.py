"""Each kind of question gets its kind of answer, with the real models."""

import pytest
from kit import as_json, ragkit, write

from ragkit import Library
from ragkit.answering.intent import classify

FILES = {
    "leave.md": "# Leave\n\n## Parental leave\n\nParental leave lasts 20 weeks at full pay.\n\n"
    "## Sabbaticals\n\nAfter five years you may take an unpaid sabbatical of three months.\n",
    "office.md": "# Office\n\nSmoking is not allowed on the terrace. Visitors may use the lift.\n\n"
    "Pack these for a field trip:\n\n- a helmet\n- a torch\n- your badge\n\n"
    "The van leaves at six.\n",
    "backup.md": "# Backups\n\nTo restore a deleted file, run this command:\n\n"
    "```\nvault restore NAME\n```\n",
    "lease_quay_road.txt": "The rent is 3,400 euros a month. The term is five years.",
    "lease_orchard_park.txt": "The rent is 1,950 euros a month. The term is two years.",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with Library(write(tmp_path_factory.mktemp("docs"), FILES)) as library:
        yield library


@pytest.mark.parametrize(
    ("question", "kind", "start"),
    [
        ("How long is parental leave?", "span", "20 weeks"),
        ("Is smoking allowed on the terrace?", "yes-no", "No. Smoking is not allowed"),
        ("Can visitors use the lift?", "yes-no", "Yes. Visitors may use the lift."),
        (
            "What should I pack for a field trip?",
            "list",
            "Pack these for a field trip:\n\n- a helmet\n- a torch\n- your badge",
        ),
        (
            "How do I restore a deleted file?",
            "passage",
            "To restore a deleted file, run this command:\n\n```\nvault restore NAME\n```",
        ),
        ("How much is the rent for Orchard Park?", "span", "1,950 euros"),
        (
            "What is leave.md about?",
            "passage",
            "Leave (leave.md)\nSections: Parental leave; Sabbaticals.",
        ),
    ],
)
def test_kind_of_answer(library, question, kind, start):
    answer = library.ask(question)
    assert (answer.kind, answer.text[: len(start)]) == (kind, start)
    for citation in answer.citations:
        assert FILES[citation.source][citation.start : citation.end] == citation.quote


@pytest.mark.parametrize(
    "question", ["How long is study leave?", "How much is the rent for Castle Street?"]
)
def test_near_miss_is_declined_and_says_why(library, question):
    answer = library.ask(question)
    assert answer.abstained
    assert "mention" in answer.warnings[0]


def test_question_that_stands_alone_is_not_bent_by_the_conversation(library):
    history = [("user", "How long is parental leave?"), ("assistant", "20 weeks")]
    answer = library.qa().invoke({"input": "When does the van leave?", "history": history})
    assert "six" in answer.text


def test_confidence_is_cautious_with_no_reranker(library):
    assert library.ask("How long is parental leave?").confident
    assert not library.ask("How long is parental leave?", rerank=False).confident


def test_summary_with_no_model_is_in_the_documents_words(library):
    assert (
        "Parental leave lasts 20 weeks" in ragkit("summarize", library.folder / "leave.md").stdout
    )


def test_status_lists_the_fields_for_filters(library):
    library.sync()
    assert as_json("status", library.folder)["fields"] == ["source", "format", "modified", "size"]


@pytest.mark.parametrize(
    ("question", "intent"),
    [
        ("By how many percent did ticket sales drop in 2021?", "percent-change"),
        ("What do the three fees add up to?", "sum"),
        ("Which depot has the fewest vans?", "smallest"),
        ("How can I reset the router?", "how-to"),
        ("Who signed the second lease?", "fact"),
        ("Must tenants insure the building?", "yes-no"),
    ],
)
def test_intent_of_a_question_that_is_no_example(question, intent):
    assert classify(question).best == intent
