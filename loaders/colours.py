"""Tell text that is tiny or has its ground's colour. A colour is `RRGGBB`, or else unknown."""

import re

WHITE = "FFFFFF"
UNKNOWN = "?"
MIN_SEEN_CONTRAST = 10  # Out of 255. The palest watermarks are 5% grey, which is 13.
MIN_LEGIBLE_SIZE = 1.5  # In points.

_COLOUR = re.compile("#?([0-9a-f]{6})", re.I)


def blends_in(ink: str, ground: str) -> bool:
    """Tell whether two colours are known, and too alike for a person to tell apart."""
    if not ((one := _COLOUR.fullmatch(ink)) and (other := _COLOUR.fullmatch(ground))):
        return False
    channels = zip(bytes.fromhex(one[1]), bytes.fromhex(other[1]), strict=True)
    return all(abs(a - b) < MIN_SEEN_CONTRAST for a, b in channels)


def is_tiny(points: float) -> bool:
    """Tell whether a font's size is too small to read. A size of 0 is unknown."""
    return 0 < points < MIN_LEGIBLE_SIZE
