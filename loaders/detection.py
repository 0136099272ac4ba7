"""Tells what kind of file something is, by its first bytes and its extension."""

import re
from pathlib import PurePosixPath

HEAD_SIZE = 2048
CONTAINER, IMAGE = ".zip or .ole", ".png"
CONTAINERS = (".docx", ".pptx", ".xlsx", ".odt", ".epub")
OLD_FORMATS = {
    "doc": "an old Word file. Save it as DOCX, as with `soffice --convert-to docx`",
    "ppt": "an old PowerPoint file. Save it as PPTX, as with `soffice --convert-to pptx`",
    "msg": "an Outlook message. Save it as EML, as with `msgconvert`",
}

_EXTENSIONS = {
    ".pdf": "",
    ".html": ".htm .xhtml",
    ".md": ".markdown .mdown .mdx .qmd .rmd",
    ".rst": ".rest",
    ".csv": ".tsv .tab .psv",
    ".json": ".jsonl .ndjson .jsonc .geojson",
    ".ipynb": "",
    ".eml": ".mht .mhtml",
    ".rtf": "",
    ".docx": ".docm .dotx .dotm",
    ".pptx": ".pptm .ppsx .potx",
    ".xlsx": ".xlsm .xlsb .xltx .xls .ods",
    ".odt": ".ott",
    ".epub": "",
    IMAGE: ".jpg .jpeg .tif .tiff .webp .bmp .gif",
    ".txt": ".text .adoc .org .tex .log .c .cc .cpp .cs .css .go .h .hpp .java .js .jsx .kt .lua "
    ".php .pl .py .pyi .r .rb .rs .scala .sh .sql .swift .toml .ts .tsx .yaml .yml "
    ".bash .bat .cfg .cjs .cmake .conf .cxx .dart .el .ex .exs .f90 .hs .ics .ini .jl .m .mjs .ml "
    ".properties .proto .ps1 .scss .srt .tf .vb .vtt .vue .xml .zsh",
}
_USUAL = {alias: kind for kind, more in _EXTENSIONS.items() for alias in [kind, *more.split()]}
_OLD = tuple(f".{name}" for name in OLD_FORMATS)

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
    rb"(From .*\n)?(?=(.+\n)*?(MIME-Version:|Message-ID:|Received:|From:.*@))"
    rb"([\w-]+:.*\n([ \t].*\n)*+){2}",
    re.I,
)
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP", re.S)
_PACKAGE = re.compile(rb"\[Content_Types\]\.xml|_rels/|docProps/|(word|ppt|xl)/|mimetype")
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x19]")


def extension_of(name: str) -> str:
    """In lower case. `README.Debian` and `notes.2024` have none."""
    path = PurePosixPath(name)
    extension = path.suffix.lower()
    is_label = extension[1:].isdigit() or path.stem in ("README", "LICENSE", "COPYING", "NEWS")
    return "" if is_label and extension not in _USUAL else extension


def usual_kind(extension: str) -> str:
    """`.html` for `.htm`. Empty for an extension that no built-in loader reads."""
    return _USUAL.get(extension, "")


def detect_file_type(extension: str, head: bytes) -> str:
    """The first bytes win where they are telling. Empty if the file is of no kind that we read."""
    usual = usual_kind(extension)
    expected = bool(usual) or extension in ("", *_OLD)  # else it may be a .jar, a raw photo, ...
    if _PDF.match(head):
        return ".pdf"
    if _RTF.match(head):
        return ".rtf"
    if head.startswith(b"PK\x03\x04"):
        return CONTAINER if usual in CONTAINERS or _PACKAGE.search(head) else ""
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return CONTAINER if expected and extension not in _OLD else ""
    if _PICTURE.match(head):
        return IMAGE if expected else ""
    if head.startswith(b"\x1f\x8b"):
        return ""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        head = head.decode("utf-16", "ignore").encode()
    is_source = usual in (".md", ".txt") and extension != ".txt"  # as a PHP page is
    if _HTML.match(head) and not is_source:
        return ".html"
    if extension in ("", ".xls", *_OLD):
        return _kind_of_text(extension, head) or ("" if _XML.match(head) else usual)
    return usual


def _kind_of_text(extension: str, head: bytes) -> str:
    """Programs export text and markup under the extensions that Office will open."""
    if not head or _NOT_TEXT.search(head):
        return ""
    if _MARKUP.match(head):
        return ".html"
    if _MAIL.match(head):
        return ".eml"
    if extension and _XML.match(head):
        return ""
    return {"": ".txt", ".doc": ".txt", ".xls": ".csv"}.get(extension, "")
