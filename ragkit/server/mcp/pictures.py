"""Draw a page of a PDF as a picture that is small enough for an MCP client."""

import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PIL import Image

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.library import Library
from ragkit.server import rendering
from ragkit.tools.documents.excerpts import pages_from
from ragkit.tools.tool import ToolError

_MAX_SIDE = 1568  # In pixels. Models scale a larger picture down.
_MAX_BYTES = (
    700_000  # In Base64 that is under a megabyte, above which some clients refuse a result.
)
_SHRINK = 0.8


@dataclass(frozen=True, kw_only=True)
class PagePicture:
    """The page that the image shows, of `page_count`. `width` and `height` are in pixels."""

    source: str
    page: int
    page_count: int
    width: int
    height: int
    warnings: list[str]


def draw_page(
    library: Library, folder: Path, document: Document, number: int
) -> tuple[PagePicture, bytes]:
    """Return a page's description and its PNG, or raise a `ToolError` that says why not."""
    source = document.source
    if document.metadata.get("format") != "pdf":
        raise ToolError(f"{source} is not a PDF, so it has no pictures. read_page gives its text.")
    number = pages_from(document, number)[0].number
    read_pdf = partial(rendering.read_indexed_pdf, library, folder, document)
    try:
        png, (width, height) = _shrink(rendering.render_picture(source, read_pdf, number))
    except LoadError as error:
        raise ToolError(f"{error}, so there is no picture. read_page gives its text.") from error
    picture = PagePicture(
        source=source,
        page=number,
        page_count=len(document.pages),
        width=width,
        height=height,
        warnings=[],
    )
    return picture, png


def _shrink(png: bytes) -> tuple[bytes, tuple[int, int]]:
    """Bring a PNG within the limits. It loses colours before it loses sharpness."""
    with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
        image.thumbnail((_MAX_SIDE, _MAX_SIDE), Image.Resampling.LANCZOS)
        encoded = _encode(image)
        while len(encoded) > _MAX_BYTES:
            encoded = _encode(image.quantize(64))
            if len(encoded) > _MAX_BYTES:
                side = max(image.size) * _SHRINK
                image.thumbnail((side, side), Image.Resampling.LANCZOS)
        return encoded, image.size


def _encode(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
