"""The arguments that several commands share, and what they turn into."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ragkit.core.errors import StoreError
from ragkit.core.filters import Where

if TYPE_CHECKING:
    from ragkit.library import Library
    from ragkit.loaders import Loader

Folder = Annotated[Path, typer.Argument(help="The folder of documents.", readable=False)]
Index = Annotated[
    Path | None, typer.Option(help="Where the index is kept.", show_default="FOLDER/.ragkit")
]
Embedder = Annotated[
    str | None,
    typer.Option(
        help="A model's name or folder. st:NAME runs it on sentence-transformers.",
        show_default="the index's own",
    ),
]
Reranker = Annotated[str | None, typer.Option(help="A cross-encoder's name or folder.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Cores to use.", show_default="all")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
K = Annotated[int, typer.Option("-k", min=1, help="How many passages to retrieve.")]
Conditions = Annotated[
    list[str] | None,
    typer.Option(
        "--where", help="A filter, such as 'source=leases/*' or 'year>=2020'. Repeatable."
    ),
]
Mode = Annotated[Literal["hybrid", "keyword", "dense"], typer.Option(help="How to search.")]
NoRerank = Annotated[bool, typer.Option("--no-rerank", help="Skip the cross-encoder.")]
NoSync = Annotated[bool, typer.Option("--no-sync", help="Do not look for changed files.")]
PdfEngine = Annotated[Literal["pdfium", "pypdf"] | None, typer.Option(help="What reads PDF.")]
HtmlEngine = Annotated[
    Literal["lexbor", "beautifulsoup"] | None, typer.Option(help="What parses HTML.")
]

_CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(>=|<=|!=|==?|>|<)\s*([^=<>\s].*?)\s*")
_DATED = "[0-9][0-9][0-9][0-9]*"  # the text that a number bounds: a year or a date
_ORDERS = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}


def open_library(folder: Path, index: Path | None, *, sync: bool, **parts: Any) -> "Library":
    """With no sync to come, the index must be there already, and the folder need not be."""
    from ragkit.indexes.local import holds_index
    from ragkit.library import DEFAULT_INDEX, Library
    from ragkit.loaders.walk import require_folder

    if sync:
        return Library(folder, index=index, **parts)
    location = (index or folder / DEFAULT_INDEX).expanduser()
    if not holds_index(location):
        require_folder(folder.expanduser())
        raise StoreError(f"There is no index at {location} yet. Run `ragkit index` first.")
    return Library(index=location, **parts)


def chosen_loaders(pdf_engine: PdfEngine, html_engine: HtmlEngine) -> dict[str, "Loader"]:
    from ragkit.loaders import HtmlLoader, PdfLoader

    loaders: dict[str, Loader] = {}
    if pdf_engine:
        loaders[".pdf"] = PdfLoader(pdf_engine)
    if html_engine:
        loaders[".html"] = HtmlLoader(html_engine)
    return loaders


def parse_where(conditions: Sequence[str] | None) -> Where | None:
    return {"$and": [_parse_condition(each) for each in conditions]} if conditions else None


def _parse_condition(condition: str) -> Where:
    from ragkit.loaders.sidecar import typed

    if condition.lstrip().startswith("{"):
        try:
            return dict(json.loads(condition))
        except ValueError as error:
            raise typer.BadParameter(f"not JSON ({error}).", param_hint="--where") from error
    if not (found := _CONDITION.fullmatch(condition)):
        raise typer.BadParameter(
            f"{condition!r} is not NAME=VALUE, or the same with !=, <, <=, > or >=.",
            param_hint="--where",
        )
    name, sign, text = found.groups()
    # The shell has no types, so 2020 stands for the number and for the text.
    values = list(dict.fromkeys([typed(text), text]))
    if sign in _ORDERS:
        order = _ORDERS[sign]
        if type(values[0]) not in (int, float):
            return {name: {order: text}}
        return {"$or": [{name: {order: values[0]}}, {name: {order: text, "$glob": _DATED}}]}
    if "*" not in text and "?" not in text:
        return {name: {"$nin" if sign == "!=" else "$in": values}}
    if sign == "!=":
        raise typer.BadParameter("a pattern goes with =, not with !=.", param_hint="--where")
    return {name: {"$glob": text}}
