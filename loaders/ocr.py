"""Recognize the text in a picture with RapidOCR, which is imported only when it is needed."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ragkit.core.errors import LoadError
from ragkit.inference.runtime import silent_runtime
from ragkit.loaders import limits

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ragkit.loaders.pdf.lines import Line
    from ragkit.loaders.pdf.tables.model import PageTable

# A picture is read with as many pixels as a square of this side, which is 180 dpi for a page.
PICTURE_SIDE = 1750

_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}
_MIN_LINE_SCORE = 0.6  # A line with a lower score is mostly wrong.
_MIN_UPRIGHT_SCORE = 0.9  # A picture with a lower mean score is tried the other way up.
_MIN_SIDEWAYS_RATIO = 1.5  # A line that is this much taller than wide lies on its side.
_MIN_SLOPED_LENGTH = 15  # in characters
_MIN_INK_CONTRAST = 40  # Ink differs from the paper by more than this many grey levels.
_MIN_INK_PIXELS = 20  # One short word darkens 40 pixels of a picture that is some 800 long.
_lock = threading.Lock()  # One recognition takes every core.


class _Detection(NamedTuple):
    """A detection is a line as RapidOCR gives it. Its corners go clockwise from the top left."""

    corners: list[list[float]]
    text: str
    score: float


@dataclass(frozen=True)
class OcrResult:
    """A result holds a picture's lines in reading order, and counts those that were illegible."""

    lines: list["Line"]
    illegible: int
    tables: Sequence["PageTable"] = ()

    def warnings(self, where: str) -> list[str]:
        """Return what to tell the user about the picture that `where` names."""
        if not self.lines:
            return [f"OCR found no text on {where}."]
        if self.illegible:
            return [f"OCR could not make out {self.illegible} of the lines on {where}."]
        return []


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def is_available() -> bool:
    """Return whether the load that is under way may use OCR."""
    return limits.current_options().ocr and is_installed()


def remedy() -> str:
    """Return what to tell someone whose file needs OCR when it is not available."""
    if is_installed():
        return "That is slow, so only `ragkit index` reads it."
    return "Install that with: pip install 'ragkit[ocr]'"


def is_blank(grey: "NDArray[Any]") -> bool:
    """Return whether a grey picture, some 800 pixels long, has too little ink for a word."""
    import numpy as np

    ink = abs(grey - np.median(grey)) > _MIN_INK_CONTRAST
    return int(np.count_nonzero(ink)) < _MIN_INK_PIXELS


def recognize(picture: "NDArray[Any]", source: str) -> OcrResult:
    """Recognize the lines in a grey picture, which may lie on any side."""
    import numpy as np

    detections = _detect(picture, source)
    sideways = [detection for detection in detections if _is_sideways(detection)]
    if _count_letters(sideways) > _count_letters(detections) / 2:
        picture = np.rot90(picture)
        detections = _detect(picture, source)
    if detections and _mean_score(detections) < _MIN_UPRIGHT_SCORE:
        detections = max(detections, _detect(np.rot90(picture, 2), source), key=_mean_score)
    legible = [detection for detection in detections if detection.score >= _MIN_LINE_SCORE]
    lines, tables = _lay_out(_deskew(legible))
    return OcrResult(lines, len(detections) - len(legible), tables)


def _detect(picture: "NDArray[Any]", source: str) -> list[_Detection]:
    try:
        with _lock:
            result = _engine()(picture.copy())
    except Exception as error:  # It has native parts, and their failures have no common class.
        raise LoadError(
            f"OCR failed on {source} ({type(error).__name__}: {error}). "
            "Run pip install --force-reinstall 'ragkit[ocr]', or leave it out with .ragkitignore."
        ) from error
    if not getattr(result, "txts", None):
        return []
    lines = zip(result.boxes.tolist(), result.txts, result.scores, strict=True)
    return [_Detection(*line) for line in lines]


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
            "Global.use_cls": False,  # It turns single lines, which leaves them in reverse order.
        }
    )


def _is_sideways(detection: _Detection) -> bool:
    top_left, top_right, _, bottom_left = detection.corners
    return math.dist(top_left, bottom_left) > _MIN_SIDEWAYS_RATIO * math.dist(top_left, top_right)


def _count_letters(detections: list[_Detection]) -> int:
    return sum(len(detection.text) for detection in detections)


def _mean_score(detections: list[_Detection]) -> float:
    """Return the mean score, with each line weighted by its length."""
    total = sum(detection.score * len(detection.text) for detection in detections)
    return total / (_count_letters(detections) or 1)


def _deskew(detections: list[_Detection]) -> list["Line"]:
    """Straighten the lines by the slope of the long ones, since a short one's is mostly noise.

    A scan is seldom straight, and one degree puts the end of a row level with the next row.
    """
    from statistics import median

    from ragkit.loaders.pdf.lines import Line

    slopes = []
    for detection in (it for it in detections if len(it.text) >= _MIN_SLOPED_LENGTH):
        (left_x, left_y), (right_x, right_y), _, _ = detection.corners
        slopes.append((right_y - left_y) / max(right_x - left_x, 1))
    slope = median(slopes or [0])
    lines = []
    for corners, text, _ in detections:
        xs = [x + slope * y for x, y in corners]
        ys = [y - slope * x for x, y in corners]
        lines.append(Line(text.strip(), min(xs), min(ys), max(xs), max(ys)))
    return lines


def _lay_out(pieces: list["Line"]) -> tuple[list["Line"], list["PageTable"]]:
    """Return the lines in reading order, with one for each row of a table, and the tables."""
    from ragkit.loaders.pdf.graphics import Graphics
    from ragkit.loaders.pdf.layout import insert_block, sort_by_position
    from ragkit.loaders.pdf.tables.finder import find_tables

    tables = find_tables([piece for piece in pieces if piece.text], Graphics())
    taken = {word for table in tables for word in table.words}
    lines = sort_by_position([piece for piece in pieces if piece not in taken])
    for table in tables:
        lines = insert_block(lines, table.lines)
    return lines, tables
