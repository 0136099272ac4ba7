"""An EPUB book is read part by part in reading order, each as HTML."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.core.text import fold
from ragkit.loaders.archives import Archive, damaged_file_error, resolve_link
from ragkit.loaders.builder import Builder
from ragkit.loaders.html.loader import read_page
from ragkit.loaders.limits import FileLimitError
from ragkit.loaders.office.blocks import (
    Block,
    Paragraph,
    blocks_from_document,
    finish_document,
    write_blocks,
)

_ENCRYPTION = "META-INF/encryption.xml"


@dataclass(frozen=True)
class EpubLoader:
    """This loads an EPUB book. A part with no heading gets its title from the contents."""

    def __call__(self, data: bytes, source: str) -> Document:
        archive, builder = Archive(data, source), Builder()
        root = archive.xml_without_namespaces("META-INF/container.xml").find(".//rootfile")
        if root is None or not (path := root.get("full-path")):
            raise damaged_file_error(source, "it names no package file")
        package = archive.xml_without_namespaces(path)
        items = {item.get("id"): item for item in package.iter("item")}
        spine = [items.get(entry.get("idref")) for entry in package.iter("itemref")]
        if None in spine:
            builder.warnings.append(f"{source} lists a part that it lacks. The rest was read.")
        parts = {
            resolve_link(path, item.get("href", "")): item.get("media-type", "")
            for item in spine
            if item is not None
        }
        if not parts:
            raise damaged_file_error(source, "it lists no parts")
        _refuse_drm(archive, set(parts))
        titles = _read_titles(archive, path, package, builder.warnings)
        for name, kind in parts.items():
            if kind.startswith("image/"):
                builder.warnings.append(f"{name} in {source} is a picture, and was not read.")
            else:
                write_blocks(
                    builder, _read_part(archive, name, titles.get(name, ""), builder.warnings)
                )
        authors = ", ".join(filter(None, (each.text for each in package.iter("creator"))))
        metadata = {"format": "epub", "title": package.findtext(".//title"), "author": authors}
        return finish_document(builder, source, metadata)


def _refuse_drm(archive: Archive, parts: set[str]) -> None:
    """Refuse a book whose parts are encrypted. Books without DRM encrypt only their fonts."""
    locked = (
        archive.xml_without_namespaces(_ENCRYPTION).iter("CipherReference")
        if _ENCRYPTION in archive
        else ()
    )
    if any(resolve_link("", reference.get("URI", "")) in parts for reference in locked):
        raise LoadError(
            f"{archive.source} is locked with DRM. "
            "Use a copy without it, or leave it out with .ragkitignore."
        )


def _read_part(archive: Archive, name: str, title: str, warnings: list[str]) -> Iterator[Block]:
    def read_stylesheet(address: str) -> str:
        path = resolve_link(name, address)
        return archive.read(path).decode("utf-8-sig", "replace") if path in archive else ""

    try:
        source = f"{name} in {archive.source}"
        part = read_page(archive.read(name), source, "beautifulsoup", read_stylesheet)
    except FileLimitError:
        raise
    except LoadError as error:
        warnings.append(f"A part was left out: {error}")
        return
    warnings.extend(part.warnings)
    blocks = list(blocks_from_document(part))
    if title and part.text and not part.headings:
        yield Paragraph(title, level=1)
        if isinstance(opening := blocks[0], Paragraph):
            first, _, rest = opening.text.partition("\n")
            blocks[0] = Paragraph(rest) if fold(first) == fold(title) else opening
    yield from blocks


def _read_titles(
    archive: Archive, path: str, package: Element, warnings: list[str]
) -> dict[str, str]:
    """Return each part's first title, from EPUB 3's navigation page or EPUB 2's NCX."""
    titles: dict[str, str] = {}
    for item in package.iter("item"):
        if "nav" in item.get("properties", "").split() or "dtbncx" in item.get("media-type", ""):
            name = resolve_link(path, item.get("href", ""))
            try:
                for link, title in _contents_entries(archive.xml_without_namespaces(name)):
                    titles.setdefault(resolve_link(name, link), title)
            except LoadError:
                warnings.append(f"The table of contents of {archive.source} cannot be read.")
            break
    return titles


def _contents_entries(contents: Element) -> Iterator[tuple[str, str]]:
    for point in contents.iter("navPoint"):
        for target in point.findall("content"):
            yield target.get("src", ""), point.findtext("navLabel/text", "")
    for nav in contents.iter("nav"):
        if "toc" in nav.get("type", "").split():
            yield from ((link.get("href", ""), "".join(link.itertext())) for link in nav.iter("a"))
