"""Detect a file's type from its content, then from its extension.

A type is named by its usual extension, such as `.html`.
"""

import re
from pathlib import PurePosixPath

HEAD_SIZE = 2048
CONTAINER = ".zip or .ole"  # Only what is inside tells which of CONTAINERS such a file is.
IMAGE = ".png"
CONTAINERS = (".docx", ".pptx", ".xlsx", ".odt", ".odp", ".epub", ".doc", ".msg", ".zip")
OLD_FORMATS = {
    "ppt": "an old PowerPoint file. Save it as PPTX, as with `soffice --convert-to pptx`",
}

# Each type has these other extensions.
_ALIASES = {
    ".pdf": "",
    ".html": ".htm .xhtml",
    ".md": ".markdown .mdown .mdx .qmd .rmd",
    ".rst": ".rest",
    ".csv": ".tsv .tab .psv",
    ".json": ".jsonl .ndjson .jsonc .geojson",
    ".ipynb": "",
    ".eml": ".mht .mhtml .mbox .mbx",
    ".rtf": "",
    ".docx": ".docm .dotx .dotm",
    ".pptx": ".pptm .ppsx .potx",
    ".xlsx": ".xlsm .xlsb .xltx .xls .ods",
    ".odt": ".ott",
    ".odp": ".otp",
    ".doc": "",
    ".msg": "",
    ".zip": "",
    ".epub": "",
    IMAGE: ".jpg .jpeg .tif .tiff .webp .bmp .gif",
    ".txt": ".text .adoc .org .tex .log .c .cc .cpp .cs .css .go .h .hpp .java .js .jsx .kt .lua "
    ".php .pl .py .pyi .r .rb .rs .scala .sh .sql .swift .toml .ts .tsx .yaml .yml "
    ".bash .bat .cfg .cjs .cmake .conf .cxx .dart .el .ex .exs .f90 .hs .ics .ini .jl .m .mjs .ml "
    ".properties .proto .ps1 .scss .srt .tf .vb .vtt .vue .xml .zsh",
}
_TYPE_BY_EXTENSION = {
    extension: file_type
    for file_type, aliases in _ALIASES.items()
    for extension in [file_type, *aliases.split()]
}
_MEDIA_EXTENSIONS = frozenset(
    ".3gp .aac .aif .aiff .arw .avi .avif .cr2 .cr3 .dmg .dng .flac .flv .heic .heif .iso .m2ts "
    ".m4a .m4b .m4v .mid .mkv .mov .mp3 .mp4 .mpeg .mpg .nef .ogg .ogv .opus .orf .psd .raf .rw2 "
    ".wav .webm .wma .wmv".split()
)
_OLD_EXTENSIONS = tuple(f".{name}" for name in OLD_FORMATS)

_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_GZIP_SIGNATURE = b"\x1f\x8b"
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
_COMMENTS = rb"(<!--(?s:.*?)-->\s*)*+"
_PDF = re.compile(rb"\s*%PDF-\d")
_RTF = re.compile(rb"(\xef\xbb\xbf)?\s*\{\\rtf")
_HTML = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?" + _COMMENTS + rb"<(!doctype\s+html|html)[\s>]", re.I
)
_MARKUP = re.compile(
    rb"(\xef\xbb\xbf)?\s*" + _COMMENTS + rb"<(table|meta|head|body|style|div)\b", re.I
)
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<\?xml")
_MAIL = re.compile(
    rb"(>*From .*\n)*+(?=(.+\n)*?(MIME-Version:|Message-ID:|Received:|From:.*@))"
    rb"([\w-]+:.*\n([ \t].*\n)*+){2}",
    re.I,
)
_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP", re.S)
_OFFICE_PACKAGE = re.compile(rb"\[Content_Types\]\.xml|_rels/|docProps/|(word|ppt|xl)/|mimetype")
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x19]")


def get_extension(name: str) -> str:
    """Return a name's extension in lower case. `README.Debian` and `notes.2024` have none."""
    path = PurePosixPath(name)
    extension = path.suffix.lower()
    is_label = extension[1:].isdigit() or path.stem in ("README", "LICENSE", "COPYING", "NEWS")
    return "" if is_label and extension not in _TYPE_BY_EXTENSION else extension


def look_up_file_type(extension: str) -> str:
    """Return an extension's type, as `.html` for `.htm`, or "" if no built-in loader reads it."""
    return _TYPE_BY_EXTENSION.get(extension, "")


def is_media(extension: str) -> bool:
    """Tell whether an extension is of video, sound, a raw photo or a disk image."""
    return extension in _MEDIA_EXTENSIONS


def detect_file_type(extension: str, head: bytes) -> str:
    """Return a file's type, or "" if no built-in loader reads it.

    The first bytes, `head`, decide where they are telling, and otherwise the extension does.
    """
    named_type = look_up_file_type(extension)
    # A file with an unknown extension may only resemble a known type, as a raw photo or .jar does.
    is_known = bool(named_type) or extension in ("", *_OLD_EXTENSIONS)
    if _PDF.match(head):
        return ".pdf"
    if _RTF.match(head):
        return ".rtf"
    if head.startswith(_ZIP_SIGNATURE):
        return CONTAINER if named_type in CONTAINERS or _OFFICE_PACKAGE.search(head) else ""
    if head.startswith(_OLE_SIGNATURE):
        return CONTAINER if is_known and extension not in _OLD_EXTENSIONS else ""
    if _IMAGE.match(head):
        return IMAGE if is_known else ""
    if head.startswith(_GZIP_SIGNATURE):
        return ""
    if head.startswith(_UTF16_BOMS):
        head = head.decode("utf-16", "ignore").encode()
    # Source code may begin as HTML does, as a PHP page may.
    is_source = named_type in (".md", ".txt") and extension != ".txt"
    if _HTML.match(head) and not is_source:
        return ".html"
    if extension in ("", ".xls", ".doc", ".msg", *_OLD_EXTENSIONS):
        if text_type := _detect_text_type(extension, head):
            return text_type
        if _XML.match(head):
            return ""
    return named_type


def _detect_text_type(extension: str, head: bytes) -> str:
    """Return the type of a text file that has no extension, or an old one of Office's.

    Programs export text and markup under the extensions that Office will open.
    """
    if not head or _NOT_TEXT.search(head):
        return ""
    if _MARKUP.match(head):
        return ".html"
    if _MAIL.match(head):
        return ".eml"
    if extension and _XML.match(head):
        return ""
    return {"": ".txt", ".doc": ".txt", ".xls": ".csv"}.get(extension, "")
