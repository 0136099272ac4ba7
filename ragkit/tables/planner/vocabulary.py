"""The planner's words, and how the words of a question and of a table are compared."""

import functools
import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from ragkit.core.text import without_accents
from ragkit.indexes.analysis.terms import terms

_NOT_A_WORD = re.compile(r"(?:[^\w\n]|_)+")
_WORD_WITHIN_A_NAME = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)"
)


@dataclass(frozen=True)
class Adjective:
    """A phrase such as `heaviest`: its operation, and words of the headings that it may mean."""

    operation: str
    columns: Sequence[str]


class Vocabulary:
    """The words of one language, from its file."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.numbers, self.time = data["numbers"], data["time"]
        self.roles: dict[str, list[str]] = defaultdict(list)
        for role, listed in (data["operations"] | data["fillers"]).items():
            for phrase in phrases(listed):
                self.roles[phrase].append(role)
        self.adjectives: dict[str, list[Adjective]] = defaultdict(list)
        for entry in data["adjectives"]:
            for operation in entry.keys() - {"columns"}:
                for phrase in phrases(entry[operation]):
                    self.adjectives[phrase].append(Adjective(operation, phrases(entry["columns"])))
        self.headings = {
            kind: frozenset(map(stem, phrases(listed))) for kind, listed in data["headings"].items()
        }
        self.ordinals = phrases(self.numbers["ordinals"])
        self.cardinals = {it: n for n, it in enumerate(phrases(self.numbers["cardinals"]))}
        self.cardinals |= self.numbers["others"]
        self.time_units = {
            it: unit for unit, names in self.time["units"].items() for it in phrases(names)
        }
        self.links = frozenset(phrases(data["headings"]["links"]))
        self.comparatives = frozenset(phrases(self.numbers["comparatives"]))
        self.identifiers = {
            it for kind in ("identifier", "numbered") for it in phrases(data["headings"][kind])
        }
        synonyms = data["synonyms"]
        self.same, self.labels, self._near = (
            _index(synonyms[it]) for it in ("same", "labels", "near")
        )
        self.codes = {heading: _index(groups) for heading, groups in synonyms["codes"].items()}

    def near_to(self, word: str) -> set[str]:
        """Return the stems that may stand for a stem, in each of their spellings."""
        near = (it for own in self.same.get(word, {word}) for it in self._near.get(own, ()))
        return {spelling for each in near for spelling in self.same.get(each, {each})}

    def has_role(self, phrase: str, *roles: str) -> bool:
        return any(role in roles for role in self.roles.get(phrase, ()))


@functools.cache
def english() -> Vocabulary:
    text = files("ragkit.tables.planner").joinpath("english.toml").read_text(encoding="utf-8")
    return Vocabulary(tomllib.loads(text))


def phrases(listed: str) -> list[str]:
    """Split a list of the vocabulary. Two commas stand for the comma itself."""
    return [","] if listed == ",," else [" ".join(it.split()) for it in listed.split(",")]


def normalize(text: str) -> str:
    """Return only a text's words, in lower case and without accents. Its lines stay lines."""
    text = without_accents(text)
    return (
        _NOT_A_WORD.sub(" ", text.casefold()).replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    )


def is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is"))


def is_participle(word: str) -> bool:
    return word.endswith("ed") and not word.endswith("eed")


def name_words(name: str) -> list[str]:
    """Return the words of a column's or a file's name, which may be joined as in `unitPrice`."""
    return normalize(_WORD_WITHIN_A_NAME.sub(" ", name.replace("%", " percent "))).split()


@functools.lru_cache(100_000)
def stem(phrase: str) -> str:
    return " ".join(
        terms(word)[0] if word.isalpha() and terms(word) else word for word in phrase.split()
    )


def _index(groups: Sequence[str]) -> dict[str, set[str]]:
    """Return the stems that each stem shares a group with."""
    index: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        stems = set(map(stem, phrases(group)))
        for each in stems:
            index[each] |= stems
    return dict(index)
