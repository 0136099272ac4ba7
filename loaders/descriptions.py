"""Describes a loader or a splitter in JSON values, and rebuilds a built-in one from that.

A description comes from an index, which may be a stranger's: it can only pick from the list here.
"""

import inspect
import pkgutil
import zlib
from typing import Any

from ragkit.core.errors import StoreError

Description = dict[str, Any]

# By name, so that a format is imported only when a file needs it.
_BUILT_IN = {
    "pdf": "ragkit.loaders.pdf.loader:PdfLoader",
    "html": "ragkit.loaders.html.loader:HtmlLoader",
    "markdown": "ragkit.loaders.text.markdown:MarkdownLoader",
    "text": "ragkit.loaders.text.plain:TextLoader",
    "rst": "ragkit.loaders.text.rst:RstLoader",
    "csv": "ragkit.loaders.spreadsheets.delimited:CsvLoader",
    "json": "ragkit.loaders.text.json:JsonLoader",
    "notebook": "ragkit.loaders.text.notebook:NotebookLoader",
    "mail": "ragkit.loaders.mail:MailLoader",
    "rtf": "ragkit.loaders.office.rtf:RtfLoader",
    "image": "ragkit.loaders.image:ImageLoader",
    "container": "ragkit.loaders.containers:ContainerLoader",
    "sentences": "ragkit.loaders.splitters.structure:SentenceSplitter",
    "characters": "ragkit.loaders.splitters.plain:CharacterSplitter",
    "tokens": "ragkit.loaders.splitters.plain:TokenSplitter",
    "headings": "ragkit.loaders.splitters.structure:MarkdownSplitter",
    "code": "ragkit.loaders.splitters.code:CodeSplitter",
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
    kind = f"{type(part).__module__}:{type(part).__qualname__}"
    if kind in _NAMES and attributes.get("tokenizer") is None:
        return {"name": _NAMES[kind], "settings": settings}
    name = getattr(part, "__name__", type(part).__name__)
    return {"custom": name, "settings": {**settings, "code": _code_hash(part)}}


def _code_hash(part: object) -> str:
    """Changes when a user mends their function or method, so that its work is done again."""
    method = getattr(part, "split", part if inspect.isroutine(part) else type(part).__call__)
    if (code := getattr(method, "__code__", None)) is None:
        return ""
    constants = [value for value in code.co_consts if isinstance(value, str | bytes | int | float)]
    return f"{zlib.crc32(ascii((code.co_code, code.co_names, constants)).encode()):08x}"


def from_description(description: Description) -> Any:
    """The built-in part that was described."""
    try:
        return pkgutil.resolve_name(_BUILT_IN[description["name"]])(**description["settings"])
    except (KeyError, TypeError) as error:
        raise StoreError(
            f"The index was made with {description}, which this ragkit lacks. Upgrade ragkit."
        ) from error
