"""This module opens a DOCX, PPTX or XLSX package, and follows the links between its parts."""

import posixpath
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive, damaged_file_error, resolve_link
from ragkit.loaders.builder import Builder
from ragkit.loaders.limits import FileLimitError
from ragkit.loaders.office.blocks import finish_document
from ragkit.loaders.office.ole import decrypt_if_needed


class Package:
    """A package's parts are found by their links, since writers name them as they please."""

    def __init__(self, data: bytes, source: str) -> None:
        self.source = source
        self.archive = Archive(decrypt_if_needed(data, source), source)
        self.builder = Builder()
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self._addresses: dict[tuple[str, str | None], str] = {}
        self._taken: set[str] = set()

    def main(self, tag: str) -> tuple[str, Element]:
        """Return the name and the root element of the main part."""
        for name in self.linked("", "officeDocument"):
            if (root := self.archive.xml_without_namespaces(name)).tag == tag:
                return name, root
        raise damaged_file_error(self.source, f"it holds no {tag}")

    def xml(self, name: str) -> Element:
        """Parse a part. A damaged slide or chart gets a warning, and comes back empty."""
        try:
            return self.archive.xml_without_namespaces(name)
        except FileLimitError:
            raise
        except LoadError as error:
            self.builder.warnings.append(f"The part {name} was left out: {error}")
            return Element("")

    def linked(self, part: str, kind: str) -> list[str]:
        links = self._links_of(part).values()
        return [name for its_kind, name in links if its_kind == kind and name in self.archive]

    def linked_xml(self, part: str, kind: str) -> Element:
        """Parse the first linked part of a kind, or return an empty element."""
        names = self.linked(part, kind)
        return self.xml(names[0]) if names else Element("")

    def take(self, part: str, link: str | None) -> str | None:
        """Return a link's target the first time only, so that a reused part does not multiply."""
        _, name = self._links_of(part).get(link or "", ("", f"a part that {part} links to"))
        if name in self._taken:
            return None
        self._taken.add(name)
        if name not in self.archive:
            self.builder.warnings.append(f"{self.source} lacks {name}. The rest of it was read.")
            return None
        return name

    def read_linked(self, part: str, link: str) -> bytes:
        """Return the content of the part that a link leads to."""
        return self.archive.read(self._links_of(part).get(link, ("", link))[1])

    def address(self, part: str, link: str | None) -> str | None:
        """Return where a link leads, if that is outside the package."""
        self._links_of(part)
        return self._addresses.get((part, link))

    def document(self, kind: str) -> Document:
        core = self.linked_xml("", "core-properties")
        metadata = {"title": core.findtext("title"), "author": core.findtext("creator")}
        return finish_document(self.builder, self.source, {"format": kind, **metadata})

    def _links_of(self, part: str) -> dict[str, tuple[str, str]]:
        if part not in self._links:
            folder, file = posixpath.split(part)
            name = posixpath.join(folder, "_rels", f"{file}.rels")
            self._links[part] = {}
            for link in self.archive.xml_if_present(name):
                key, target = link.get("Id", ""), link.get("Target", "")
                if link.get("TargetMode") == "External":
                    self._addresses[part, key] = target
                else:
                    kind = posixpath.basename(link.get("Type", ""))
                    self._links[part][key] = kind, resolve_link(part, target)
        return self._links[part]


def children(element: Element) -> Iterator[Element]:
    """Yield an element's children. Of content stored twice for old readers, only one is given."""
    for child in element:
        if child.tag != "AlternateContent":
            yield child
        elif len(child):
            yield from children(child[0])


def theme_colours(theme: Element) -> dict[str, str]:
    """Return a theme's colours by their names, such as `lt1`."""
    slots = theme.iterfind("themeElements/clrScheme/*")
    return {slot.tag: it.get("lastClr") or it.get("val", "") for slot in slots for it in slot}


def value(element: Element | None, path: str) -> str | None:
    """Return the `val` of the element at a path, which is "" if the element has none."""
    found = None if element is None else element.find(path)
    return None if found is None else found.get("val", "")


def is_on(setting: str | None) -> bool:
    return setting not in (None, "0", "false", "off")
