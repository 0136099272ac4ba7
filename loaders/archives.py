"""Office formats and EPUB are zip files of XML. This module opens both, within the limits."""

import io
import lzma
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NoReturn
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ragkit.core.causes import PasswordError
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.text.decoding import detect_name_encoding

_ENCRYPTED, _UTF8 = 0x1, 0x800  # a member's flags
_AES = 99  # WinZip's number for it, in place of the method of compression


class Archive:
    """This is an open zip file. Its declared sizes bound it, since zipfile reads no more."""

    def __init__(self, data: bytes, source: str) -> None:
        self.source = source
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise damaged_file_error(source, error) from error
        allowed = limits.current_options().limits
        self.unpacked_size = sum(member.file_size for member in self._zip.infolist())
        if self.unpacked_size > allowed.unpacked_megabytes * 1e6:
            raise allowed.exceeded(source, "unpacked_megabytes")
        named = zip(_member_names(self._zip.infolist()), self._zip.infolist(), strict=True)
        self._members = {name: member for name, member in named if not name.endswith("/")}
        self._names = {_lookup_key(name): name for name in self._members}

    def __contains__(self, name: str) -> bool:
        return _lookup_key(name) in self._names

    def file_names(self) -> list[str]:
        """Return the path of each member that is no folder, in the order of the alphabet."""
        return sorted(self._members)

    def size(self, name: str) -> int:
        """Return the size of a member once it is unpacked."""
        return self._member(name).file_size

    def read(self, name: str) -> bytes:
        member = self._member(name)
        try:
            return (
                self._decrypt(member) if member.flag_bits & _ENCRYPTED else self._zip.read(member)
            )
        except (
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
            OverflowError,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise damaged_file_error(self.source, error) from error

    def _member(self, name: str) -> zipfile.ZipInfo:
        """Find a member by its name, or else by a link that spells the name another way."""
        if name not in self:
            raise damaged_file_error(self.source, f"it lacks {name}")
        return self._members.get(name) or self._members[self._names[_lookup_key(name)]]

    def _decrypt(self, member: zipfile.ZipInfo) -> bytes:
        if member.compress_type == _AES:
            raise LoadError(
                f"{self.source} is encrypted with AES, which ragkit cannot undo. Unpack it."
            )
        for password in limits.current_options().passwords:
            with suppress(RuntimeError, zipfile.BadZipFile, zlib.error):  # a wrong password
                return self._zip.read(member, password.encode())
        raise PasswordError(f"{self.source} needs a password. Pass --password.")

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name), self.source)

    def xml_without_namespaces(self, name: str) -> Element:
        """Parse a member without its namespaces, which differ between versions of a format.

        An attribute that points to another part keeps the prefix `r:`, as in `r:id`.
        """
        return _parse(self.read(name), self.source, _without_namespace)

    def xml_if_present(self, name: str) -> Element:
        """Parse a member without its namespaces, or return an empty element if there is none."""
        return self.xml_without_namespaces(name) if name in self else Element(name)


def resolve_link(part: str, link: str) -> str:
    """Return the name of the member that a link in `part` leads to."""
    path = posixpath.join("/", posixpath.dirname(part), link.partition("#")[0])
    return posixpath.normpath(path)[1:]


def number(value: str | None, default: int = 0) -> int:
    """Parse an attribute's value as a whole number that is not negative."""
    return int(value) if value and value.isdecimal() and len(value) < 19 else default


def parse_xml(data: bytes, source: str) -> Element:
    """Parse XML, with names as `{namespace}name`. A file that declares an entity is refused."""
    return _parse(data, source, _with_namespace)


def _parse(data: bytes, source: str, convert_name: Callable[[str], str]) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator="}")
    allowed, depth = limits.current_options().limits, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > allowed.depth:
            raise allowed.exceeded(source, "depth")
        builder.start(
            convert_name(tag), {convert_name(key): value for key, value in attributes.items()}
        )

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(convert_name(tag))

    def refuse(*declaration: object) -> NoReturn:
        raise LoadError(f"{source} declares XML entities, which are never resolved. Save it anew.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    try:
        parser.Parse(data.lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise damaged_file_error(source, error) from error
    return builder.close()


def damaged_file_error(source: str, cause: object) -> LoadError:
    return LoadError(f"{source} is damaged ({cause}). Save it anew, or replace it.")


def _with_namespace(name: str) -> str:
    return "{" + name if "}" in name else name


@lru_cache(maxsize=4096)
def _without_namespace(name: str) -> str:
    namespace, _, bare = name.rpartition("}")
    is_link = namespace.endswith("/relationships") and "/package/" not in namespace
    return f"r:{bare}" if is_link else bare


def _member_names(members: Sequence[zipfile.ZipInfo]) -> list[str]:
    """Return the members' names, which are UTF-8, or else all in their writer's code page."""
    names, undecoded = [member.filename for member in members], dict[int, bytes]()
    for index, member in enumerate(members):
        if not member.flag_bits & _UTF8:
            stored = member.orig_filename.encode("cp437")
            try:
                names[index] = stored.decode()  # Many writers omit the flag that says so.
            except UnicodeDecodeError:
                undecoded[index] = stored
    if undecoded:
        encoding = detect_name_encoding(b" ".join(undecoded.values()))
        for index, stored in undecoded.items():
            names[index] = stored.decode(encoding, "replace")
    return [name.replace("\\", "/") for name in names]


def _lookup_key(name: str) -> str:
    """Normalise a member's name, since writers differ in case, slashes and escapes."""
    return posixpath.normpath(unquote(name).replace("\\", "/")).lstrip("/").lower()
