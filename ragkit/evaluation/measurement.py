"""A measurement holds all that was recorded of one system."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ragkit.evaluation.systems.index_cache import IndexCost
from ragkit.evaluation.systems.results import Ranking


@dataclass
class Measurement:
    """In this record, `values` has each metric by question, and `answers` None for a decline."""

    cost: IndexCost = field(default_factory=IndexCost)
    values: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    rankings: dict[str, Ranking] = field(default_factory=dict)
    answers: dict[str, str | None] = field(default_factory=dict)
    search_seconds: list[float] = field(default_factory=list)
    answer_seconds: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, question: str, metrics: Mapping[str, float]) -> None:
        for metric, value in metrics.items():
            self.values[metric][question] = float(value)
