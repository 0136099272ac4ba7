import json
import sys

import pytest
import sets
from kit import HANDBOOK, ROOT, as_json, pdf, ragkit, write
from mocks import openai

from ragkit.cli.bench_systems import library_systems

QUESTIONS = ROOT / "examples" / "handbook-questions.jsonl"
MINE = """
class Mine:
    def index(self, corpus):
        self.ids = [document.id for document in corpus]

    def search(self, query, k):
        return {id: -rank for rank, id in enumerate(self.ids)}
"""


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "bench", "--index", tmp_path / "indexes"


@pytest.fixture
def model(serve):
    """The flags for a served model that replies by a function of the whole prompt."""

    def start(reply):
        def respond(seen):
            if seen.path == openai.PATH:
                return openai.text(reply(json.dumps(seen.body["messages"]))) + openai.end()
            return None

        return "--model", "openai:m", "--base-url", f"{serve(respond).url}/v1"

    return start


def test_the_four_systems_are_compared_in_a_table_that_fits_80_columns(bench):
    lines = ragkit(*bench, HANDBOOK, "--questions", QUESTIONS).stdout.splitlines()
    assert lines[0].startswith("handbook: 9 model-labelled questions")
    assert lines[2].split()[:2] == ["Search", "success@5"]
    assert [line.split()[0] for line in lines[4:8]] == ["keyword", "dense", "hybrid", "reranked"]
    assert float(lines[7].split()[1]) > 0.8
    assert max(map(len, lines)) <= 80


def test_chunk_sizes_a_system_of_ones_own_and_a_run_stand_side_by_side(
    bench, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write(tmp_path, {"bench_mine.py": MINE, "theirs.trec": "q2 Q0 ships 1 1 x"})
    own = "--retriever", "bench_mine:Mine", "--run", "theirs.trec"
    files = "--write-runs", "runs", "--html", "report.html"
    sizes = "--systems", "keyword", "--chunk-size", "64,whole"
    systems = as_json(*bench, sets.beir(tmp_path / "set"), *sizes, *own, *files)["systems"]
    assert {name: figures["ndcg@10"] for name, figures in systems.items()} == {
        "keyword/64": 1,
        "keyword/whole": 1,
        "bench_mine:Mine": 0.75,
        "theirs": 0.5,
    }
    assert len(list((tmp_path / "runs").iterdir())) == 5
    assert "Worst questions" in (tmp_path / "report.html").read_text("utf-8")


def test_split_and_sample_choose_the_questions_and_indexes_go_to_the_cache(tmp_path, monkeypatch):
    folder = sets.beir(tmp_path / "set")
    monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path / "cache"))
    for choice in (["--split", "train"], ["--sample", "1"]):
        assert (
            as_json("bench", folder, "--systems", "keyword", *choice)["dataset"]["questions"] == 1
        )
    assert len(list((tmp_path / "cache" / "bench").glob("*/"))) == 1


def test_questions_too_long_for_the_models_are_scored_and_counted(bench, tmp_path, caplog):
    long = {"question": "What floats? " * 100, "answer": "a ship"}
    folder = sets.paged(tmp_path / "set", long, long)
    report = as_json(*bench, folder, "--systems", "reranked", "--answers")
    figures, notes = report["systems"]["reranked"], " ".join(report["notes"])
    assert (figures["answer@4"], figures["wrong_declines"]) == (1, 0.5)
    assert "could not judge 2 questions" in notes
    assert "and so declined: 2 questions" in notes
    assert caplog.text.count("not reranked") == 1


def test_password_and_limits_hold_for_the_library_and_for_a_run(bench, tmp_path):
    asked = "question,source,page\nWhat is the fee?,a.pdf,1"
    files = {"a.pdf": pdf("Fee is 10.", encrypt="open sesame"), "questions.csv": asked}
    write(tmp_path, {"theirs.trec": "1 Q0 a.pdf#page=1 1 1 x"})
    command = *bench, write(tmp_path / "set", files), "--systems", "keyword"
    assert "needs a password" in ragkit(*command).stdout
    report = as_json(*command, "--run", "theirs.trec", "--password", "open sesame")
    assert [figures["success@1"] for figures in report["systems"].values()] == [1, 1]
    assert "sesame" not in str(report)
    assert "past the limit" in ragkit(*command, "--limit", "question_characters=5", code=1).stderr


