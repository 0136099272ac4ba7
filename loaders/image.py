"""Reads the words in an image file, by OCR."""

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
from ragkit.loaders.pdf.cleanup import mend
from ragkit.loaders.pdf.layout import text_of

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_SMALLEST_SIDE = 600  # a smaller picture is enlarged, so that its lines are found


@dataclass(frozen=True)
class ImageLoader:
    """Each frame of a TIFF is a page. `megapixels` is for one, and is checked before unpacking."""

    megapixels: int = 150

    def __post_init__(self) -> None:
        require_count("megapixels", self.megapixels)

    def __call__(self, data: bytes, source: str) -> Document:
        if not ocr.is_available():
            raise OcrNeededError(f"{source} is an image, so it needs OCR. {ocr.remedy()}")
        import numpy as np

        builder, has_words = Builder(), False
        for number, (picture, is_page) in enumerate(self._pictures(data, source, builder), 1):
            where = f"page {number} of {source}" if is_page else source
            if is_page:
                builder.page()
            if ocr.is_blank(np.asarray(picture.reduce(max(picture.size) // 1000 + 1))):
                continue
            reading = ocr.read(np.asarray(picture), source)
            builder.paragraph(mend([text_of(reading.lines)])[0])
            builder.warnings += reading.warnings(where)
            has_words |= bool(reading.lines)
        if not has_words:
            raise LoadError(f"OCR found no text in {source}. Leave it out with .ragkitignore.")
        return builder.document(source, {"format": "image"})

    def _pictures(
        self, data: bytes, source: str, builder: Builder
    ) -> Iterator[tuple["Image", bool]]:
        """Each with whether it is one page of several."""
        from PIL import Image

        too_large = FileLimitError(
            f"{source} has too many pixels to read: the limit is {self.megapixels} million. "
            "Scale it down, or leave it out with .ragkitignore."
        )
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(io.BytesIO(data), formats=_FORMATS)
            frames = getattr(image, "n_frames", 1)
            if frames > 1 and image.format not in ("TIFF", "MPO"):  # a photo's second is a preview
                builder.warnings.append(f"{source} is animated, and only its first frame is read.")
            pages = frames if image.format == "TIFF" else 1
            for index in range(pages):
                image.seek(index)
                if image.width * image.height > self.megapixels * 1e6:
                    raise too_large
                yield _for_reading(image), pages > 1
        except LoadError:
            raise
        except Image.DecompressionBombError as error:
            raise too_large from error
        except Exception as error:  # a damaged file can fail in any way
            raise LoadError(
                f"{source} is damaged, or is not a PNG, JPEG, TIFF, WebP, BMP or GIF image. "
                "Replace it, or leave it out with .ragkitignore."
            ) from error


def _for_reading(image: "Image") -> "Image":
    """Upright, grey, on white, and of a size that suits OCR."""
    import numpy as np
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # converting would clip 16 bits to white
        levels = np.asarray(image, np.float32)
        image = Image.fromarray(levels * (255 / (levels.max() or 1)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L")
    # By area, since a receipt or a screenshot of a web page is long, and its letters no larger.
    side = (image.width * image.height) ** 0.5
    return ImageOps.scale(image, min(max(side, _SMALLEST_SIDE), 3 * side, ocr.SIDE) / side)
