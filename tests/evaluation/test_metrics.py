import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragkit.evaluation.answer_metrics import contains_answer, exact_match, f1
from ragkit.evaluation.metrics import ranking_metrics, sort_by_score
from ragkit.evaluation.significance import interval, p_value

TREC_NAMES = {
    "ndcg@10": "ndcg_cut_10",
    "recall@5": "recall_5",
    "recall@10": "recall_10",
    "recall@100": "recall_100",
    "mrr": "recip_rank",
    "map": "map",
    "success@1": "success_1",
    "success@5": "success_5",
    "success@10": "success_10",
}
IDS = st.sampled_from([*map(str, range(22)), "a", "B", "é", "文"])
SCORES = st.sampled_from([-1.0, 0.0, 0.5, 0.5 + 1e-12, 2.0]) | st.floats(-9, 9)


@settings(max_examples=200)
@given(
    st.dictionaries(IDS, SCORES, min_size=1, max_size=26),
    st.dictionaries(IDS, st.integers(0, 3), min_size=1, max_size=20),
)
def test_metrics_equal_those_of_trec_eval_with_ties_and_grades(scores, grades):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    measures = {"ndcg_cut.10", "recall.5,10,100", "recip_rank", "map", "success"}
    theirs = pytrec_eval.RelevanceEvaluator({"q": grades}, measures).evaluate({"q": scores})["q"]
    ours = ranking_metrics(sort_by_score(scores), grades)
    assert {m: ours[m] for m in TREC_NAMES} == pytest.approx(
        {m: theirs[name] for m, name in TREC_NAMES.items()}
    )


def test_all_at_k_needs_every_relevant_unit_and_a_negative_grade_gains_nothing():
    found = ranking_metrics(["a", "spam", "b"], {"a": 1, "b": 1, "spam": -1})
    assert (found["all@2"], found["all@5"]) == (0, 1)
    assert found["ndcg@10"] == pytest.approx(1.5 / (1 + 1 / np.log2(3)))


@pytest.mark.parametrize(
    ("given", "answers", "exact", "overlap"),
    [
        ("The  Eiffel Tower!", ["eiffel tower"], 1, 1),
        ("in Paris, France", ["Rome", "Paris"], 0, 0.5),
        ("1970–1980", ["19701980"], 0, 0),
        ("「北京大学」。", ["北京大学"], 1, 1),
        ("北京市", ["北京"], 0, 0.8),
        ("308。", ["308"], 1, 1),
        ("2008年", ["2009年"], 0, 0.5),
        ("the", ["a"], 1, 1),
    ],
)
def test_answers_are_compared_by_word_or_by_character(given, answers, exact, overlap):
    assert (exact_match(given, answers), f1(given, answers)) == (exact, pytest.approx(overlap))


def test_a_passage_holds_an_answer_across_a_line_break():
    assert contains_answer("It lasts 20\nWeeks.", ["a year", "20 weeks"])
    assert not contains_answer("It lasts 20 days.", ["20 weeks"])


def test_the_interval_is_near_the_normal_one_and_fixed_by_its_seed():
    values = np.random.default_rng(1).random(300).tolist()
    half = 1.96 * np.std(values) / np.sqrt(300)
    expected = (np.mean(values) - half, np.mean(values) + half)
    assert interval(values) == pytest.approx(expected, abs=0.002)
    assert interval(values) == interval(values) != interval(values, seed=1)


def test_the_paired_test_is_near_the_exact_one():
    differences = [0.3, 0.1, -0.2, 0.4, 0, 0.25, -0.05, 0.1]
    sums = [np.dot(signs, differences) for signs in itertools.product([-1, 1], repeat=8)]
    exact = np.mean(np.abs(sums) >= sum(differences) - 1e-9)
    assert p_value(differences) == pytest.approx(exact, abs=0.015)
    assert p_value([0, 0]) == 1
    assert 0 < p_value([0.1] * 40) < 0.001
