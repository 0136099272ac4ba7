"""Tell which of two documents holds, where their names, dates or words show that.

A file's modification time is no such sign, since copying a file changes it.
"""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath

from ragkit.answering.evidence import MAIL_FORMATS, Evidence
from ragkit.answering.question import text_terms
from ragkit.indexes.analysis.literals import literal_terms
from ragkit.indexes.analysis.terms import file_name_words
from ragkit.loaders.tables.dates import MONTHS
from ragkit.retrievers.names import find_years, without_years

_OPENING_CHARACTERS = 500
_OLD = r"old(er)?|archived?|superseded|obsolete|deprecated|outdated|previous|former|original"
_OLD_PATH = re.compile(rf"\b({_OLD}|archives|backups?|bak|drafts?)\b")
_ASKS_FOR_OLD = re.compile(rf"\b({_OLD}|earlier|previously|originally|used to)\b", re.I)
_NEW_PATH = re.compile(r"\b(new|current|latest|final|revised|updated?|amend\w+|addendum)\b")
# Anything may be replaced, such as a laptop, so that word counts only if said of the text itself.
_IS_REPLACED = re.compile(
    r"\b(superseded by|no longer (valid|in force|applies))\b"
    r"|(^|[^\w\s] ?|\b(this|these|it) (\w+ ){0,4})replaced by\b",
    re.I | re.M,
)
_REPLACES = re.compile(r"\b(replaces|supersedes|amends|amendment|is amended|correction)\b", re.I)
_NUMBER = re.compile(
    r"(?:(?<![a-z])(?:v|ver|version|rev|revision|edition)[ ._-]?|(?<=[a-z][._-])(?=\d\d?\.\d))"
    r"(\d+(?:\.\d+)*)",
    re.I,
)
_DATED_LINE = re.compile(
    r"\b(effective|dated?|updated|revised|issued|published|adopted|valid from|as of)\b.{0,40}", re.I
)
_ISO_DATE = re.compile(r"(?<!\d)(\d{4})[-_.]?(0[1-9]|1[0-2])(?:[-_.]?([0-3]\d))?(?!\d)")
_MONTH_NAMES = "|".join([*MONTHS, *(month[:3] for month in MONTHS)])
_MONTH = re.compile(rf"\b(\d\d? )?({_MONTH_NAMES})\b( \d\d?\b)?", re.I)
_REPLY = re.compile(r"^((re|fwd?|aw): *)+", re.I)


@dataclass(frozen=True)
class Version:
    """What a document, or one mail of a mailbox, shows of its place among others like it.

    Attributes:
        series: The terms of its name that its other versions have too, or its mail's subject.
        number: Its version's number, part by part.
        day: Its year, month and day, as far as it gives them.
        mark: -1 if it is marked as old, 1 if as new or as replacing another, and else 0.
        mentions: The terms of the sentence by which it says that it replaces another.
    """

    series: frozenset[str]
    number: tuple[int, ...]
    day: tuple[int, ...]
    mark: int
    mentions: frozenset[str]


def prevails(first: Evidence, second: Evidence, question: str) -> bool | None:
    """Tell whether one piece of evidence holds over another, or None if nothing shows which.

    The version that the question names holds, and otherwise the one in force at its time.
    """
    if not are_apart(first, second):
        return None
    ours, theirs = _read_version(first), _read_version(second)
    refers = ours.mentions & theirs.series or theirs.mentions & ours.series
    if not (ours.series == theirs.series or refers):
        return None
    if _is_named(ours, question) != _is_named(theirs, question):
        return _is_named(ours, question)
    day, wants_old = _day_asked(question, first, second), bool(_ASKS_FOR_OLD.search(question))
    signs = (
        ((ours.day <= day,), (theirs.day <= day,)),  # One may not be in force yet.
        ((ours.mark >= 0,), (theirs.mark >= 0,)),
        (ours.number, theirs.number),
        (ours.day[: len(theirs.day)], theirs.day[: len(ours.day)]),
        ((ours.mark,), (theirs.mark,)),
    )
    return next(((a > b) != wants_old for a, b in signs if a and b and a != b), None)


