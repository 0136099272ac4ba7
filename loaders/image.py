"""Load the text in an image file, by OCR."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ragkit.core.causes import OcrNeededError
from ragkit.core.documents import Document
from ragkit.core.errors import LoadError, require_count
from ragkit.loaders import ocr
from ragkit.loaders.builder import Builder
from ragkit.loaders.limits import FileLimitError
from ragkit.loaders.office.blocks import blocks_from_document, write_blocks
from ragkit.loaders.pdf.assembly import assemble, group_into_blocks

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_MIN_SIDE = 600  # A smaller picture is enlarged, so that its lines are found.
_MAX_ENLARGEMENT = 3
_THUMBNAIL_SIDE = 1000  # A picture is shrunk to within this to tell whether it is blank.


@dataclass(frozen=True)
class ImageLoader:
    """Load the text in a PNG, JPEG, TIFF, WebP, BMP or GIF image. Each frame of a TIFF is a page.

    Args:
        megapixels: The maximum size of one frame. It is checked before the frame is decoded.

    Raises:
        ConfigError: `megapixels` is not a positive whole number.
    """

    megapixels: int = 150

    def __post_init__(self) -> None:
        require_count("megapixels", self.megapixels)

    def __call__(self, data: bytes, source: str) -> Document:
        """Load an image by OCR.

        Args:
            data: The file's bytes.
            source: The name that the document and any messages go by.

        Returns:
            The document, with a warning wherever lines were illegible.

        Raises:
            LoadError: OCR is not available, or the image is damaged, too large or without text.
        """
        if not ocr.is_available():
            raise OcrNeededError(f"{source} is an image, so it needs OCR. {ocr.remedy()}")
        import numpy as np

        builder, has_words = Builder(), False
        for number, (picture, is_page) in enumerate(self._read_frames(data, source, builder), 1):
            where = f"page {number} of {source}" if is_page else source
            if is_page:
                builder.page()
            if ocr.is_blank(np.asarray(picture.reduce(max(picture.size) // _THUMBNAIL_SIDE + 1))):
                continue
            result = ocr.recognize(np.asarray(picture), source)
            page = assemble([group_into_blocks(result.lines, result.tables)])
            write_blocks(builder, blocks_from_document(Document(page.text, tables=page.tables)))
            builder.warnings += result.warnings(where)
            has_words |= bool(result.lines)
        if not has_words:
            raise LoadError(f"OCR found no text in {source}. Leave it out with .ragkitignore.")
        return builder.document(source, {"format": "image"})

    def _read_frames(
        self, data: bytes, source: str, builder: Builder
    ) -> Iterator[tuple["Image", bool]]:
        """Yield each frame, ready for OCR, with whether it is one page of several."""
        from PIL import Image

        too_large = FileLimitError(
            f"{source} has too many pixels to read: the limit is {self.megapixels} million. "
            "Scale it down, or leave it out with .ragkitignore."
        )
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(io.BytesIO(data), formats=_FORMATS)
            frames = getattr(image, "n_frames", 1)
            # The second frame of a photo (MPO) is only a preview.
            if frames > 1 and image.format not in ("TIFF", "MPO"):
                builder.warnings.append(f"{source} is animated, and only its first frame is read.")
            pages = frames if image.format == "TIFF" else 1
            for index in range(pages):
                image.seek(index)
                if image.width * image.height > self.megapixels * 1e6:
                    raise too_large
                yield _prepare_for_ocr(image), pages > 1
        except LoadError:
            raise
        except Image.DecompressionBombError as error:
            raise too_large from error
        except Exception as error:  # A damaged file can fail in any way.
            raise LoadError(
                f"{source} is damaged, or is not a PNG, JPEG, TIFF, WebP, BMP or GIF image. "
                "Replace it, or leave it out with .ragkitignore."
            ) from error


def _prepare_for_ocr(image: "Image") -> "Image":
    """Return an image upright, in grey on white, and at a size that suits OCR."""
    import numpy as np
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Converting would clip 16 bits to white.
        levels = np.asarray(image, np.float32)
        image = Image.fromarray(levels * (255 / (levels.max() or 1)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L")
    # It is scaled by area, since a receipt or a screenshot is long, and its letters no larger.
    side = (image.width * image.height) ** 0.5
    return ImageOps.scale(
        image, min(max(side, _MIN_SIDE), _MAX_ENLARGEMENT * side, ocr.PICTURE_SIDE) / side
    )
