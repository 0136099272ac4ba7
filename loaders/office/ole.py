"""This module detects what an OLE container holds, and decrypts Office files."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from ragkit.core.causes import PasswordError
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.archives import damaged_file_error, parse_xml

SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_KINDS = {
    "EncryptedPackage": "encrypted",
    "WordDocument": "doc",
    "PowerPoint Document": "ppt",
    "Workbook": "xls",
    "Book": "xls",
    "__properties_version1.0": "msg",
}
# Excel encrypts a workbook that is only locked against edits with this, and opens it unasked.
_EXCEL_DEFAULT = "VelvetSweatshop"
_FILE_PASS, _END_OF_GLOBALS = 0x2F, 0x0A
_AGILE = b"\x04\x00\x04\x00"


def detect_ole_type(data: bytes) -> str:
    """Return `xls`, `doc`, `ppt`, `msg`, `encrypted` for OOXML with a password, or ""."""
    if data.startswith(SIGNATURE):
        import olefile

        # On a damaged container, olefile raises anything from struct.error to RecursionError.
        with suppress(Exception), olefile.OleFileIO(io.BytesIO(data)) as container:
            return next((kind for name, kind in _KINDS.items() if container.exists(name)), "")
    return ""


def read_stream(data: bytes, *names: str) -> bytes:
    """Return the first of these streams that a container has."""
    import olefile

    with olefile.OleFileIO(io.BytesIO(data)) as container:
        return bytes(container.openstream(next(filter(container.exists, names), names[0])).read())


def read_workbook_stream(data: bytes) -> bytes:
    """Return the records of an XLS file, which some programs write with no container."""
    return read_stream(data, "Workbook", "Book") if data.startswith(SIGNATURE) else data


def workbook_records(workbook: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the kind and the content of each record of an XLS file."""
    at = 0
    while at + 4 <= len(workbook):
        kind, size = struct.unpack_from("<HH", workbook, at)
        at += 4 + size
        yield kind, workbook[at - size : at]


def decrypt_if_needed(data: bytes, source: str) -> bytes:
    """Decrypt an OOXML or XLS file. Any other data is returned as it is."""
    try:
        if not _is_encrypted(data, source):
            return data
        passwords = limits.current_options().passwords
        for password in filter(None, (*passwords, _EXCEL_DEFAULT)):
            if (plain := _try_password(data, password)) is not None:
                return plain
    except LoadError:
        raise
    except Exception as error:
        # Neither its text nor its chain: a codec's error quotes the password.
        cause = f"its encryption or container cannot be read: {type(error).__name__}"
        raise damaged_file_error(source, cause) from None
    need = "needs a password, and none that was given opens it" if passwords else "needs a password"
    raise PasswordError(f"{source} {need}. Pass --password, or leave it out with .ragkitignore.")


def _is_encrypted(data: bytes, source: str) -> bool:
    if (kind := detect_ole_type(data)) == "xls":
        kinds = (kind for kind, _ in workbook_records(read_workbook_stream(data)))
        return _FILE_PASS in takewhile(lambda kind: kind != _END_OF_GLOBALS, kinds)
    if kind != "encrypted":
        return False

    import olefile

    with olefile.OleFileIO(io.BytesIO(data)) as container:
        if not container.exists("EncryptionInfo"):
            raise LoadError(
                f"{source} is under rights management, which only Office opens. "
                "Save a copy without it, or leave it out with .ragkitignore."
            )
        scheme = container.openstream("EncryptionInfo").read()
    if scheme.startswith(_AGILE):
        parse_xml(scheme[8:], source)  # refuses the entities that msoffcrypto would resolve
    return True


def _try_password(data: bytes, password: str) -> bytes | None:
    import msoffcrypto
    from msoffcrypto.exceptions import InvalidKeyError

    file, plain = msoffcrypto.OfficeFile(io.BytesIO(data)), io.BytesIO()
    try:
        file.load_key(password=password)
        file.decrypt(plain)
    except (InvalidKeyError, UnicodeError):
        return None
    return plain.getvalue()
