"""This module finds what calamine omits of XLSX: number formats, errors and unsaved results."""

import functools
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal, localcontext

from ragkit.core.text import pluralize
from ragkit.loaders import limits
from ragkit.loaders.archives import Archive

# A pattern, because building the tree of a large sheet takes many times as long as calamine does.
_CELL = re.compile(
    rb"<(?:\w+:)?c(?=[^<>]*?\sr=[\"']([A-Z]{1,3})(\d{1,9})[\"'])([^<>]*+)(?<!/)>\s*+"
    rb"(<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<]*+</[^<>]*+>))?\s*+(?:<(?:\w+:)?v>([^<]*+))?"
)
_ATTRIBUTE = re.compile(rb"\s([st])=[\"'](\w+)")
_NUMBER = re.compile(rb"-?\d{1,30}(\.\d{1,30})?([eE][-+]?\d\d?)?")
_PERCENT = re.compile(r"[#,]*0(?:\.(0{1,15}))?\s?%")
_PADDED = re.compile(r"0[0 -]*0")
_DECORATION = re.compile(r'\[[^\[\]]*\]|_.|(?<!%)"(?![^"]*%)|\\(?!%)')  # a quoted % scales nothing
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_BYTES_PER_CELL = 32  # calamine lays out the whole rectangle, however empty


@dataclass(frozen=True)
class Extras:
    """This adds to a sheet. `shown` has the text of some cells, by row and column from 0."""

    shown: dict[tuple[int, int], str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_extras(archive: Archive) -> dict[str, Extras]:
    """Return the extras of each sheet, by its name."""
    if "xl/workbook.xml" not in archive:
        return {}
    formats = _formats(archive)
    targets = {
        link.get("Id"): posixpath.join("xl", link.get("Target", "").removeprefix("xl/"))
        for link in archive.xml("xl/_rels/workbook.xml.rels")
    }
    extras = {}
    for sheet in archive.xml("xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if (path := targets.get(link)) and path in archive:
            name = sheet.get("name", "")
            extras[name] = _scan(archive.read(path), formats, name, archive.source)
    return extras


def _formats(archive: Archive) -> dict[bytes, str]:
    """Return the percent and zero-padded formats, by the number of the style."""
    if "xl/styles.xml" not in archive:
        return {}
    styles = archive.xml("xl/styles.xml")
    codes = _BUILT_IN_FORMATS | {
        each.get("numFmtId", ""): _DECORATION.sub("", each.get("formatCode", "")).partition(";")[0]
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(xf.get("numFmtId", ""), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
    return {
        b"%d" % style: code
        for style, code in enumerate(used)
        if _PERCENT.fullmatch(code) or _PADDED.fullmatch(code)
    }


def _scan(xml: bytes, formats: Mapping[bytes, str], name: str, source: str) -> Extras:
    extras, unsaved = Extras(), 0
    rows, columns = set[int](), set[int]()
    for cell in _CELL.finditer(xml):
        letters, digits, attributes, formula, value = cell.groups()
        row, column = int(digits) - 1, _column(letters)
        rows.add(row)
        columns.add(column)
        style, kind = _style_and_kind(attributes)
        if not value:
            if formula and kind != b"str":
                unsaved += 1
        elif kind == b"e":
            extras.shown[row, column] = value.decode(errors="replace")
        elif kind == b"n" and style in formats and (shown := _formatted(value, formats[style])):
            extras.shown[row, column] = shown
    area = (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1) if rows else 0
    if (
        area * _BYTES_PER_CELL
        > (allowed := limits.current_options().limits).unpacked_megabytes * 1e6
    ):
        raise allowed.exceeded(source, "unpacked_megabytes")
    if unsaved:
        extras.warnings.append(
            f"The sheet {name} of {source} has {pluralize(unsaved, 'formula')} with no "
            "saved result. "
            "Open the file in a spreadsheet program and save it."
        )
    return extras


def _formatted(value: bytes, code: str) -> str | None:
    if not _NUMBER.fullmatch(value):
        return None
    number = Decimal(value.decode())
    if percent := _PERCENT.fullmatch(code):
        with localcontext(rounding=ROUND_HALF_UP):
            return f"{number:.{len(percent[1] or '')}%}"
    if number < 0 or number != int(number):
        return None
    places = code.count("0")
    digits = str(int(number)).zfill(places)
    return digits[:-places] + code.replace("0", "{}").format(*digits[-places:])


@functools.lru_cache(1024)
def _column(letters: bytes) -> int:
    return functools.reduce(lambda total, letter: total * 26 + letter - 64, letters, 0) - 1


def _style_and_kind(attributes: bytes) -> tuple[bytes, bytes]:
    stated = dict(_ATTRIBUTE.findall(attributes))
    return stated.get(b"s", b"0"), stated.get(b"t", b"n")
