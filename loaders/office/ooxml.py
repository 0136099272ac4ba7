"""Opens a DOCX or PPTX package, and follows the links between its parts."""

import posixpath
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive, beside, damaged
from ragkit.loaders.builder import Builder
from ragkit.loaders.limits import FileLimitError
from ragkit.loaders.office.blocks import finished
from ragkit.loaders.office.ole import decrypted


class Package:
    """Parts are found by their links, since writers name them as they please."""

    def __init__(self, data: bytes, source: str) -> None:
        self.source = source
        self.archive = Archive(decrypted(data, source), source)
        self.builder = Builder()
        self._links: dict[str, dict[str, tuple[str, str]]] = {}
        self._taken: set[str] = set()

    def main(self, tag: str) -> tuple[str, Element]:
        """The name and the root of the part from which the others hang."""
        for name in self.linked("", "officeDocument"):
            if (root := self.archive.bare_xml(name)).tag == tag:
                return name, root
        raise damaged(self.source, f"it holds no {tag}")

    def xml(self, name: str) -> Element:
        """A damaged slide or chart costs only itself: it is reported, and comes back empty."""
        try:
            return self.archive.bare_xml(name)
        except FileLimitError:
            raise
        except LoadError as error:
            self.builder.warnings.append(f"The part {name} was left out: {error}")
            return Element("")

    def linked(self, part: str, kind: str) -> list[str]:
        links = self._links_of(part).values()
        return [name for its_kind, name in links if its_kind == kind and name in self.archive]

    def linked_xml(self, part: str, kind: str) -> Element:
        """The first part of a kind, or an empty element."""
        names = self.linked(part, kind)
        return self.xml(names[0]) if names else Element("")

    def take(self, part: str, link: str | None) -> str | None:
        """Where a link leads, the first time only: a part used many times must not multiply."""
        _, name = self._links_of(part).get(link or "", ("", f"a part that {part} links to"))
        if name in self._taken:
            return None
        self._taken.add(name)
        if name not in self.archive:
            self.builder.warnings.append(f"{self.source} lacks {name}. The rest of it was read.")
            return None
        return name

    def document(self, kind: str) -> Document:
        core = self.linked_xml("", "core-properties")
        stated = {"title": core.findtext("title"), "author": core.findtext("creator")}
        return finished(self.builder, self.source, {"format": kind, **stated})

    def _links_of(self, part: str) -> dict[str, tuple[str, str]]:
        if part not in self._links:
            folder, file = posixpath.split(part)
            name = posixpath.join(folder, "_rels", f"{file}.rels")
            self._links[part] = {
                link.get("Id", ""): (
                    posixpath.basename(link.get("Type", "")),
                    beside(part, link.get("Target", "")),
                )
                for link in (self.archive.bare_xml(name) if name in self.archive else ())
                if link.get("TargetMode") != "External"
            }
        return self._links[part]


def children(element: Element) -> Iterator[Element]:
    """What is stored twice, for new readers and for old, comes once."""
    for child in element:
        if child.tag != "AlternateContent":
            yield child
        elif len(child):
            yield from children(child[0])


def value(element: Element | None, path: str) -> str | None:
    """The `val` of the element at a path. It is empty if the element is there without one."""
    found = None if element is None else element.find(path)
    return None if found is None else found.get("val", "")


def is_on(setting: str | None) -> bool:
    return setting not in (None, "0", "false", "off")
