"""XLSX, XLSB, XLS and ODS workbooks are read with each sheet as a heading and a table."""

from collections.abc import Iterator
from dataclasses import dataclass

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive, damaged_file_error
from ragkit.loaders.builder import Builder
from ragkit.loaders.office.blocks import finish_document
from ragkit.loaders.office.ole import decrypt_if_needed
from ragkit.loaders.spreadsheets.sheets import add_sheet
from ragkit.loaders.spreadsheets.stored import StoredSheet, visible_sheet


@dataclass(frozen=True)
class WorkbookLoader:
    """This loads a workbook as it is shown: formulas give their results, and hidden parts none."""

    def __call__(self, data: bytes, source: str) -> Document:
        data, builder = decrypt_if_needed(data, source), Builder()
        kind = _detect_format(data, source)
        try:
            sheets = [visible_sheet(sheet, source) for sheet in _read_sheets(data, source, kind)]
        except LoadError:
            raise
        except BaseException as error:
            is_panic = type(error).__name__ == "PanicException"  # Rust's, which is no Exception
            if not (isinstance(error, Exception) or is_panic):
                raise
            raise damaged_file_error(source, error) from error
        for sheet in sheets:
            if sheet.rows or any(sheet.below) or sheet.above:
                builder.heading(sheet.name, 1)
            add_sheet(builder, sheet)
        return finish_document(builder, source, {"format": kind})


def _read_sheets(data: bytes, source: str, kind: str) -> Iterator[StoredSheet]:
    """Choose the format's reader, which is imported only now."""
    if kind == "xls":
        from ragkit.loaders.spreadsheets.xls import read_xls

        return read_xls(data)
    if kind == "ods":
        from ragkit.loaders.spreadsheets.ods import read_ods

        return read_ods(data, source)
    from ragkit.loaders.spreadsheets.xlsx import read_xlsx

    return read_xlsx(data, source)


def _detect_format(data: bytes, source: str) -> str:
    if not data.startswith(b"PK"):
        return "xls"
    archive = Archive(data, source)  # which refuses one that unpacks past the limit
    if "content.xml" in archive:
        return "ods"
    return "xlsb" if "xl/workbook.bin" in archive else "xlsx"
