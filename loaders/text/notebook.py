"""A Jupyter notebook is read as Markdown, with its code in fences and its text outputs."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ragkit.core.documents import Document, Heading, Table
from ragkit.loaders import limits
from ragkit.loaders.archives import damaged_file_error
from ragkit.loaders.html.loader import HtmlLoader
from ragkit.loaders.tables.captions import describe_tables
from ragkit.loaders.text.decoding import decode
from ragkit.loaders.text.markdown import find_structure
from ragkit.loaders.text.markup import remove_colour_codes, remove_embedded_files

_PICTURE_PLACEHOLDER = re.compile(r"\[?<(Figure size|[\w.]+ (object|at 0x))[^\n]*>\]?")


@dataclass(frozen=True)
class NotebookLoader:
    """This loads a notebook without running it. Pictures and tracebacks are left out."""

    def __call__(self, data: bytes, source: str) -> Document:
        decoded = decode(data, source, "utf-8")
        try:
            blocks = list(_blocks(json.loads(decoded.text), source))
        except RecursionError as error:
            raise limits.current_options().limits.exceeded(source, "depth") from error
        except ValueError as error:
            raise damaged_file_error(source, error) from error
        except (LookupError, TypeError, AttributeError) as error:
            raise damaged_file_error(
                source, "it is JSON, but not laid out as a notebook"
            ) from error
        text, headings, tables = "", list[Heading](), list[Table]()
        for block, is_markdown in blocks:
            if block := remove_embedded_files(block).rstrip().lstrip("\n"):
                text += "\n\n" if text else ""
                found, at = find_structure(block) if is_markdown else ([], []), len(text)
                headings += (replace(h, start=h.start + at, end=h.end + at) for h in found[0])
                tables += (Table(t.start + at, t.end + at) for t in found[1])
                text += block
        metadata = {"format": "notebook", **decoded.metadata}
        return describe_tables(
            Document(
                text, source, metadata, headings=headings, tables=tables, warnings=decoded.warnings
            )
        )


def _blocks(notebook: Any, source: str) -> Iterator[tuple[str, bool]]:
    """Yield each text, and whether it is Markdown. Version 3 has worksheets and other keys."""
    for sheet in notebook.get("worksheets") or [notebook]:
        for cell in sheet["cells"]:
            kind, text = cell["cell_type"], _join_lines(cell.get("source", cell.get("input", "")))
            if kind == "heading":
                yield f"{'#' * min(cell.get('level', 1), 6)} {text}", True
            elif kind != "code":
                yield text, kind == "markdown"
            elif text.strip():
                yield f"```\n{text.rstrip()}\n```", False
            for output in cell.get("outputs", ()):
                yield _output(output, source), False


def _output(output: Any, source: str) -> str:
    if "ename" in output:
        return remove_colour_codes(f"{output['ename']}: {output.get('evalue', '')}")
    forms = output.get("data", {})
    plain = remove_colour_codes(_join_lines(output.get("text") or forms.get("text/plain", "")))
    if plain and not _PICTURE_PLACEHOLDER.fullmatch(plain.strip()):
        # A progress bar writes its line again and again.
        return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in plain.split("\n"))
    if "text/html" in forms:
        return HtmlLoader()(
            _join_lines(forms["text/html"]).encode("utf-8-sig", "replace"), source
        ).text
    return _join_lines(forms.get("text/markdown") or forms.get("text/latex", ""))


def _join_lines(lines: str | list[str]) -> str:
    return "".join(lines).replace("\r\n", "\n")
