"""RTF is read as it shows with all tracked changes accepted."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile

from ragkit.core.documents import Document
from ragkit.loaders.archives import damaged_file_error
from ragkit.loaders.builder import Builder
from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in, is_tiny
from ragkit.loaders.links import field_address
from ragkit.loaders.office.blocks import (
    MIN_RAISED_HALF_POINTS,
    Block,
    CellBlocks,
    Covered,
    InlineText,
    TextStyle,
    finish_document,
    flatten,
    headers_and_footers,
    heading_level,
    table_blocks,
    write_blocks,
)
from ragkit.loaders.office.numbering import decode_symbol_font
from ragkit.loaders.office.rtf_syntax import (
    CHARACTERS,
    Fonts,
    Group,
    Word,
    field_code,
    find_styles_with,
    parse,
    read_colours,
    symbol_field,
    without_stand_ins,
)

_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{\\rtf")
_HIDDEN = re.compile(
    "fonttbl|colortbl|stylesheet|info|filetbl|revtbl|list(override)?table|pict|nonshppict|fldinst"
    "|objdata|annotation|xe|tc|pn|nonesttables|a?ftn(sepc?|cn)|mmathPict|m[a-zA-Z]+Pr|NeXTGraphic"
)
_VISIBLE = ("ud", "nesttableprops", "moMath", "moMathPara")  # although they are marked optional
_MARGIN = re.compile("(header|footer)[lrf]?")
_OPERANDS = {"mnum": "(", "mden": "/(", "msup": "^(", "msub": "_(", "mrad": "√(", "md": "("}
# The page has a colour, or a drawing or a table that text may lie over.
_BACKDROP = re.compile(rb"\\(?:background|do|shpwr[035]|shpfblwtxt1|tp[hv][a-z]+)(?![a-z])")
_CELL_PATTERN = re.compile("clshdng|clbg|trcbpat|trshdng|trbg")
_SHADES = ("highlight", "chcbpat", "cbpat")  # from the front to the back
_RUN_LOOKS = ("cs", "fs", "cf", "highlight", "chcbpat")
# With one of these, text may show whatever its colour: by its edge, on a pattern, or in a frame.
_RUN_EFFECTS = ("outl", "shad", "embo", "impr", "chshdng", "cb")
_PARAGRAPH_EFFECTS = tuple("shading absw posx posy phmrg phpg phcol pvmrg pvpg pvpara".split())
# For a control word, the setting that it changes, and its value if the word has no number.
_SETTINGS = {
    **{name: (name, 0) for name in ("f", "s", "ilvl", "outlinelevel", "cbpat", *_RUN_LOOKS)},
    **{name: (name, 1) for name in (*_RUN_EFFECTS, *_PARAGRAPH_EFFECTS)},
    **{name: (name, 1) for name in ("uc", "v", "deleted", "strike", "super", "intbl", "itap")},
    "mvf": ("deleted", 1),
    "striked": ("strike", 1),
    "nosupersub": ("super", 0),
    "up": ("up", 6),
}
_RESETS = {
    "plain": ("f", "v", "deleted", "strike", "super", "up", *_RUN_LOOKS, *_RUN_EFFECTS),
    "pard": ("s", "intbl", "itap", "ilvl", "outlinelevel", "cbpat", *_PARAGRAPH_EFFECTS),
}
_COVERED = {"clmrg": Covered.FROM_LEFT, "clvmrg": Covered.FROM_ABOVE}
_Settings = dict[str, int]
_EDGE_TOLERANCE = 50  # The edges of one column differ between rows by up to this many twips.


@dataclass(frozen=True)
class RtfLoader:
    """This loads RTF. A note or text box follows its paragraph, and headers come last."""

    def __call__(self, data: bytes, source: str) -> Document:
        if not _START.match(data):
            raise damaged_file_error(source, "it does not begin as RTF does")
        builder = Builder()
        root = parse(data, source, builder.warnings)
        reader = _Reader(root, Fonts(root, source, builder.warnings))
        page = UNKNOWN if _BACKDROP.search(data) else WHITE
        write_blocks(builder, reader.blocks(root, {}, page))
        write_blocks(builder, headers_and_footers(reader.headers_and_footers))
        builder.hide("".join(reader.hidden_text))
        metadata = {
            fact.name: flatten(reader.blocks(fact, {}))
            for info in root.find("info")
            for fact in info.find("title", "author")
        }
        return finish_document(builder, source, {"format": "rtf", **metadata})


class _Reader:
    def __init__(self, root: Group, fonts: Fonts) -> None:
        self.headers_and_footers: list[Block] = []
        self.hidden_text: list[str] = []
        self._fonts = fonts
        self._colours = read_colours(root)
        self._shaded_styles = find_styles_with(root, _SHADES + _RUN_EFFECTS + _PARAGRAPH_EFFECTS)
        self._note_numbers = count(1)
        self._high_surrogate = ""
        opening = Group(list(takewhile(lambda item: isinstance(item, Word), root.items)))
        self._defaults = {"uc": opening.words().get("uc", 1) or 0}
        self._levels: dict[int | None, int] = {}  # a style's name is read like any other text
        self._levels = {
            style.words().get("s"): self._level(style)
            for sheet in root.find("stylesheet")
            for style in sheet.items
            if isinstance(style, Group) and "s" in style.words()
        }
        self.hidden_text.clear()

    def blocks(self, group: Group, outer: _Settings, ground: str = UNKNOWN) -> list[Block]:
        """Read a group that stands apart from the text around it, on a `ground` of some colour."""
        flow = _Flow(ground)
        kept = {name: outer[name] for name in ("f", "uc") if name in outer}
        self._read(group, flow, self._defaults | kept)
        return flow.finish()

    def _level(self, style: Group) -> int:
        if (outline := style.words().get("outlinelevel")) is not None:
            return _outline_level(outline)
        return heading_level(re.split("[,;]", flatten(self.blocks(style, {})))[0])

    def _read(self, group: Group, flow: "_Flow", settings: _Settings) -> None:
        for item in without_stand_ins(group, settings):
            if isinstance(item, Group):
                self._group(item, flow, settings)
            elif isinstance(item, bytearray):
                self._add(self._fonts.decode(bytes(item), settings.get("f")), flow, settings)
            elif item.name == "u" and item.number is not None:
                self._add(self._character(item.number, settings), flow, settings)
            else:
                self._word(item, flow, settings)

    def _add(self, text: str, flow: "_Flow", settings: _Settings) -> None:
        is_raised = settings.get("super") or settings.get("up", 0) >= MIN_RAISED_HALF_POINTS
        text_style: TextStyle = (
            "struck" if settings.get("strike") else "raised" if is_raised else "plain"
        )
        if _is_hidden(settings):
            self.hidden_text.append("" if settings.get("deleted") else text)
        elif text.strip() and self._is_unseen(flow, settings):
            self.hidden_text.append(text)
            flow.line.add("" if flow.line.runs and flow.line.runs[-1][0] == " " else " ")
        else:
            flow.line.add(text, text_style)

    def _is_unseen(self, flow: "_Flow", settings: _Settings) -> bool:
        """Tell whether text is tiny, or surely has the colour of its ground."""
        if is_tiny(settings.get("fs", 0) / 2):
            return True
        if not settings.get("cf") or any(map(settings.get, _RUN_EFFECTS + _PARAGRAPH_EFFECTS)):
            return False
        if self._shaded_styles & {settings.get("s", 0), settings.get("cs", 0)}:
            return False  # LibreOffice does not repeat in the text what a style inherits.
        shades = [*map(settings.get, _SHADES)]
        if tables := settings.get("itap") or settings.get("intbl"):
            if tables > 1 or not flow.layout.is_plain or len(flow.row) >= len(flow.layout.edges):
                return False
            shades.append(flow.layout.shades.get(len(flow.row)))
        grounds = (self._colours.get(shade, UNKNOWN) for shade in shades if shade)
        ground = next(filter(None, grounds), flow.ground)
        return blends_in(self._colours.get(settings["cf"], UNKNOWN), ground)

    def _character(self, code: int, settings: _Settings) -> str:
        unit = chr(code if 0xFFFF < code <= 0x10FFFF else code & 0xFFFF)
        high, self._high_surrogate = self._high_surrogate, ""
        if "\ud800" <= unit < "\udc00":
            self._high_surrogate = unit
            return "\ufffd" * len(high)
        text = (high + unit).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return decode_symbol_font(text, self._fonts.name(settings.get("f")))

    def _group(self, group: Group, flow: "_Flow", settings: _Settings) -> None:
        name = group.name
        if name in ("footnote", "shp", "shpgrp", "do", "listtext", "pntext"):
            if not _is_hidden(settings):
                self._aside(group, flow, settings)
        elif _MARGIN.fullmatch(name):
            self.headers_and_footers += self.blocks(group, settings)
        elif name == "upr":  # holds its text twice, the second time in Unicode
            for unicode in group.find("ud"):
                self._read(unicode, flow, dict(settings))
        elif name == "field" and (sign := symbol_field(group)):
            self._add(sign, flow, settings)
        elif name in ("pict", "shppict") and not _is_hidden(settings):
            flow.line.alt = self._fonts.decode(_shape_setting(group, b"wzDescription"), None)
        elif name == "field":
            first_run = len(flow.line.runs)
            self._read(group, flow, dict(settings))
            flow.line.add_address(field_address(field_code(group)), first_run)
        elif name in _OPERANDS:
            if text := flatten(self.blocks(group, settings)):
                self._add(f"{_OPERANDS[name]}{text})", flow, settings)
        elif name in _VISIBLE or not (group.is_optional or _HIDDEN.fullmatch(name)):
            self._read(group, flow, dict(settings))

    def _aside(self, group: Group, flow: "_Flow", settings: _Settings) -> None:
        if group.name == "footnote":
            flow.line.add_note(next(self._note_numbers), self.blocks(group, settings))
        elif group.name in ("listtext", "pntext"):
            label = flatten(self.blocks(group, settings))
            is_bullet = label == "o" or (len(label) == 1 and not label.isalnum())
            flow.label = "-" if is_bullet else label
        else:  # a shape has its text once more, as a frame for old readers
            for box in list(group.find("shptxt")) or group.find("dptxbxtext"):
                blocks = self.blocks(box, settings)
                if group.name == "shp" and _shape_setting(group, b"fHidden") == b"1":
                    self.hidden_text.append(f" {flatten(blocks)} ")
                else:
                    flow.line.after += blocks

    def _word(self, word: Word, flow: "_Flow", settings: _Settings) -> None:
        if word.name in _SETTINGS:
            name, default = _SETTINGS[word.name]
            settings[name] = default if word.number is None else word.number
        elif word.name in _RESETS:
            for name in _RESETS[word.name]:
                settings.pop(name, None)
        elif word.name in CHARACTERS:
            self._add(CHARACTERS[word.name], flow, settings)
        elif word.name in ("par", "sect", "page") and not settings.get("deleted"):
            self._end_paragraph(flow, settings, settings.get("itap") or settings.get("intbl", 0))
        elif word.name == "cell":
            self._end_paragraph(flow, settings, 1)
            flow.end_cell()
        elif word.name == "nestcell":
            self._end_paragraph(flow, settings, 2)
            flow.end_inner_cell()
        elif word.name in ("row", "nestrow"):
            (flow.end_row if word.name == "row" else flow.end_inner_row)()
            flow.layout.is_plain = False  # The next row's layout may come after its cells.
        elif word.name == "trowd":
            flow.layout = _RowLayout()
        elif word.name == "trhdr":
            flow.layout.is_header = True
        elif word.name == "clcbpat":
            flow.layout.shades[len(flow.layout.edges)] = word.number or 0
        elif _CELL_PATTERN.match(word.name) and word.number != 0:
            flow.layout.is_plain = False
        elif word.name in _COVERED:
            flow.layout.covered[len(flow.layout.edges)] = _COVERED[word.name]
        elif word.name == "cellx":
            flow.layout.edges.append(word.number or 0)

    def _end_paragraph(self, flow: "_Flow", settings: _Settings, tables: int) -> None:
        outline = settings.get("outlinelevel")
        level = (
            self._levels.get(settings.get("s"), 0) if outline is None else _outline_level(outline)
        )
        self.hidden_text.append(" ")
        flow.end_paragraph(level, settings.get("ilvl", 0), tables)


def _outline_level(metadata: int) -> int:
    return metadata + 1 if 0 <= metadata < 9 else 0


def _is_hidden(settings: _Settings) -> bool:
    return bool(settings.get("v") or settings.get("deleted"))


def _shape_setting(shape: Group, name: bytes) -> bytes:
    pairs = ([part.raw() for part in it.find("sn", "sv")] for it in shape.find("sp"))
    return next((pair[-1] for pair in pairs if pair[:1] == [name]), b"")


@dataclass
class _RowLayout:
    """This holds the right edge of each cell in a row, and the cells that are merged away."""

    edges: list[int] = field(default_factory=list)
    covered: dict[int, Covered] = field(default_factory=dict)
    is_header: bool = False
    shades: dict[int, int] = field(default_factory=dict)
    is_plain: bool = True  # whether `shades` tells the colour of each cell


class _Flow:
    """This gathers the blocks of the body, a note or a header, of which RTF marks only the ends."""

    def __init__(self, ground: str) -> None:
        self.ground = ground
        self.line = InlineText()
        self.label = ""
        self.layout = _RowLayout()
        self._header_rows = 0
        self._blocks: list[Block] = []
        self._cell: list[Block] = []
        self.row: list[CellBlocks] = []
        self._rows: list[tuple[list[CellBlocks], list[int]]] = []
        self._inner_row: list[CellBlocks] = []
        self._inner_cell: list[Block] = []
        self._inner_rows: list[list[CellBlocks]] = []

    def end_paragraph(self, level: int, indent: int, tables: int) -> None:
        """End a paragraph that stands within so many `tables`."""
        blocks = self.line.blocks(level, self.label, indent)
        self.line, self.label = InlineText(), ""
        if tables > 1:
            self._inner_cell += blocks
            return
        self.end_inner_row()
        self._cell += table_blocks(self._inner_rows)
        self._inner_rows = []
        if tables:
            self._cell += blocks
        else:
            self._end_table()
            self._blocks += blocks

    def end_cell(self) -> None:
        self.row.append(self._cell)
        self._cell = []

    def end_inner_cell(self) -> None:
        self._inner_row.append(self._inner_cell)
        self._inner_cell = []

    def end_row(self) -> None:
        if self.row:
            cells = [self.layout.covered.get(n, cell) for n, cell in enumerate(self.row)]
            if self.layout.is_header and self._header_rows == len(self._rows):
                self._header_rows += 1
            self._rows.append((cells, self.layout.edges[: len(cells)]))
        self.row = []

    def end_inner_row(self) -> None:
        if self._inner_cell:
            self.end_inner_cell()
        if self._inner_row:
            self._inner_rows.append(self._inner_row)
        self._inner_row = []

    def finish(self) -> list[Block]:
        self.end_paragraph(0, 0, 0)
        return self._blocks

    def _end_table(self) -> None:
        self.end_row()
        grid = max((edges for _, edges in self._rows), key=len, default=[])
        rows = [_align_to_grid(*row, grid) for row in self._rows]
        self._blocks += table_blocks(rows, self._header_rows) + self._cell
        self._rows, self._cell, self._header_rows = [], [], 0


def _align_to_grid(
    cells: list[CellBlocks], edges: list[int], grid: Sequence[int]
) -> list[CellBlocks]:
    """Place cells by their edges, since Word stores merged cells as one wide cell."""
    if len(cells) >= len(grid) or len(edges) < len(cells):
        return cells
    row: list[CellBlocks] = []
    for cell, edge in zip(cells, edges, strict=True):
        row.append(cell)
        row += [Covered.FROM_LEFT] * (bisect_right(grid, edge + _EDGE_TOLERANCE) - len(row))
    return row
