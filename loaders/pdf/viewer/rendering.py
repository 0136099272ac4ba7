"""Render a page of a PDF as a PNG, for people to look at."""

import struct
import zlib
from contextlib import closing

from ragkit.loaders.pdf.engines import open_with_pdfium

_MAX_SIDE = 2000  # In pixels. It is sharp on half of a dense screen, and takes 12 MB at most.
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB_COLOUR_TYPE = 2
_ZLIB_LEVEL = 3  # A low level is quick.


def render_page(data: bytes, number: int) -> bytes:
    """Return page `number`, from 1, as a PNG: rotated, cropped and scaled to a fixed size."""
    import numpy as np

    with open_with_pdfium(data) as pdf:
        pdf.init_forms()  # Without this, what was filled in is not drawn.
        with closing(pdf[number - 1]) as page:
            scale = (_MAX_SIDE - 0.5) / max(page.get_size())  # Sides are rounded up.
            with closing(page.render(scale, rev_byteorder=True)) as bitmap:
                width, height = bitmap.width, bitmap.height
                # Each row of a PNG begins with the number of its filter, and 0 is none.
                rows = np.pad(bitmap.to_numpy().reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", width, height, 8, _RGB_COLOUR_TYPE, 0, 0, 0)
    parts = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), _ZLIB_LEVEL), b"IEND")
    return _PNG_SIGNATURE + b"".join(
        struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
        for part in parts
    )
