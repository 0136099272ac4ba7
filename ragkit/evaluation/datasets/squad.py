"""In SQuAD's layout, each article becomes a document, as if it were a text file."""

from ragkit.core.documents import Document, Page
from ragkit.core.text import pluralize
from ragkit.evaluation.datasets.corpus import Corpus, part_id
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.datasets.records import JsonRecord, put_unique


def read_squad(file: JsonRecord, name: str) -> Dataset:
    documents, questions = dict[str, Document](), dict[str, Question]()
    blank = 0
    for number, article in enumerate(file.each("data", "article"), 1):
        title = article.get("title", str, "").strip() or str(number)
        source = f"{title} ({number}).txt" if f"{title}.txt" in documents else f"{title}.txt"
        text, spans = "", list[Page]()
        for place, paragraph in enumerate(article.each("paragraphs", "paragraph"), 1):
            context = paragraph.get("context", str)
            text += f"\n\n{context}" if spans else context
            spans.append(Page(place, len(text) - len(context), len(text)))
            unit = part_id(source, "paragraph", place)
            for item in paragraph.each("qas", "question"):
                if not item.get("question", str).strip():
                    blank += 1
                    continue
                question = _question(item, str(len(questions) + 1), unit, context)
                put_unique(questions, question.id, question, item)
        documents[source] = Document(text, source, pages=spans)
    corpus = Corpus(lambda: list(documents.values()), "paragraph")
    notes = [f"Left out for having no text: {pluralize(blank, 'question')}."] if blank else []
    return Dataset(
        name=name, kind="squad", corpus=corpus, questions=list(questions.values()), notes=notes
    )


def _question(item: JsonRecord, number: str, unit: str, context: str) -> Question:
    id, text = item.words("id", number), item.words("question")
    given = [] if item.get("is_impossible", bool, False) else item.each("answers", "answer")
    answers = [answer.words("text") for answer in given]  # offsets are too often wrong to be used
    if not answers:
        return Question(id, text, unanswerable=True, paragraph=context)
    return Question(id, text, {unit: 1}, tuple(dict.fromkeys(answers)))
