"""Draws a page of a PDF as a PNG, for people to look at."""

import struct
import zlib
from contextlib import closing

from ragkit.loaders.pdf.engines import opened_by_pdfium

_LONGEST_SIDE = 2000  # pixels: sharp on half of a dense screen, and 12 MB at most to draw
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB = 2
_QUICK = 3  # zlib's level


def render_page(data: bytes, number: int) -> bytes:
    """Page `number`, from 1, as it is shown: turned and cropped, and of one size however large."""
    import numpy as np

    with opened_by_pdfium(data) as pdf:
        pdf.init_forms()  # or what was filled in is not drawn
        with closing(pdf[number - 1]) as page:
            scale = (_LONGEST_SIDE - 0.5) / max(page.get_size())  # sides are rounded up
            with closing(page.render(scale, rev_byteorder=True)) as bitmap:
                width, height = bitmap.width, bitmap.height
                # Each row of a PNG begins with the number of its filter, and 0 is none.
                rows = np.pad(bitmap.to_numpy().reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", width, height, 8, _RGB, 0, 0, 0)
    parts = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), _QUICK), b"IEND")
    return _SIGNATURE + b"".join(
        struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
        for part in parts
    )
