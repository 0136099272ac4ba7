"""In HotpotQA's layout, the paragraphs of all the questions make one corpus."""

from typing import Any

from ragkit.core.documents import Document
from ragkit.evaluation.datasets.corpus import Corpus, titled_document
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.datasets.records import JsonRecord, json_excerpt, put_unique


def read_hotpotqa(file: JsonRecord, name: str) -> Dataset:
    documents, questions = dict[str, Document](), dict[str, Question]()
    for number, value in enumerate(file.value, 1):
        item = JsonRecord(value, f"{file.place}, question {number}")
        for paragraph in item.each("context", "paragraph"):
            title, sentences = _pair(paragraph, list, "its sentences")
            if not all(isinstance(sentence, str) for sentence in sentences):
                paragraph.refuse("each sentence must be a text.")
            documents.setdefault(title, titled_document(title, title, "".join(sentences)))
        facts = item.each("supporting_facts", "supporting fact")
        relevant = {_pair(fact, int, "a sentence's number")[0]: 1 for fact in facts}
        id = item.words("_id", str(number))
        question = Question(id, item.words("question"), relevant, (item.words("answer"),))
        put_unique(questions, id, question, item)

    absent = {title for q in questions.values() for title in q.relevant} - documents.keys()
    return Dataset(
        name=name,
        kind="hotpotqa",
        corpus=Corpus(lambda: list(documents.values())),
        questions=list(questions.values()),
        notes=[f"No context holds {len(absent):,} of the supporting paragraphs."] if absent else [],
    )


def _pair(record: JsonRecord, kind: type, second: str) -> tuple[str, Any]:
    pair = record.value
    if not (isinstance(pair, list) and list(map(type, pair)) == [str, kind] and pair[0].strip()):
        record.refuse(f"this must be a list of a title and {second}, not {json_excerpt(pair)}.")
    return pair[0], pair[1]
