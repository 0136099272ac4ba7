"""This package measures search and answers, and has a model judge answers or write questions."""

from ragkit.evaluation.benchmark import evaluate
from ragkit.evaluation.datasets.corpus import Corpus, CorpusDocument
from ragkit.evaluation.datasets.dataset import Dataset, Question
from ragkit.evaluation.datasets.loading import load_dataset
from ragkit.evaluation.examples import ChainReport, Example, ExampleResult, evaluate_chain
from ragkit.evaluation.judge import Judge
from ragkit.evaluation.question_writing import write_questions
from ragkit.evaluation.report.report import Comparison, Report
from ragkit.evaluation.systems.library import LibrarySystem
from ragkit.evaluation.systems.system import Passage, System
from ragkit.evaluation.verdicts import Preference, Verdict

__all__ = [
    "ChainReport",
    "Comparison",
    "Corpus",
    "CorpusDocument",
    "Dataset",
    "Example",
    "ExampleResult",
    "Judge",
    "LibrarySystem",
    "Passage",
    "Preference",
    "Question",
    "Report",
    "System",
    "Verdict",
    "evaluate",
    "evaluate_chain",
    "load_dataset",
    "write_questions",
]