@pytest.mark.parametrize("flag", ["--html", "--write-runs", "--index"])
def test_nothing_is_written_where_the_next_run_would_search_it(bench, tmp_path, flag):
    folder = write(tmp_path / "set", {"a.txt": "Bees.", "questions.csv": "question,answer\nQ?,a"})
    command = *bench, folder, "--systems", "keyword", flag
    assert "Name a place outside" in ragkit(*command, "set/out", code=2).stderr
    assert not (folder / "out").exists()
    ragkit(*command, "set/.out")


def test_each_system_is_tried_with_the_models_that_bear_on_it():
    names = ["keyword", "dense", "reranked"]
    systems = library_systems(names, ["default", "org/e5"], ["128"], ["a/ce", "b/ce"], None)
    assert {name: (each.embedder, each.reranker) for name, each in systems.items()} == {
        "keyword": (None, None),
        "dense/default": (None, None),
        "dense/e5": ("org/e5", None),
        "reranked/default/a/ce": (None, "a/ce"),
        "reranked/default/b/ce": (None, "b/ce"),
        "reranked/e5/a/ce": ("org/e5", "a/ce"),
        "reranked/e5/b/ce": ("org/e5", "b/ce"),
    }


def test_a_model_with_no_other_job_rewrites_the_queries(bench, model, tmp_path):
    prompts = []
    flags = model(lambda prompt: prompts.append(prompt) or "insects")
    systems = as_json(*bench, sets.beir(tmp_path / "set"), "--split", "train", *flags)["systems"]
    assert list(systems)[3:] == ["reranked", "queries", "hypothetical", "two-hop"]
    assert len({prompt for prompt in prompts if prompt.endswith('wasps"}]')}) == 3


def test_a_model_answers_and_a_judge_scores_it(bench, model, tmp_path):
    flags = model(lambda prompt: "Verdict: yes" if "Verdict" in prompt else '"A hive" [1]')
    judged = "--systems", "keyword", "--answers", "--judge", "openai:j"
    figures = as_json(*bench, sets.paged(tmp_path / "set"), *judged, *flags)["systems"]["keyword"]
    expected = {"em": 0.5, "true_citations": 0.5, "correctness": 1, "faithfulness": 1}
    assert {name: figures[name] for name in expected} == expected


def test_a_model_writes_questions_into_a_file_that_is_never_overwritten(bench, model, tmp_path):
    text = "The building is open from 7:00 on weekdays. " + "Visitors sign in at the desk. " * 8
    folder = write(tmp_path / "docs", {"office.txt": text})
    assert "--write-questions 50" in ragkit(*bench, folder, code=1).stderr
    question = "When does the building open on weekdays?"
    flags = model(lambda prompt: "7:00" if question in prompt else question)
    command = *bench, folder, "--systems", "keyword", "--write-questions", 1, *flags
    assert as_json(*command, "--write-runs", "runs")["dataset"]["labelled_by"] == ["model:openai:m"]
    assert json.loads((tmp_path / "docs-questions.jsonl").read_text())["question"] == question
    assert (tmp_path / "runs" / "qrels-model-labelled.txt").exists()
    assert "may hold your edits" in ragkit(*command, code=1).stderr


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--systems bm25", 2, "'bm25' is not one of keyword, dense"),
        ("--systems none", 2, "nothing to measure"),
        ("--systems two-hop", 2, "needs a language model"),
        ("--write-questions 5", 2, "needs a language model"),
        ("--chunk-size 0", 2, "not a number of tokens"),
        ("--reader x", 2, "goes with --answers"),
        ("--retriever mine", 2, "takes module:object"),
        ("--retriever no_such_module:x", 1, "cannot be imported"),
        ("--retriever json:nothing", 1, "has no nothing"),
        ("--run missing.trec", 1, "missing.trec cannot be read"),
    ],
)
def test_flags_that_make_no_sense_are_refused_before_any_work(
    bench, tmp_path, monkeypatch, flags, code, message
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert message in ragkit(*bench, sets.beir(tmp_path / "set"), *flags.split(), code=code).stderr
    assert not (tmp_path / "indexes").exists()
