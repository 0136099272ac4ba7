"""A Word 97-2003 file is parsed by anydoc, whose blocks become those of the other formats."""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import damaged_file_error
from ragkit.loaders.builder import Builder
from ragkit.loaders.office.blocks import (
    Block,
    CellBlocks,
    Covered,
    InlineText,
    Paragraph,
    finish_document,
    table_blocks,
    write_blocks,
)
from ragkit.loaders.office.doc_hidden import blank_hidden_text
from ragkit.loaders.office.numbering import numeral
from ragkit.loaders.office.ole import read_stream

if TYPE_CHECKING:
    import anydoc

# anydoc does not report raised text. These are Word's records for it: sprmCIss and sprmCHpsPos.
_RAISED_TEXT = re.compile(rb"\x48\x2a\x01|\x45\x48[\x05-\x30]\0")
_FIELD_CODE = re.compile("\x13[^\x13-\x15]*")  # as of an entry for the index, which is hidden
_WORD_6_AND_95 = range(101, 106)  # the versions that their files state
_SERIES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


@dataclass(frozen=True)
class DocLoader:
    """This loads DOC. A note follows its paragraph."""

    def __call__(self, data: bytes, source: str) -> Document:
        import anydoc

        try:
            stream = read_stream(data, "WordDocument")
        except Exception as error:  # On a damaged container, olefile can fail in any way.
            raise damaged_file_error(source, error) from error
        if int.from_bytes(stream[2:4], "little") in _WORD_6_AND_95:
            raise old_text_error(source, "Word 6 or Word 95")
        builder = Builder()
        # anydoc tells what is wrong with a file whose tables are encrypted or cannot be read.
        with suppress(OSError, LookupError, ValueError, struct.error):
            data, hidden = blank_hidden_text(data)
            builder.hide(_FIELD_CODE.sub("", hidden))
        try:
            parsed = anydoc.to_document(data, "doc")
        except (anydoc.EncryptedError, anydoc.UnsupportedError, anydoc.ResourceLimitError) as error:
            raise LoadError(
                f"{source} is an old Word file that ragkit cannot read ({error}). "
                "Save it as DOCX, as with `soffice --convert-to docx`."
            ) from error
        except anydoc.ConvertError as error:
            raise damaged_file_error(source, error) from error
        if _RAISED_TEXT.search(stream):
            builder.warnings.append(
                f"{source} has raised text, which is read as level, so 10^6 would read as 106. "
                "Save it as DOCX to keep that."
            )
        write_blocks(builder, _Reader(parsed.notes).blocks(parsed.blocks))
        return finish_document(builder, source, {"format": "doc"})


def old_text_error(source: str, program: str) -> LoadError:
    return LoadError(
        f"{source} is a file of {program}, which ragkit cannot read. "
        "Save it as DOCX, as with `soffice --convert-to docx`."
    )


class _Reader:
    def __init__(self, notes: Iterable["anydoc.Note"]) -> None:
        self._notes = {note.id: note.blocks for note in notes}
        self._note_numbers = count(1)

    def blocks(
        self, blocks: Iterable["anydoc.Block"], label: str = "", indent: int = 0
    ) -> Iterator[Block]:
        """Convert blocks. `label` is the bullet or the number of the first, in a list's item."""
        for block in blocks:
            if block.content is not None:
                line = InlineText()
                self._inline(block.content, line)
                yield from line.blocks(block.level or 0, label, max(indent - 1, 0))
            elif block.list is not None:
                yield from self._items(block.list, indent + 1)
            elif block.table is not None:
                rows = [self._cells(row, number) for number, row in enumerate(block.table.grid)]
                yield from table_blocks(rows, block.table.header_rows)
            elif block.blocks is not None:
                yield from self.blocks(block.blocks)
            elif block.text:
                yield Paragraph(block.text)
            label = ""

    def _items(self, items: "anydoc.List", indent: int) -> Iterator[Block]:
        for number, item in enumerate(items.items, items.start):
            counted = f"{numeral(number, _SERIES.get(items.marker, '1'))}."
            label = "-" if items.marker == "bullet" else item.marker_label or counted
            yield from self.blocks(item.blocks, label, indent)

    def _cells(self, row: Iterable["anydoc.CellSlot"], number: int) -> list[CellBlocks]:
        cells: list[CellBlocks] = []
        for slot in row:
            if slot.cell is not None:
                cells.append(list(self.blocks(slot.cell.blocks)))
            else:
                cells.append(Covered.FROM_LEFT if slot.origin_row == number else Covered.FROM_ABOVE)
        return cells

    def _inline(self, content: Iterable["anydoc.Inline"], line: InlineText) -> None:
        for part in content:
            if part.kind == "line_break":
                line.add("\n")
            elif part.kind == "checkbox":
                line.add("☒" if part.checked else "☐")
            elif (note := self._notes.pop(part.note_id or "", None)) is not None:
                line.add_note(next(self._note_numbers), self.blocks(note))
            elif part.content is not None:
                first_run = len(line.runs)
                self._inline(part.content, line)
                line.add_address(part.target and part.target.value, first_run)
            elif part.kind == "image":
                line.alt = part.alt or ""
            else:
                line.add(part.text or "", "struck" if part.style and part.style.strike else "plain")
