"""Opens the zip files that office formats and EPUB are, and their XML, within the limits."""

import io
import posixpath
import zipfile
import zlib
from typing import NoReturn
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ragkit.core.errors import LoadError
from ragkit.loaders import limits


class Archive:
    """zipfile reads no more of a member than it declares, so the declared sizes are a bound."""

    def __init__(self, data: bytes, source: str) -> None:
        self.source = source
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise damaged(source, error) from error
        allowed = limits.current().limits
        if (
            sum(member.file_size for member in self._zip.infolist())
            > allowed.unpacked_megabytes * 1e6
        ):
            raise allowed.exceeded(source, "unpacked_megabytes")
        self._members = {_key(member.filename): member for member in self._zip.infolist()}

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._members

    def read(self, name: str) -> bytes:
        if name not in self:
            raise damaged(self.source, f"it lacks {name}")
        try:
            return self._zip.read(self._members[_key(name)])
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise damaged(self.source, error) from error

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name), self.source)


def parse_xml(data: bytes, source: str) -> Element:
    """Tags and attributes are `{namespace}name`. A file that declares an entity is refused."""
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator="}")
    allowed, depth = limits.current().limits, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > allowed.depth:
            raise allowed.exceeded(source, "depth")
        builder.start(_named(tag), {_named(key): value for key, value in attributes.items()})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(_named(tag))

    def refuse(*declaration: object) -> NoReturn:
        raise LoadError(f"{source} declares XML entities, which are never resolved. Save it anew.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise damaged(source, error) from error
    return builder.close()


def damaged(source: str, cause: object) -> LoadError:
    return LoadError(f"{source} is damaged ({cause}). Save it anew, or replace it.")


def _named(name: str) -> str:
    return "{" + name if "}" in name else name


def _key(name: str) -> str:
    """Writers differ in case, slashes and escapes."""
    return posixpath.normpath(unquote(name).replace("\\", "/")).lstrip("/").lower()
