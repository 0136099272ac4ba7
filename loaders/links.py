"""Write a link's address after its words, as every format does."""

import re
from urllib.parse import unquote

_ADDRESS = re.compile(r"(?:https?|ftp)://(?:www\.)?(\S+?)/?|(?:mailto|tel):([^?\s]+)\S*", re.I)
_FIELD = re.compile(r'\s*HYPERLINK\s+"?([^"\s]+)')
_MAX_LENGTH = 200  # A longer address tracks who clicks, and would fill a chunk with noise.


def address_suffix(label: str, address: str | None) -> str:
    """Return what to write after a link's label, as in ` (https://example.org)`.

    That is nothing for a link within the file or its folder, for a label that shows the address,
    and for a label without letters, which is a figure or a note's mark.
    """
    found = _ADDRESS.fullmatch((address or "").strip())
    if not found or len(found[0]) > _MAX_LENGTH or not any(map(str.isalpha, label)):
        return ""
    if unquote(found[1] or found[2]).lower() in unquote(label).lower():
        return ""
    shown = found[2] or found[0]
    return f"({shown}) " if label[-1].isspace() else f" ({shown})"


def field_address(code: str) -> str | None:
    """Return the address in the code of one of Word's fields, if that is a link."""
    return found[1] if (found := _FIELD.match(code)) else None
