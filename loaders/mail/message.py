"""An email is read as its sender, recipients and date, then its body, then its attachments."""

import base64
import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email import errors, message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import parsedate_to_datetime

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.archives import damaged_file_error
from ragkit.loaders.attachments import (
    current_rules,
    left_out_message,
    load_attachment,
    path_of,
    reason_to_leave_out,
)
from ragkit.loaders.builder import Builder
from ragkit.loaders.html.loader import HtmlLoader
from ragkit.loaders.office.blocks import (
    Block,
    Paragraph,
    blocks_from_document,
    finish_document,
    flatten,
    write_blocks,
)
from ragkit.loaders.office.rtf import RtfLoader
from ragkit.loaders.registry import Loader
from ragkit.loaders.text.decoding import decode, decode_label

_SHOWN_HEADERS = ("From", "To", "Cc", "Bcc", "Date")
_TELLING_HEADERS = (*_SHOWN_HEADERS, "Subject", "Content-Type")
# A separator has a time, or one word at most, and headers after it, which a sentence has not. A
# mail that was moved between mailboxes may have kept its earlier one, as `>From`.
_MAILBOX_SEPARATOR = re.compile(
    rb"(?:\A>*|^)From (?:(?=.*\d:\d\d).*|\S*[ \r]*)\n(?:>*From .*\n)*+(?=[\w-]+:)", re.M
)
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )", re.M)
_BODY_LOADERS: dict[str, Loader] = {"text/html": HtmlLoader(), "application/rtf": RtfLoader()}
_BODIES = ("text/plain", *_BODY_LOADERS)
# For an attachment with no name. Other kinds are told by their content.
_EXTENSIONS = {"text/html": ".html", "text/csv": ".csv", "application/json": ".json"}
# Signatures, and the body once more for a watch or for AMP.
_HIDDEN = re.compile("application/(x-)?(pkcs7|pgp)-signature|text/(watch|x-amp)-html")
_LOSSY_DEFECTS = (
    errors.CloseBoundaryNotFoundDefect,
    errors.StartBoundaryNotFoundDefect,
    errors.NoBoundaryInMultipartDefect,
    errors.InvalidBase64CharactersDefect,
    errors.InvalidBase64LengthDefect,
)
_WORD = r"=\?[^?\s]+\?[bq]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*", re.I | re.ASCII)


@dataclass(frozen=True)
class MailLoader:
    """This loads an email or a mailbox. A subject is a heading, and attachments follow a body."""

    def __call__(self, data: bytes, source: str) -> Document:
        first = data.removeprefix(codecs.BOM_UTF8).lstrip()
        parts = _MAILBOX_SEPARATOR.split(first)[1:] if _MAILBOX_SEPARATOR.match(first) else []
        if not parts:
            return read_messages(map(parse_message, [data]), source, "eml")
        messages = (parse_message(_ESCAPED_FROM.sub(b"", part)) for part in parts)
        return read_messages(messages, source, "mbox" if len(parts) > 1 else "eml")


def read_messages(
    messages: Iterable[Message], source: str, kind: str, warnings: Iterable[str] = ()
) -> Document:
    """Return the document that messages make. A single one's headers become its metadata."""
    builder, metadata = Builder(), dict[str, str | None]()
    builder.warnings += warnings
    reader, is_cut = _Reader(source, builder.warnings), False
    try:
        for number, message in enumerate(messages):
            has_headers = any(name in message for name in _TELLING_HEADERS)
            if not (has_headers or kind == "mbox"):
                raise damaged_file_error(source, "it has no mail headers")
            if kind == "mbox" and not _header(message, "Subject"):
                builder.heading(f"Message {number + 1}", 1)
            write_blocks(builder, reader.message(message, level=1, depth=0))
            defects = (defect for part in message.walk() for defect in part.defects)
            is_cut |= any(isinstance(defect, _LOSSY_DEFECTS) for defect in defects)
            if kind != "mbox":
                metadata = _read_metadata(message)
    except RecursionError:
        raise limits.current_options().limits.exceeded(source, "depth") from None
    except (ValueError, TypeError, LookupError) as error:  # from the parameters of a header
        raise damaged_file_error(source, error) from error
    if is_cut:
        builder.warnings.append(f"{source} is cut short or damaged, so some may be missing.")
    return finish_document(builder, source, {"format": kind, **metadata})


def _read_metadata(message: Message) -> dict[str, str | None]:
    recipients = (_header(message, name) for name in ("To", "Cc", "Bcc"))
    return {
        "title": _header(message, "Subject"),
        "author": _header(message, "From"),
        "recipients": ", ".join(filter(None, recipients)),
        "date": _date(message),
    }


