"""An Outlook item is turned into a standard message, and then read like any other email."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime
from uuid import UUID

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.archives import damaged_file_error
from ragkit.loaders.mail.mapi import Key, Properties
from ragkit.loaders.mail.message import parse_message, read_messages
from ragkit.loaders.office.rtf_html import extract_html
from ragkit.loaders.text.decoding import code_page_name, decode

# The ids of properties, as MS-OXPROPS lists them.
_CLASS, _SUBJECT, _SENT, _DELIVERED = 0x001A, 0x0037, 0x0039, 0x0E06
_SENDER_NAMES, _SENDER_ADDRESSES = (0x0042, 0x0C1A), (0x5D02, 0x0065, 0x5D01, 0x0C1F)
_NAME, _ADDRESSES, _RECIPIENT_TYPE = 0x3001, (0x39FE, 0x3003), 0x0C15
_TEXT, _RTF, _HTML, _HTML_CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE
_DATA, _FILE_NAMES, _CONTENT_ID = 0x3701, (0x3707, 0x3704, _NAME), 0x3712
_RECIPIENT_HEADERS = {2: "Cc", 3: "Bcc"}
_MEETING, _TASK, _CONTACT = (UUID(f"0006200{n}-0000-0000-c000-000000000046") for n in (2, 3, 4))
# What Outlook shows above the body of a meeting, a task or a contact.
_TIMES: dict[str, Key] = {"Start": (_MEETING, 0x820D), "End": (_MEETING, 0x820E)}
_DAYS: dict[str, Key] = {"Due": (_TASK, 0x8105)}
_FIELDS: dict[str, Key] = {
    "Location": (_MEETING, 0x8208),
    "Repeats": (_MEETING, 0x8232),
    "Name": _NAME,
    "Job title": 0x3A17,
    "Department": 0x3A18,
    "Company": 0x3A16,
    "Office": 0x3A19,
    "Email": (_CONTACT, 0x8083),
    "Email 2": (_CONTACT, 0x8093),
    "Email 3": (_CONTACT, 0x80A3),
    "Business phone": 0x3A08,
    "Home phone": 0x3A09,
    "Mobile phone": 0x3A1C,
    "Business fax": 0x3A24,
    "Business address": (_CONTACT, 0x801B),
    "Home address": (_CONTACT, 0x801A),
    "Other address": (_CONTACT, 0x801C),
    "Web page": 0x3A51,
}


@dataclass(frozen=True)
class OutlookLoader:
    """The loader of MSG. The subject is the heading, and attachments follow the body."""

    def __call__(self, data: bytes, source: str) -> Document:
        import olefile

        converter = _Converter(source, [])
        try:
            with olefile.OleFileIO(io.BytesIO(data)) as container:
                message = converter.message(Properties(container), depth=0)
        except LoadError:
            raise
        except Exception as error:  # On a damaged container, olefile can fail in any way.
            raise damaged_file_error(source, error) from error
        return read_messages([message], source, "msg", converter.warnings)


@dataclass(frozen=True)
class _Converter:
    source: str
    warnings: list[str]

    def message(self, item: Properties, depth: int) -> Message:
        if depth > (allowed := limits.current_options().limits).depth:
            raise allowed.exceeded(self.source, "depth")
        message = MIMEMultipart()
        for header, value in _headers(item):
            if value:
                message[header] = " ".join(value.split())
        message.attach(MIMEText("\n".join(_fields(item)), "plain", "utf-8"))
        attachments, kind = list(item.parts("attach")), item.text(_CLASS).lower()
        if ".smime" in kind and len(attachments) == 1:  # which is the whole mail, as it was signed
            data = attachments[0].binary(_DATA)
            is_clear = kind.endswith("multipartsigned")
            message.attach(parse_message(data) if is_clear else MIMEApplication(data, "pkcs7-mime"))
            return message
        html, body = self._body(item)
        message.attach(body)
        for attachment in attachments:
            name = attachment.text(*_FILE_NAMES)
            is_picture_in_body = f"cid:{attachment.text(_CONTENT_ID) or name}" in html
            if name and is_picture_in_body:
                continue
            if inner := attachment.attached_item():
                message.attach(MIMEMessage(self.message(inner, depth + 1)))
            elif data := attachment.binary(_DATA):
                message.attach(part := MIMEApplication(data))
                part.add_header("Content-Disposition", "attachment", filename=name)
            else:
                self.warnings.append(
                    f"{self.source} is read without {name or 'an attachment'}, which is an "
                    "embedded object or only a link. Save that as a file of its own."
                )
        return message

    def _body(self, item: Properties) -> tuple[str, Message]:
        """Return the body's HTML if it has any, and the richest form of the body."""
        html, rtf = item.text(_HTML), b""
        if data := item.binary(_HTML):
            charset = code_page_name(item.integer(_HTML_CODE_PAGE))
            decoded = decode(data.rstrip(b"\0"), self.source, charset)
            html = decoded.text
            self.warnings.extend(decoded.warnings)
        if not html and (rtf := self._decompress(item.binary(_RTF))):
            html = extract_html(rtf, self.source, self.warnings)
        forms: list[Message] = [MIMEText(item.text(_TEXT), "plain", "utf-8")]
        if html or rtf:
            forms.append(MIMEText(html, "html", "utf-8") if html else MIMEApplication(rtf, "rtf"))
        return html, MIMEMultipart("alternative", _subparts=forms)

    def _decompress(self, data: bytes) -> bytes:
        from compressed_rtf import decompress

        try:
            return bytes(decompress(data)) if data else b""
        except Exception as error:  # It raises nothing more specific.
            self.warnings.append(f"The formatted body of {self.source} is damaged ({error}).")
            return b""


def _headers(item: Properties) -> Iterator[tuple[str, str]]:
    yield "Subject", item.text(_SUBJECT)
    yield "From", _person(item, item.text(*_SENDER_NAMES), _SENDER_ADDRESSES)
    for recipient in item.parts("recip"):
        header = _RECIPIENT_HEADERS.get(recipient.integer(_RECIPIENT_TYPE) & 0xF, "To")
        yield header, _person(recipient, recipient.text(_NAME), _ADDRESSES)
    if sent := item.time(_SENT, _DELIVERED):
        yield "Date", format_datetime(sent)


def _person(holder: Properties, name: str, keys: tuple[int, ...]) -> str:
    """Return a name with its address. Exchange's own kind of address is shown to nobody."""
    address = next((text for text in map(holder.text, keys) if "@" in text), "")
    return f"{name} <{address}>" if name and address and name != address else name or address


def _fields(item: Properties) -> Iterator[str]:
    for keys, layout in ((_TIMES, "%Y-%m-%d %H:%M UTC"), (_DAYS, "%Y-%m-%d")):
        for label, key in keys.items():
            if time := item.time(key):
                yield f"{label}: {time:{layout}}"
    for label, key in _FIELDS.items():
        if text := item.text(key).strip():
            yield f"{label}: {', '.join(filter(None, text.splitlines()))}"
