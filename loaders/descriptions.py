"""Describe a loader or a splitter in JSON values, and rebuild a built-in one from that.

A description comes from an index, which may be a stranger's, so it can only pick from a list.
"""

import functools
import inspect
import pkgutil
import zlib
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from ragkit.core.errors import StoreError

Description = dict[str, Any]

# The classes are given as strings, so that a format is imported only when a file needs it.
_BUILT_IN = {
    "pdf": "ragkit.loaders.pdf.loader:PdfLoader",
    "html": "ragkit.loaders.html.loader:HtmlLoader",
    "markdown": "ragkit.loaders.text.markdown:MarkdownLoader",
    "text": "ragkit.loaders.text.plain:TextLoader",
    "rst": "ragkit.loaders.text.rst:RstLoader",
    "csv": "ragkit.loaders.spreadsheets.delimited:CsvLoader",
    "json": "ragkit.loaders.text.json:JsonLoader",
    "notebook": "ragkit.loaders.text.notebook:NotebookLoader",
    "mail": "ragkit.loaders.mail.message:MailLoader",
    "rtf": "ragkit.loaders.office.rtf:RtfLoader",
    "image": "ragkit.loaders.image:ImageLoader",
    "container": "ragkit.loaders.containers:ContainerLoader",
    "sentences": "ragkit.loaders.splitters.structure:SentenceSplitter",
    "characters": "ragkit.loaders.splitters.plain:CharacterSplitter",
    "tokens": "ragkit.loaders.splitters.plain:TokenSplitter",
    "headings": "ragkit.loaders.splitters.structure:MarkdownSplitter",
    "code": "ragkit.loaders.splitters.plain:CodeSplitter",
}
_NAME_BY_PATH = {path: name for name, path in _BUILT_IN.items()}


def describe(component: object) -> Description:
    """Describe a loader or a splitter with its settings.

    A built-in one has the key `name`, and a user's has the key `custom`.
    """
    attributes = getattr(component, "__dict__", {})
    settings = {
        key: value
        for key, value in attributes.items()
        if isinstance(value, str | int | float) and not key.startswith("_")
    }
    path = f"{type(component).__module__}:{type(component).__qualname__}"
    if path in _NAME_BY_PATH and attributes.get("tokenizer") is None:
        return {"name": _NAME_BY_PATH[path], "settings": settings}
    name = getattr(component, "__name__", type(component).__name__)
    return {"custom": name, "settings": {**settings, "code": _hash_code(component)}}


def _hash_code(component: object) -> str:
    """Hash a user's function or method, so that its work is done again when they edit it."""
    while isinstance(component, functools.partial):
        component = component.func
    method = getattr(
        component, "split", component if inspect.isroutine(component) else type(component).__call__
    )
    if (code := getattr(method, "__code__", None)) is None:
        return ""
    defaults = (*(method.__defaults__ or ()), *(method.__kwdefaults__ or {}).values())
    bytecode, names, constants = _describe_code(code)
    described = bytecode, names, [*constants, *_describe_constants(defaults)]
    return f"{zlib.crc32(ascii(described).encode()):08x}"


def _describe_code(code: CodeType) -> tuple[bytes, tuple[str, ...], list[object]]:
    return code.co_code, code.co_names, list(_describe_constants(code.co_consts))


def _describe_constants(values: Iterable[object]) -> Iterator[object]:
    """Yield constants in a form that is the same in every process, with any code that is nested."""
    for value in values:
        if isinstance(value, str | bytes | int | float):
            yield value
        elif isinstance(value, CodeType):  # a lambda, a comprehension or an inner function
            yield _describe_code(value)
        elif isinstance(value, tuple):
            yield list(_describe_constants(value))
        elif isinstance(value, frozenset):
            yield sorted(map(ascii, _describe_constants(value)))


def from_description(description: Description) -> Any:
    """Rebuild a built-in loader or splitter. Raise StoreError if this release lacks it."""
    try:
        return pkgutil.resolve_name(_BUILT_IN[description["name"]])(**description["settings"])
    except (KeyError, TypeError) as error:
        raise StoreError(
            f"The index was made with {description}, which this ragkit lacks. Upgrade ragkit."
        ) from error
