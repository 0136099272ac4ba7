"""The zip and OLE formats begin with the same bytes, so they are told apart by their content."""

import re
from dataclasses import dataclass

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive, damaged_file_error
from ragkit.loaders.detection import OLD_FORMATS
from ragkit.loaders.epub import EpubLoader
from ragkit.loaders.mail.outlook import OutlookLoader
from ragkit.loaders.office import ole
from ragkit.loaders.office.doc import DocLoader, old_text_error
from ragkit.loaders.office.docx import DocxLoader
from ragkit.loaders.office.odp import OdpLoader
from ragkit.loaders.office.odt import OdtLoader
from ragkit.loaders.office.pptx import PptxLoader
from ragkit.loaders.registry import Loader
from ragkit.loaders.spreadsheets.workbook import WorkbookLoader
from ragkit.loaders.zip import ZipLoader

# What a package declares itself to be, in its list of content types or its `mimetype`.
_LOADERS: dict[bytes, Loader] = {
    b"wordprocessingml": DocxLoader(),
    b"ms-word.": DocxLoader(),
    b"presentationml": PptxLoader(),
    b"ms-powerpoint.": PptxLoader(),
    b"spreadsheetml": WorkbookLoader(),
    b"ms-excel.": WorkbookLoader(),
    b"opendocument.spreadsheet": WorkbookLoader(),
    b"opendocument.text": OdtLoader(),
    b"opendocument.presentation": OdpLoader(),
    b"epub+zip": EpubLoader(),
}
_OLE_LOADERS: dict[str, Loader] = {
    "xls": WorkbookLoader(),
    "doc": DocLoader(),
    "msg": OutlookLoader(),
}
_BARE_WORKBOOK = re.compile(rb"\x09[\0\2\4\x08][\x04-\x14]\0")  # as Excel 2 to 4 save one
_OLD_SIGNATURES = {  # of other files that are named .doc
    b"\x9b\xa5": "Word 1",
    b"\xdb\xa5": "Word 2",
    b"\x31\xbe\0\0": "Word for DOS or Write",
    b"\xfe\x37\0": "Word for Macintosh",
    b"\xffWPC": "WordPerfect",
}
_PARTS = {
    "word/document.xml": b"wordprocessingml",
    "ppt/presentation.xml": b"presentationml",
    "xl/workbook.xml": b"spreadsheetml",
    "xl/workbook.bin": b"spreadsheetml",
    "META-INF/container.xml": b"epub+zip",
}


@dataclass(frozen=True)
class ContainerLoader:
    """This loader passes a zip or OLE file to the loader for what is inside."""

    def __call__(self, data: bytes, source: str) -> Document:
        if not data:
            raise LoadError(f"{source} is empty: it has 0 bytes. Replace it, or delete it.")
        if _BARE_WORKBOOK.match(data):
            return WorkbookLoader()(data, source)
        if kind := next((it for mark, it in _OLD_SIGNATURES.items() if data.startswith(mark)), ""):
            raise old_text_error(source, kind)
        data = ole.decrypt_if_needed(data, source)
        if data.startswith(ole.SIGNATURE):
            if (kind := ole.detect_ole_type(data)) in OLD_FORMATS:
                raise LoadError(f"{source} is {OLD_FORMATS[kind]}.")
            if kind not in _OLE_LOADERS:
                raise damaged_file_error(source, "it holds no document that ragkit knows")
            return _OLE_LOADERS[kind](data, source)
        declared = _declared_type(Archive(data, source))
        if loader := next((it for mark, it in _LOADERS.items() if mark in declared), None):
            return loader(data, source)
        if not declared and source.lower().endswith(".zip"):
            return ZipLoader()(data, source)
        raise LoadError(
            f"{source} is a zip file with no document that ragkit reads. "
            "Unpack it, or save it as PDF, DOCX, PPTX or XLSX."
        )


def _declared_type(archive: Archive) -> bytes:
    """Return a package's type. Its main part decides, since it also lists embedded files' types."""
    if kind := next((kind for part, kind in _PARTS.items() if part in archive), None):
        return kind
    if "[Content_Types].xml" in archive:
        types = (part.get("ContentType", "") for part in archive.xml("[Content_Types].xml"))
        return " ".join(kind for kind in types if ".main" in kind).encode()
    return archive.read("mimetype") if "mimetype" in archive else b""
