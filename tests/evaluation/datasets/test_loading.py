import json
import shutil

import pytest
import sets
from kit import write
from mocks.server import Response

from ragkit import ConfigError, LoadError
from ragkit.evaluation import CorpusDocument, load_dataset


def judged(dataset):
    return {question.id: question.relevant for question in dataset.questions}


def zipped(tmp_path):
    sets.beir(tmp_path / "packed" / "tiny")
    shutil.make_archive(tmp_path / "tiny", "zip", tmp_path / "packed")
    return tmp_path / "tiny.zip"


def test_a_beir_set_has_the_queries_of_its_split_with_their_grades(tmp_path):
    for path in (sets.beir(tmp_path / "tiny"), zipped(tmp_path)):
        dataset = load_dataset(path)
        assert (dataset.name, dataset.split, len(dataset.corpus)) == ("tiny", "test", 4)
        assert judged(dataset) == {"q1": {"bees": 2, "wasps": 1}, "q2": {"ships": 1}}
        assert next(iter(dataset.corpus)) == CorpusDocument(
            "bees", "Apiary", "Bees make honey from nectar."
        )
        assert judged(load_dataset(path, split="train")) == {"q3": {"wasps": 1}}
        with pytest.raises(ConfigError, match=r"no split 'dev'\. Choose one of test, train"):
            load_dataset(path, split="dev")


def test_a_beir_name_is_downloaded_once_and_a_failed_download_is_not_kept(
    tmp_path, serve, monkeypatch
):
    data = zipped(tmp_path).read_bytes()
    replies = [None, b"<html>", Response([data[:99]], framing="abort"), data]
    server = serve(lambda seen: replies.pop(0))
    monkeypatch.setenv("RAGKIT_BEIR_URL", server.url)
    monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for cause in ("HTTP 404", "not a zip file", "cannot be fetched"):
        with pytest.raises(LoadError, match=cause):
            load_dataset("nfcorpus")
    assert judged(load_dataset("nfcorpus")) == judged(load_dataset("nfcorpus")) != {}
    with pytest.raises(LoadError, match="does not exist, nor is it one of BEIR's sets: arguana"):
        load_dataset("nfcorpse")
    assert [seen.path for seen in server.seen] == ["/nfcorpus.zip"] * 4


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("corpus.jsonl", '{"_id": "a", "text": ""}\n\n{"_id"', "line 3: this is not JSON"),
        ("corpus.jsonl", '{"_id": "a"}', 'line 1: "text" is missing'),
        ("corpus.jsonl", '{"_id": 1, "text": ""}\n' * 2, 'line 2: the id "1" is used twice'),
        ("corpus.jsonl", b'\n{"_id": "\xe9"}', "line 2: this is not UTF-8"),
        ("queries.jsonl", "[]", "line 1: this must be an object"),
        ("qrels/test.tsv", "q1 bees 1", "line 1: this must be a query's id"),
        ("qrels/test.tsv", "q1\tbees\thigh", "line 1: the grade must be a whole number"),
        ("qrels/test.tsv", "q1\tbees\t1\nq9\tbees\t1", 'line 2: .* for the query "q9"'),
        ("qrels/test.tsv", "q1\tnothing\t1", "names is in"),
    ],
)
def test_a_malformed_beir_set_is_refused_with_file_line_and_cause(tmp_path, file, content, message):
    with pytest.raises(LoadError, match=f"{file},? {message}"):
        load_dataset(sets.beir(tmp_path, {file: content}))


def test_squad_articles_are_documents_and_their_paragraphs_are_judged(tmp_path):
    more = [
        {"id": "year", "question": "When?", "answers": [{"text": 1990.0}]},
        {"id": "blank", "question": "", "answers": [{"text": "keel"}]},
        {"id": "none", "question": "Why?", "answers": [], "is_impossible": True},
    ]
    dataset = load_dataset(sets.squad(tmp_path / "tiny.json", *more))
    assert dataset.corpus.documents[0].text == "\n\n".join(sets.ARTICLES["Bees"])
    assert [unit.text for unit in dataset.corpus][1] == "A hive has one queen."
    assert judged(dataset)["one"] == {"Bees.txt#paragraph=2": 1}
    *_, year, none = dataset.questions
    assert year.answers == ("1990",)
    assert (none.unanswerable, none.paragraph) == (True, "The keel keeps a ship upright.")
    assert dataset.notes == ["Left out for having no text: 1 question."]
    with pytest.raises(LoadError, match='article 2, paragraph 2, question 2: "answers" is missing'):
        load_dataset(sets.squad(tmp_path / "bad.json", {"question": "Why?"}))
    with pytest.raises(ConfigError, match="Only a BEIR set has splits"):
        load_dataset(tmp_path / "tiny.json", split="train")


def test_hotpotqa_paragraphs_are_pooled_into_one_corpus(tmp_path):
    def row(*titles):
        context = [[title, [f"{title} is.", " So."]] for title in titles]
        facts = [[titles[0], 0], [titles[0], 1], [titles[1], 0]]
        return {"question": "Q?", "answer": "yes", "context": context, "supporting_facts": facts}

    (tmp_path / "dev.json").write_text(json.dumps([row("A", "B", "C"), row("C", "D")]))
    dataset = load_dataset(tmp_path / "dev.json")
    assert [(each.id, each.text) for each in dataset.corpus] == [
        (t, f"{t} is. So.") for t in "ABCD"
    ]
    assert judged(dataset) == {"1": {"A": 1, "B": 1}, "2": {"C": 1, "D": 1}}


