"""Describes a loader or a splitter in JSON values, and rebuilds a built-in one from that.

A description comes from an index, which may be a stranger's: it can only pick from the list here.
"""

import inspect
import zlib
from typing import Any

from ragkit.core.errors import StoreError
from ragkit.loaders.containers import ContainerLoader
from ragkit.loaders.delimited import CsvLoader
from ragkit.loaders.html import HtmlLoader
from ragkit.loaders.image import ImageLoader
from ragkit.loaders.json_text import JsonLoader
from ragkit.loaders.mail import MailLoader
from ragkit.loaders.markdown import MarkdownLoader
from ragkit.loaders.notebook import NotebookLoader
from ragkit.loaders.pdf import PdfLoader
from ragkit.loaders.rst import RstLoader
from ragkit.loaders.rtf import RtfLoader
from ragkit.loaders.splitters.code import CodeSplitter
from ragkit.loaders.splitters.fixed import CharacterSplitter, TokenSplitter
from ragkit.loaders.splitters.structure import MarkdownSplitter, SentenceSplitter
from ragkit.loaders.text import TextLoader

Description = dict[str, Any]

_BUILT_IN: dict[str, type] = {
    "pdf": PdfLoader,
    "html": HtmlLoader,
    "markdown": MarkdownLoader,
    "text": TextLoader,
    "rst": RstLoader,
    "csv": CsvLoader,
    "json": JsonLoader,
    "notebook": NotebookLoader,
    "mail": MailLoader,
    "rtf": RtfLoader,
    "image": ImageLoader,
    "container": ContainerLoader,
    "sentences": SentenceSplitter,
    "characters": CharacterSplitter,
    "tokens": TokenSplitter,
    "headings": MarkdownSplitter,
    "code": CodeSplitter,
}
_NAMES = {kind: name for name, kind in _BUILT_IN.items()}


def describe(part: object) -> Description:
    """`{"name": ...}` for a built-in part, `{"custom": ...}` for a user's, with its settings."""
    attributes = getattr(part, "__dict__", {})
    settings = {
        key: value
        for key, value in attributes.items()
        if isinstance(value, str | int | float) and not key.startswith("_")
    }
    if type(part) in _NAMES and attributes.get("tokenizer") is None:
        return {"name": _NAMES[type(part)], "settings": settings}
    name = getattr(part, "__name__", type(part).__name__)
    return {"custom": name, "settings": {**settings, "code": _code_hash(part)}}


def _code_hash(part: object) -> str:
    """Changes when a user mends their function or method, so that its work is done again."""
    method = getattr(part, "split", part if inspect.isroutine(part) else type(part).__call__)
    if (code := getattr(method, "__code__", None)) is None:
        return ""
    constants = [value for value in code.co_consts if isinstance(value, str | bytes | int | float)]
    return f"{zlib.crc32(ascii((code.co_code, code.co_names, constants)).encode()):08x}"


def rebuild(description: Description) -> Any:
    """The built-in part that was described."""
    try:
        return _BUILT_IN[description["name"]](**description["settings"])
    except (KeyError, TypeError) as error:
        raise StoreError(
            f"The index was made with {description}, which this ragkit lacks. Upgrade ragkit."
        ) from error
