"""Reads the words in a picture with RapidOCR, which is imported only when one is read."""

import math
import threading
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ragkit.core.errors import LoadError
from ragkit.inference.runtime import silent_runtime
from ragkit.loaders import limits

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ragkit.loaders.pdf.layout import Line

SIDE = 1750  # of a square with as many pixels as a picture is read at: 180 dpi for a page

_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}
_LEGIBLE = 0.6  # a line with a lower score is mostly wrong
_UPRIGHT = 0.9  # a picture with a lower mean score is tried the other way up
_lock = threading.Lock()  # one reading takes every core


@dataclass(frozen=True)
class Reading:
    lines: list["Line"]
    illegible: int  # how many more were seen

    def warnings(self, where: str) -> list[str]:
        if not self.lines:
            return [f"OCR found no text on {where}."]
        if self.illegible:
            return [f"OCR could not make out {self.illegible} of the lines on {where}."]
        return []


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def is_available() -> bool:
    """Whether the reading that is under way may use it."""
    return limits.current_options().ocr and is_installed()


def remedy() -> str:
    """What to tell someone whose file needs OCR when it is not available."""
    if is_installed():
        return "That is slow, so only `ragkit index` reads it."
    return "Install that with: pip install 'ragkit[ocr]'"


def is_blank(grey: "NDArray[Any]") -> bool:
    """For a picture some 800 pixels long, where one short word darkens 40 of them."""
    import numpy as np

    return int(np.count_nonzero(abs(grey - np.median(grey)) > 40)) < 20


def read(picture: "NDArray[Any]", source: str) -> Reading:
    """The lines in a grey picture, which may lie on any side."""
    import numpy as np

    found = _recognise(picture, source)
    if sum(_is_tall(corners) * len(text) for corners, text, _ in found) > _letters(found) / 2:
        picture = np.rot90(picture)
        found = _recognise(picture, source)
    if found and _confidence(found) < _UPRIGHT:
        found = max(found, _recognise(np.rot90(picture, 2), source), key=_confidence)
    legible = [(corners, text) for corners, text, score in found if score >= _LEGIBLE]
    return Reading(_straightened(legible), len(found) - len(legible))


Found = list[tuple[Any, str, float]]  # four corners clockwise from the top left, text and score


def _recognise(picture: "NDArray[Any]", source: str) -> Found:
    try:
        with _lock:
            result = _engine()(picture.copy())
    except Exception as error:  # it has native parts, and their failures have no common class
        raise LoadError(
            f"OCR failed on {source} ({type(error).__name__}: {error}). "
            "Run pip install --force-reinstall 'ragkit[ocr]', or leave it out with .ragkitignore."
        ) from error
    if not getattr(result, "txts", None):
        return []
    return list(zip(result.boxes.tolist(), result.txts, result.scores, strict=True))


@cache
def _engine() -> Any:
    silent_runtime()
    import rapidocr

    # Named outright, a missing model is an error. Otherwise RapidOCR would download it.
    folder = Path(rapidocr.__file__).parent / "models"
    return rapidocr.RapidOCR(
        params={
            **{f"{step}.model_path": str(folder / name) for step, name in _MODELS.items()},
            "Global.log_level": "critical",
            # Callers scale by area. By its sides, a long picture would be shrunk or blown up.
            "Global.max_side_len": 16000,
            "Global.use_vertical_padding": False,
            "Det.limit_side_len": 32,
            "Global.text_score": 0.0,
            "Global.use_cls": False,  # it turns single lines, which leaves them in reverse order
        }
    )


def _is_tall(corners: Any) -> bool:
    return math.dist(corners[0], corners[3]) > 1.5 * math.dist(corners[0], corners[1])


def _letters(found: Found) -> int:
    return sum(len(text) for _, text, _ in found)


def _confidence(found: Found) -> float:
    return sum(score * len(text) for _, text, score in found) / (_letters(found) or 1)


def _straightened(found: list[tuple[Any, str]]) -> list["Line"]:
    """A scan is seldom straight, and one degree puts the end of a row level with the next row."""
    from statistics import median

    from ragkit.loaders.pdf.layout import Line, by_position

    longest = sorted(found, key=lambda each: -len(each[1]))[: len(found) // 3 + 1]
    slope = median([(b[1] - a[1]) / max(b[0] - a[0], 1) for (a, b, _, _), _ in longest] or [0])
    lines = []
    for corners, text in found:
        xs = [x + slope * y for x, y in corners]
        ys = [y - slope * x for x, y in corners]
        lines.append(Line(text.strip(), min(xs), min(ys), max(xs), max(ys)))
    return by_position(lines)