@dataclass(frozen=True)
class _Reader:
    source: str
    warnings: list[str]

    def message(self, message: Message, level: int, depth: int) -> Iterator[Block]:
        yield Paragraph(_header(message, "Subject"), level)
        shown = ((name, _header(message, name)) for name in _SHOWN_HEADERS)
        yield Paragraph("\n".join(f"{name}: {value}" for name, value in shown if value))
        files: list[tuple[Message, int]] = []
        yield from self._body(message, level, depth, files)
        for part, its_depth in files:
            yield from self._attachment(part, level + 1, its_depth)

    def _body(
        self, part: Message, level: int, depth: int, files: list[tuple[Message, int]]
    ) -> list[Block]:
        """Return what a mail program shows of a part, and add its attachments to `files`."""
        if depth > (allowed := limits.current_options().limits).depth:
            raise allowed.exceeded(self.source, "depth")
        kind, inner = part.get_content_type(), _subparts(part)
        if kind.endswith("pkcs7-mime") and (signed := _signed_content(_payload(part))):
            return self._body(parse_message(signed), level, depth + 1, files)
        if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
            self.warnings.append(f"The body of {self.source} is encrypted, and unread.")
        elif kind.startswith("multipart/") and inner:
            bodies = [self._body(child, level, depth + 1, files) for child in inner]
            if kind == "multipart/alternative":  # of which the richest comes last
                return next((body for body in reversed(bodies) if flatten(body)), [])
            return [block for body in bodies for block in body]
        elif (kind in _BODIES or kind.startswith("multipart/")) and not _is_attached(part):
            return self._text(part, level)
        elif not (_HIDDEN.fullmatch(kind) or _is_picture_in_body(part)):
            files.append((part, depth))
        return []

    def _text(self, part: Message, level: int) -> list[Block]:
        try:
            data = self._content(part)
            if loader := _BODY_LOADERS.get(part.get_content_type()):
                page = loader(data, self.source)
                self.warnings.extend(page.warnings if page.text else ())
                return list(blocks_from_document(page, level))
            decoded = decode(data, self.source)
        except limits.FileLimitError:
            raise
        except LoadError as error:
            self.warnings.append(f"A part of the body was left out: {error}")
            return []
        self.warnings.extend(decoded.warnings)
        if str(part.get_param("format")).lower() == "flowed":
            delete_space = str(part.get_param("delsp")).lower() == "yes"
            return [Paragraph(_unwrap_flowed(decoded.text, delete_space=delete_space))]
        return [Paragraph(decoded.text)]

    def _attachment(self, part: Message, level: int, depth: int) -> Iterator[Block]:
        name = _decode_words(part.get_filename() or "")
        if name and (reason := reason_to_leave_out(name, path_of(self.source), current_rules())):
            self.warnings.append(left_out_message([name], self.source, reason))
            return
        if inner := _subparts(part):
            yield Paragraph(name or "Attached message", level)
            if _header(part, "Content-Transfer-Encoding").lower() == "base64":  # against the rules
                inner = [parse_message(base64.b64decode(_payload(inner[0]) + b"=="))]
            if part.get_content_type() == "message/delivery-status":
                yield Paragraph("\n".join(f"{k}: {v}" for each in inner for k, v in each.items()))
            else:
                yield from self.message(inner[0], level + 1, depth + 1)
            return
        name = name or f"attachment{_EXTENSIONS.get(part.get_content_type(), '')}"
        yield Paragraph(name, level)
        try:
            data = self._content(part)
        except LoadError:
            data = _payload(part)  # not text after all, whatever its sender called it
        yield from load_attachment(data, name, self.source, self.warnings, level)

    def _content(self, part: Message) -> bytes:
        """Return a part's bytes, converted to UTF-8 if only the mail states their charset."""
        data, charset = _payload(part), part.get_content_charset()
        if not (charset and part.get_content_maintype() == "text") or _is_binary(data):
            return data
        decoded = decode(data, self.source, charset)
        self.warnings.extend(decoded.warnings)
        return decoded.text.encode(errors="replace")


def parse_message(data: bytes) -> Message:
    return message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=_LenientPolicy())


def _signed_content(data: bytes) -> bytes:
    """Return the mail within an S/MIME signature, or nothing if it is encrypted."""
    from asn1crypto.cms import ContentInfo

    with suppress(ValueError, TypeError, KeyError):
        return bytes(ContentInfo.load(data)["content"]["encap_content_info"]["content"].native)
    return b""


def _subparts(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [each for each in payload if isinstance(each, Message)]


def _payload(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _is_binary(data: bytes) -> bool:
    return data.startswith((b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def _is_attached(part: Message) -> bool:
    return part.get_content_disposition() == "attachment" or bool(part.get_filename())


def _is_picture_in_body(part: Message) -> bool:
    """Tell whether a part is an inline picture, which is nearly always a logo or an icon."""
    shown = "Content-ID" in part or "Content-Location" in part
    is_image = part.get_content_maintype() == "image"
    return is_image and shown and part.get_content_disposition() != "attachment"


def _date(message: Message) -> str | None:
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(_header(message, "Date"))
        return f"{sent.replace(tzinfo=sent.tzinfo or UTC).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return None


class _LenientPolicy(Compat32):
    """This policy leaves headers as text. The newer ones raise on many a real address."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        if not value.isascii():
            value = decode_label(value.encode("utf-8", "surrogateescape"), None)
        return " ".join(value.split())


def _header(message: Message, name: str) -> str:
    return ", ".join(_decode_words(value) for value in message.get_all(name, []) if value)


def _decode_words(value: str) -> str:
    """Decode the `=?charset?...?=` words of a header, which may split a character."""

    def decoded(run: re.Match[str]) -> str:
        with suppress(HeaderParseError, ValueError):
            return "".join(
                decode_label(piece, charset) if isinstance(piece, bytes) else piece
                for piece, charset in decode_header(run[0])
            )
        return run[0]

    return " ".join(_ENCODED_WORDS.sub(decoded, value).split())


def _unwrap_flowed(text: str, *, delete_space: bool) -> str:
    """Join `format=flowed` lines: one that ends in a space goes on at the same quoting depth."""
    lines: list[list[str]] = []
    open_at = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        if open_at != depth:
            lines.append([f"{'>' * depth} " if depth else ""])
        open_at = depth if content.endswith(" ") and content != "-- " else None
        lines[-1].append(content[:-1] if delete_space and open_at is not None else content)
    return "\n".join(map("".join, lines))
