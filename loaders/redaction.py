"""Removal of the keys and passwords that stand within a document. The rest of it stays."""

import base64
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

from ragkit.core.cells import read_grid
from ragkit.core.documents import Document, Table

Span = tuple[int, int]

KEY_HEADER = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"

_GAP = "…"
_MAX_KEY_CHARACTERS = 20_000
# Each pattern begins with plain letters, which makes the search for it many times as fast.
_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?[-–—]*")
_FOOTER = re.compile(r"(?<![-–—])[-–—]+ ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY")
_KEY_LINE = r"[A-Za-z0-9+/]{40,}+=*"
_KEY_START = re.compile(rf".{{0,300}}?(?={_KEY_LINE})", re.S)
_KEY_LINES = re.compile(rf"{_KEY_LINE}(?:(?:\\[rn]|[^\w+/]){{1,20}}[A-Za-z0-9+/]{{20,}}+=*)*")
_BARE_BODY = re.compile(r"(?:\s*\n\s*[A-Za-z0-9+/=]++)+\s*")
_ENCODED_PEM = re.compile(r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{60,}=*")  # as Kubernetes stores it
_TOKENS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]++\s+)+)(?=Private-MAC)",
        r"AGE-SECRET-KEY-1([A-Z0-9]{58})",
        r"secret_access_key[\"' ]*[:=][\"' ]*([A-Za-z0-9+/]{40})",
        r"SECRET_ACCESS_KEY[\"' ]*[:=][\"' ]*([A-Za-z0-9+/]{40})",
        r"gh[pousr]_([A-Za-z0-9]{36,})",
        r"github_pat_(\w{60,})",
        r"glpat-([\w-]{20,})",
        r"sk(?<!\wsk)(?:-ant-|-proj-|_live_|-(?=[A-Za-z0-9]{48}))([\w-]{24,})",
        r"xox[abpr]-(\d[\w-]{20,})",
        r"AIza([\w-]{35})",
    )
]
_PLACEHOLDER = re.compile(r"example|your|x{6}|0{6}", re.I)

_PASSWORD_COLUMN = re.compile(r"(login )?password|pwd|passwort|mot de passe|contraseña")
_LOGIN_COLUMN = re.compile(r"(login )?user ?(name|id)?|login( name)?|e ?mail|benutzername")
_NO_PASSWORD = re.compile(rf"|{_GAP}|[-*•x]+|yes|no|none|n/a|true|false|required|optional", re.I)
_MAX_HEADER_CHARACTERS = 2000


def redact(document: Document) -> Document:
    """Return a document without its private keys, API keys and columns of passwords.

    One that has none is returned itself. Any other gains a warning.
    """
    keys = [part for span in _find_keys(document.text) for part in _within_cells(document, span)]
    passwords = [span for table in document.tables for span in password_cells(document, table)]
    metadata = _redact_value(document.metadata)
    has_key = bool(keys) or metadata != document.metadata
    if not (has_key or passwords):
        return document
    warnings = list(document.warnings)
    if has_key:
        warnings.append(f"{document.source} holds a private key or an API key, which is left out.")
    if passwords:
        warnings.append(f"{document.source} has a column of passwords, which is left out.")
    cuts = _Cuts([*keys, *passwords])
    headings = (replace(it, title=_redact_value(it.title)) for it in document.headings)
    return replace(
        document,
        text=cuts.apply(document.text),
        metadata=metadata,
        pages=list(map(cuts.move, document.pages)),
        headings=list(map(cuts.move, headings)),
        tables=list(map(cuts.move, document.tables)),
        warnings=warnings,
    )


def column_names(document: Document, table: Table) -> list[str]:
    """Return the cells of a table's first line, in lower case and with spaces between words."""
    start = document.text[table.start : min(table.end, table.start + _MAX_HEADER_CHARACTERS)]
    return list(map(_plain_name, start.partition("\n")[0].split("|")))


def password_cells(document: Document, table: Table) -> list[Span]:
    """Return the passwords of a table of logins. A column that only speaks of them has none."""
    names = column_names(document, table)
    if not (
        any(map(_PASSWORD_COLUMN.fullmatch, names)) and any(map(_LOGIN_COLUMN.fullmatch, names))
    ):
        return []
    header, *rows = read_grid(document.text, table.start, table.end)
    columns = [it.column for it in header if _PASSWORD_COLUMN.fullmatch(_plain_name(it.text))]
    cells = [row[n] for row in rows for n in columns if not _NO_PASSWORD.fullmatch(row[n].text)]
    is_prose = 2 * sum(" " in cell.text for cell in cells) > len(cells)
    return [] if is_prose else [(cell.start, cell.end) for cell in cells]


def _plain_name(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name.strip().lower()))


def _find_keys(text: str) -> Iterator[Span]:
    for header in _HEADER.finditer(text):
        if body := _find_key_body(text, header.end()):
            yield body
    for encoded in _ENCODED_PEM.finditer(text):
        if b"PRIVATE KEY" in base64.b64decode(encoded[0][:60]):
            yield encoded.span()
    for pattern in _TOKENS:
        yield from (it.span(1) for it in pattern.finditer(text) if not _PLACEHOLDER.search(it[1]))


def _find_key_body(text: str, start: int) -> Span | None:
    """Return the span of the key after a header, or None if the header is only spoken of."""
    limit = start + _MAX_KEY_CHARACTERS
    mark = _FOOTER.search(text, start, limit)
    end = mark.start() if mark else limit
    lead = _KEY_START.match(text, start, end)
    if mark and mark[1] == "END" and (lead or _BARE_BODY.fullmatch(text, start, end)):
        return start, end
    lines = lead and _KEY_LINES.match(text, lead.end(), end)
    return lines.span() if lines else None


def _within_cells(document: Document, span: Span) -> list[Span]:
    """Split a span that lies in a table, so that the table keeps its rows and columns."""
    if not document.table_at(span[0]):
        return [span]
    return [it.span() for it in re.compile(r"[^\s|]+(?: [^\s|]+)*").finditer(document.text, *span)]


def _redact_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _redact_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_redact_value, value))
    if isinstance(value, str) and (keys := list(_find_keys(value))):
        return _Cuts(keys).apply(value)
    return value


class _Cuts:
    """Spans of a text, each of which is replaced by an ellipsis."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans: list[Span] = []
        for start, end in sorted(spans):
            if self._spans and start < self._spans[-1][1]:
                start, earlier_end = self._spans.pop()
                end = max(end, earlier_end)
            self._spans.append((start, end))
        self._removed = [0, *accumulate(end - start - len(_GAP) for start, end in self._spans)]

    def apply(self, text: str) -> str:
        starts, ends = zip(*self._spans, strict=True) if self._spans else ((), ())
        return _GAP.join(text[a:b] for a, b in zip((0, *ends), (*starts, len(text)), strict=True))

    def move(self, part: Any) -> Any:
        """Return a page, heading or table with its offsets in the new text."""
        return replace(part, start=self._offset(part.start), end=self._offset(part.end))

    def _offset(self, old: int) -> int:
        done = bisect_right(self._spans, old, key=lambda span: span[1])
        if done < len(self._spans):
            old = min(old, self._spans[done][0])
        return old - self._removed[done]