def test_evidence_may_be_relative_to_a_folder_beside_the_questions(tmp_path):
    for path in (sets.paged(tmp_path), tmp_path / "questions.jsonl"):
        dataset = load_dataset(path)
        assert dataset.corpus.folder == tmp_path / "my pdfs"
        assert judged(dataset) == {"1": {"bees.pdf#page=2": 1}, "2": {"ships.pdf#page=1": 1}}
    assert dataset.corpus["bees.pdf#page=2"].text.strip() == "A hive has one queen."


def test_rows_of_a_csv_file_with_one_question_are_joined(tmp_path):
    table = (
        "\ufeffQuestion,answer,source,page\r\n"
        '"Who, and why?",007,bees.pdf,1\r\n"Who, and why?",[1],ships.pdf,\r\nOff topic?,,,\r\n'
    )
    write(sets.paged(tmp_path), {"mine.csv": table})
    first, second = load_dataset(tmp_path, questions=tmp_path / "mine.csv").questions
    assert (first.answers, first.relevant) == (
        ("007", "[1]"),
        {"bees.pdf#page=1": 1, "ships.pdf": 1},
    )
    assert second.unanswerable


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.jsonl", '{"question": "Q?"}', 'line 1: a question needs "answers" or "evidence"'),
        ("q.jsonl", '{"question": " ", "answers": []}', 'line 1, "question": .* not blank'),
        ("q.jsonl", '{"question": "Q?", "answers": "a"}', 'line 1: "answers" must be a list'),
        ("q.jsonl", '[\n{"question": "Q?"}]', "line 1: .* one whole object"),
        ("q.jsonl", "", "holds no questions"),
        ("q.csv", "question,source,page\nQ?,a.txt,0", "line 2: .* counts from 1"),
        ("q.csv", "question,source\nQ?,a.txt\nQ?,b.txt", "line 3: .* no file b.txt"),
        ("q.csv", "question,source\nQ?,a.txt\nR?,", "line 3: a question needs"),
        ("q.csv", "question,source,page\nQ?,a.txt,1", "line 2: a.txt has no pages"),
        ("q.csv", "question,source,page\nQ?,,1", 'line 2: "source" is missing'),
        ("q.csv", "question,source\nQ?,../a.txt", "line 2: .* relative to the folder"),
        ("q.csv", "question,answers\nQ?,['a']", "line 2: a list of answers must be JSON"),
        ("q.csv", "query,answer\nQ?,a", "line 1: the header must name the columns"),
        ("q.csv", "question,answer\nQ, R?,a", "line 2: there are more cells than columns"),
    ],
)
def test_a_malformed_file_of_questions_is_refused(tmp_path, name, content, message):
    with pytest.raises(LoadError, match=f"{name},? {message}"):
        load_dataset(write(tmp_path, {"a.txt": "Text.", name: content}) / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.jsonl", '{"question": "Q?", "answer": "a", "source": "./bees.pdf", "page": 2.0}'),
        ("q.csv", 'question,answers,source,page\nQ?,"[""a""]",.//bees.pdf,2.0'),
    ],
)
def test_evidence_is_read_as_a_table_of_pandas_has_it(tmp_path, name, content):
    (question,) = load_dataset(write(sets.paged(tmp_path), {name: content}) / name).questions
    assert (question.answers, question.relevant) == (("a",), {"bees.pdf#page=2": 1})


def test_a_whole_file_as_evidence_takes_in_its_pages(tmp_path):
    row = {"question": "Q?", "evidence": [sets.evidence("bees", 1), sets.evidence("bees")]}
    assert judged(load_dataset(sets.paged(tmp_path, row)))["3"] == {"bees.pdf": 1}


def test_sources_that_two_folders_hold_are_refused(tmp_path):
    files = {"new/a.txt": "A.", "old/a.txt": "B.", "questions.csv": "question,source\nQ?,a.txt"}
    with pytest.raises(LoadError, match=r"line 2: a\.txt is in both .*new and .*old"):
        load_dataset(write(tmp_path, files))


def test_a_beir_set_that_lacks_its_corpus_is_told_so(tmp_path):
    (sets.beir(tmp_path) / "corpus.jsonl").unlink()
    with pytest.raises(LoadError, match=r"corpus\.jsonl cannot be read"):
        load_dataset(tmp_path)


def test_a_sample_is_fixed_by_its_seed_and_says_that_it_is_one(tmp_path):
    dataset = load_dataset(sets.squad(tmp_path / "tiny.json"))
    samples = [list(judged(dataset.sample(2, seed))) for seed in (0, 0, 1)]
    assert samples[0] == samples[1] != samples[2]
    assert dataset.sample(2).notes == ("A sample of 2 of the 4 questions, with seed 0.",)
    assert dataset.sample(99) is dataset


@pytest.mark.parametrize(
    ("path", "questions", "unit"),
    [
        ("scifact", 300, "document"),
        ("squad/squad-2.0.json", 2618, "paragraph"),
        ("cmrc2018/trial.json", 1000, "paragraph"),
        ("hotpotqa/dev-100.json", 100, "document"),
        ("financebench", 68, "page"),
    ],
)
def test_public_sets_load(public_data, path, questions, unit):
    if not (public_data / path).exists():
        pytest.skip(f"the public data has no {path}")
    dataset = load_dataset(public_data / path)
    assert (len(dataset.questions), dataset.corpus.unit) == (questions, unit)


@pytest.mark.parametrize(
    "table", ["question;answer\nQ, R?;a", "My questions\n\nQuestion\tAnswer\nQ, R?\ta"]
)
def test_csv_may_have_any_separator_and_a_title(tmp_path, table):
    write(tmp_path, {"a.txt": "a", "questions.csv": table})
    (question,) = load_dataset(tmp_path).questions
    assert (question.text, list(question.answers)) == ("Q, R?", ["a"])
