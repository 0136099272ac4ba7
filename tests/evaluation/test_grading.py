import json

import pytest
from kit import write

from ragkit import Answer, Citation
from ragkit.evaluation import LibrarySystem, Question, evaluate, load_dataset
from ragkit.evaluation.datasets.dataset import Place
from ragkit.evaluation.grading import is_right


@pytest.mark.parametrize(
    ("labels", "said", "right"),
    [
        ({"answers": ["1250"]}, "$1,250.00 in 2024", True),
        ({"answers": ["1250"]}, "900, or else 1,250", False),
        ({"answers": ["-40"]}, "40%", False),
        ({"answers": ["-40"]}, "(78 - 130) / 130 = -40%", True),
        ({"answers": ["No"], "kind": "yes-no"}, "No. It is not.", True),
        ({"answers": ["No"], "kind": "yes-no"}, "It is not, no.", False),
        ({"answers": ["a"], "must": [["torch", "lamp"], ["badge"]]}, "A lamp and a badge", True),
        ({"answers": ["a"], "parts": ["torch", "badge"]}, "Only a torch is needed here", False),
    ],
)
def test_rule_suits_the_kind(labels, said, right):
    assert is_right(Question("1", "What is the change?", **labels), Answer(text=said)) is right


@pytest.mark.parametrize(("start", "right"), [(15, True), (20, False)])
def test_clause_is_graded_by_offsets(start, right):
    question = Question(
        "1", "Q?", answers=["x"], kind="clause", evidence=[Place("a", span=(10, 20))]
    )
    place = {"source": "a", "page": None, "location": "", "start": start, "end": 30}
    citation = Citation(**place, quote="", status="quoted", content_hash="")
    assert is_right(question, Answer(text="", citations=[citation])) is right


def test_benchmark_follows_scope_and_history_and_reports_by_kind(tmp_path):
    rows = [
        {"question": "How much is the rent?", "answers": ["900"], "kind": "span", "scope": "a.txt"},
        {
            "question": "How much is the rent?",
            "answers": ["1,250"],
            "kind": "span",
            "scope": "b.txt",
        },
        {
            "question": "How long is it?",
            "answers": ["20 weeks"],
            "kind": "follow-up",
            "history": [{"speaker": "user", "text": "Is there parental leave?"}],
        },
    ]
    files = {
        "a.txt": "The rent is 900 euros.",
        "b.txt": "The rent is 1,250 euros.",
        "c.txt": "Parental leave lasts 20 weeks.",
        "questions.jsonl": "\n".join(map(json.dumps, rows)),
    }
    dataset = load_dataset(write(tmp_path / "set", files))
    system = LibrarySystem(indexes=tmp_path / "indexes")
    scores = evaluate(dataset, {"it": system}, answers=True).systems["it"]
    assert (scores["right:span"], scores["right:follow-up"], scores["right_when_confident"]) == (
        1,
        1,
        1,
    )
