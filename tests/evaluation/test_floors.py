"""Quick floors on public data, a little under what the defaults score."""

import json
import runpy

import pytest
from kit import ROOT, write

from ragkit import Library
from ragkit.evaluation import LibrarySystem, evaluate, load_dataset
from ragkit.evaluation.grading import is_right


def test_plain_bm25_scores_as_published_on_scifact_and_ours_no_worse(public_data, tmp_path):
    plain = runpy.run_path(ROOT / "benchmarks" / "plain_bm25.py")["PlainBM25"]()
    ours = LibrarySystem("keyword", rerank=False, splitter="whole", indexes=tmp_path)
    scores = evaluate(load_dataset(public_data / "scifact"), {"plain": plain, "ours": ours}).systems
    assert scores["plain"]["ndcg@10"] == pytest.approx(0.679, abs=0.01)
    assert scores["ours"]["ndcg@10"] >= scores["plain"]["ndcg@10"]


@pytest.mark.parametrize("language", ["ar", "ru", "th", "zh"])
def test_keywords_find_the_answer_in_other_languages(public_data, tmp_path, language):
    dataset = load_dataset(public_data / "xquad" / f"xquad.{language}.json").sample(150)
    report = evaluate(dataset, {"it": LibrarySystem("keyword", rerank=False, indexes=tmp_path)})
    assert report.systems["it"]["answer@4"] >= 0.92


def test_defaults_find_answer_and_decline_on_squad(public_data, tmp_path):
    articles = json.loads((public_data / "squad" / "squad-1.1.json").read_bytes())["data"][:4]
    shortened = [article | {"paragraphs": article["paragraphs"][:20]} for article in articles]
    (tmp_path / "squad.json").write_text(json.dumps({"data": shortened}))
    dataset = load_dataset(tmp_path / "squad.json").sample(24)
    scores = evaluate(dataset, {"it": LibrarySystem(indexes=tmp_path)}, answers=True).systems["it"]
    assert scores["answer@4"] >= 0.9
    assert scores["f1"] >= 0.7
    assert scores["off_topic_declines"] >= 0.85
    assert scores["true_citations"] == 1


@pytest.mark.parametrize(
    ("name", "floor"),
    [("legal", 0.5), ("aws", 0.5), ("mtrag", 0.6), ("emanual", 0.6), ("clapnq", 0.5)],
)
def test_answers_on_a_sample_of_each_set(public_data, tmp_path, name, floor):
    """The folder has only the sample's documents, since indexing is most of the time."""
    docs, folder = public_data / name / "docs", tmp_path / "docs"
    questions = load_dataset(docs, questions=docs.parent / "questions.jsonl").sample(10).questions
    sources = {place.source for question in questions for place in question.evidence}
    with Library(write(folder, {it: (docs / it).read_bytes() for it in sources})) as library:
        library.sync()
        turns = ({"input": it.text, "history": it.history} for it in questions)
        answers = [library.qa().invoke(turn) for turn in turns]
    grades = [(is_right(*pair), pair[1].confident) for pair in zip(questions, answers, strict=True)]
    assert sum(right for right, _ in grades) >= floor * len(grades)
    assert sum(confident and not right for right, confident in grades) <= 1