def are_apart(first: Evidence, second: Evidence) -> bool:
    """Tell whether two spans are of different documents or mails, or one amends the other."""
    if first.hit.source != second.hit.source or _mail_start(first) != _mail_start(second):
        return True
    return not first.overlaps(second) and bool(_REPLACES.search(first.text)) != bool(
        _REPLACES.search(second.text)
    )


def is_mail(item: Evidence) -> bool:
    return _mail_start(item) is not None


def corrects(item: Evidence) -> bool:
    """Tell whether a span is of a mail or an amendment, which changes only what it speaks of."""
    return is_mail(item) or bool(_read_version(item).mentions)


def names_a_version(word: str) -> bool:
    """Tell whether a question's word, such as `current`, chooses a version and is no subject."""
    return bool(_ASKS_FOR_OLD.match(word) or _NEW_PATH.match(word.lower()))


def is_marked_old(item: Evidence) -> bool:
    """Tell whether a span is quoted in a reply, in a folder of old files, or in a replaced text."""
    if is_mail(item) and re.search("^>", item.text, re.M):
        return True
    folders = PurePosixPath(item.hit.source.lower()).parent.parts
    opening = item.document.text[:_OPENING_CHARACTERS] if item.document else ""
    return any(_OLD_PATH.fullmatch(it.strip("_")) for it in folders) or bool(
        _IS_REPLACED.search(opening)
    )


def _day_asked(question: str, *evidence: Evidence) -> tuple[int, ...]:
    """Return today, or the end of the question's year if the evidence does not speak of that."""
    years = find_years(question)
    stated = find_years(" ".join(f"{it.header} {it.text}" for it in evidence))
    if len(years) == 1 and years[0] not in stated:
        return years[0], 12, 31
    return date.today().timetuple()[:3]


def _read_version(item: Evidence) -> Version:
    path, start = PurePosixPath(item.hit.source), _mail_start(item)
    in_path = re.sub(r"[\W_]+", " ", file_name_words(str(path))).lower()
    text = item.document.text if item.document else ""
    opening = text[start or 0 :][:_OPENING_CHARACTERS]
    if start is None:
        undated = without_years(
            _ISO_DATE.sub(" ", _NUMBER.sub(" ", item.hit.source.removesuffix(path.suffix)))
        )
        words = " ".join(re.findall(r"[^\W_]+", file_name_words(f"{undated}.x"))).lower()
        series = text_terms(_MONTH.sub(" ", _NEW_PATH.sub(" ", _OLD_PATH.sub(" ", words))))
    else:
        series = text_terms(_REPLY.sub("", opening.lstrip("# ").partition("\n")[0]))
    number = _NUMBER.search(path.stem) or _NUMBER.search(opening)
    dated = _DATED_LINE.search(opening)
    replacing = [
        it
        for it in re.split(r"(?<=\.)\s|\n\n", f"{opening}\n\n{item.text}")
        if _REPLACES.search(it)
    ]
    is_old = _OLD_PATH.search(in_path) or _IS_REPLACED.search(opening)
    return Version(
        series=series,
        number=tuple(map(int, number[1].split("."))) if number else (),
        day=(dated and _read_day(dated[0])) or _read_day(str(path)),
        mark=-1 if is_old else int(bool(replacing or _NEW_PATH.search(in_path))),
        mentions=text_terms(" ".join(replacing)),
    )


def _mail_start(item: Evidence) -> int | None:
    """Return where the mail that a span is in begins, or None if it is in no mail."""
    if item.document is None or item.hit.metadata.get("format") not in MAIL_FORMATS:
        return None
    starts = (it.start for it in item.document.headings if it.level == 1)
    return max((start for start in starts if start <= item.start), default=0)


def _read_day(text: str) -> tuple[int, ...]:
    dates = [term for term in literal_terms(text) if "-" in term]
    if found := _ISO_DATE.search(dates[0] if len(dates) == 1 else text):
        return tuple(int(part) for part in found.groups() if part)
    return tuple(find_years(text)[:1])


def _is_named(version: Version, question: str) -> bool:
    numbers = [tuple(map(int, it.split("."))) for it in _NUMBER.findall(question)]
    return version.number in numbers or any(version.day[:1] == (it,) for it in find_years(question))
