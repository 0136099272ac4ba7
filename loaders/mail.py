"""Reads an email: who wrote to whom and when, its body, and its attachments."""

import base64
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email import errors, message_from_bytes
from email.message import Message
from email.utils import parsedate_to_datetime

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.archives import damaged
from ragkit.loaders.attachments import attached
from ragkit.loaders.builder import Builder
from ragkit.loaders.html.loader import HtmlLoader
from ragkit.loaders.mail_text import Lenient, header, unflowed, words
from ragkit.loaders.office.blocks import Block, Paragraph, blocks_of, finished, flat, write
from ragkit.loaders.text.decoding import decode

_SHOWN = ("From", "To", "Cc", "Bcc", "Date")
_BODIES = ("text/plain", "text/html")
# For an attachment with no name. Other kinds are told by their content.
_EXTENSIONS = {"text/html": ".html", "text/csv": ".csv", "application/json": ".json"}
# Signatures, and the body once more for a watch or for AMP.
_UNSEEN = re.compile("application/(x-)?(pkcs7|pgp)-signature|text/(watch|x-amp)-html")
_LOSSES = (
    errors.CloseBoundaryNotFoundDefect,
    errors.StartBoundaryNotFoundDefect,
    errors.NoBoundaryInMultipartDefect,
    errors.InvalidBase64CharactersDefect,
    errors.InvalidBase64LengthDefect,
)


@dataclass(frozen=True)
class MailLoader:
    """The subject is the heading. Each attachment follows the body, under its name."""

    def __call__(self, data: bytes, source: str) -> Document:
        builder = Builder()
        try:
            message = _parsed(data)
            if not any(name in message for name in (*_SHOWN, "Subject", "Content-Type")):
                raise damaged(source, "it has no mail headers")
            write(builder, _Reader(source, builder.warnings).message(message, level=1, depth=0))
        except RecursionError:
            raise limits.current_options().limits.exceeded(source, "depth") from None
        except (ValueError, TypeError, LookupError) as error:  # from the parameters of a header
            raise damaged(source, error) from error
        if any(isinstance(defect, _LOSSES) for part in message.walk() for defect in part.defects):
            builder.warnings.append(f"{source} is cut short or damaged, so some may be missing.")
        stated = {
            "format": "eml",
            "title": header(message, "Subject"),
            "author": header(message, "From"),
            "recipients": ", ".join(
                filter(None, (header(message, n) for n in ("To", "Cc", "Bcc")))
            ),
            "date": _date(message),
        }
        return finished(builder, source, stated)


@dataclass(frozen=True)
class _Reader:
    source: str
    warnings: list[str]

    def message(self, message: Message, level: int, depth: int) -> Iterator[Block]:
        yield Paragraph(header(message, "Subject"), level)
        shown = ((name, header(message, name)) for name in _SHOWN)
        yield Paragraph("\n".join(f"{name}: {value}" for name, value in shown if value))
        files: list[tuple[Message, int]] = []
        yield from self._body(message, level, depth, files)
        for part, its_depth in files:
            yield from self._attachment(part, level + 1, its_depth)

    def _body(
        self, part: Message, level: int, depth: int, files: list[tuple[Message, int]]
    ) -> list[Block]:
        """What a mail program shows of a part. Whatever else is in it goes to `files`."""
        if depth > (allowed := limits.current_options().limits).depth:
            raise allowed.exceeded(self.source, "depth")
        kind, inner = part.get_content_type(), _inner(part)
        if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
            self.warnings.append(f"The body of {self.source} is encrypted or sealed, and unread.")
        elif kind.startswith("multipart/") and inner:
            bodies = [self._body(child, level, depth + 1, files) for child in inner]
            if kind == "multipart/alternative":  # of which the richest comes last
                return next((body for body in reversed(bodies) if flat(body)), [])
            return [block for body in bodies for block in body]
        elif (kind in _BODIES or kind.startswith("multipart/")) and not _is_attached(part):
            return self._text(part, level)
        elif not (_UNSEEN.fullmatch(kind) or _is_picture_in_body(part)):
            files.append((part, depth))
        return []

    def _text(self, part: Message, level: int) -> list[Block]:
        try:
            data = self._content(part)
            if part.get_content_type() == "text/html":
                page = HtmlLoader()(data, self.source)
                self.warnings.extend(page.warnings)
                return list(blocks_of(page, level))
            decoded = decode(data, self.source)
        except limits.FileLimitError:
            raise
        except LoadError as error:
            self.warnings.append(f"A part of the body was left out: {error}")
            return []
        self.warnings.extend(decoded.warnings)
        if str(part.get_param("format")).lower() == "flowed":
            delete_space = str(part.get_param("delsp")).lower() == "yes"
            return [Paragraph(unflowed(decoded.text, delete_space=delete_space))]
        return [Paragraph(decoded.text)]

    def _attachment(self, part: Message, level: int, depth: int) -> Iterator[Block]:
        name = words(part.get_filename() or "")
        if inner := _inner(part):
            yield Paragraph(name or "Attached message", level)
            if header(part, "Content-Transfer-Encoding").lower() == "base64":  # against the rules
                inner = [_parsed(base64.b64decode(_payload(inner[0]) + b"=="))]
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
        yield from attached(data, name, self.source, self.warnings, level)

    def _content(self, part: Message) -> bytes:
        """Text whose character set only the mail states comes in UTF-8."""
        data, charset = _payload(part), part.get_content_charset()
        if not (charset and part.get_content_maintype() == "text") or _is_binary(data):
            return data
        decoded = decode(data, self.source, charset)
        self.warnings.extend(decoded.warnings)
        return decoded.text.encode(errors="replace")


def _parsed(data: bytes) -> Message:
    return message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=Lenient())


def _inner(part: Message) -> list[Message]:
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
    """Logos and icons, nearly always."""
    shown = "Content-ID" in part or "Content-Location" in part
    is_image = part.get_content_maintype() == "image"
    return is_image and shown and part.get_content_disposition() != "attachment"


def _date(message: Message) -> str | None:
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(header(message, "Date"))
        return f"{sent.replace(tzinfo=sent.tzinfo or UTC).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return None
