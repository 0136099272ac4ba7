"""An Outlook message is turned into a standard one, and then read like any other email."""

from dataclasses import dataclass
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime
from typing import TYPE_CHECKING

from ragkit.core.documents import Document
from ragkit.loaders.archives import damaged_file_error
from ragkit.loaders.mail.message import read_messages

if TYPE_CHECKING:
    import oxmsg

_RECIPIENT_TYPE = 0x0C15  # PidTagRecipientType
_RECIPIENT_HEADERS = {1: "To", 2: "Cc", 3: "Bcc"}
_COMPRESSED_RTF = 0x1009  # PidTagRtfCompressed


@dataclass(frozen=True)
class OutlookLoader:
    """This loads MSG. The subject is the heading, and attachments follow the body."""

    def __call__(self, data: bytes, source: str) -> Document:
        import oxmsg

        try:
            stored = oxmsg.Message.load(data)
            message, warnings = _to_mime(stored), _warn_of_unread_parts(stored, source)
        except Exception as error:  # On a damaged container, olefile can fail in any way.
            raise damaged_file_error(source, error) from error
        return read_messages([message], source, "msg", warnings)


def _to_mime(stored: "oxmsg.Message") -> Message:
    message = MIMEMultipart()
    headers = [("Subject", stored.subject), ("From", stored.sender)]
    for recipient in stored.recipients:
        kind = recipient.properties.int_prop_value(_RECIPIENT_TYPE) or 1
        name, address = recipient.name, recipient.email_address
        shown = f"{name} <{address}>" if name and address and name != address else name or address
        headers.append((_RECIPIENT_HEADERS.get(kind, "To"), shown))
    if stored.sent_date:
        headers.append(("Date", format_datetime(stored.sent_date)))
    for header, value in headers:
        if value:
            message[header] = Header(" ".join(value.split()), "utf-8").encode()
    if stored.html_body:
        message.attach(MIMEText(stored.html_body, "html", "utf-8"))
    elif stored.body:
        message.attach(MIMEText(stored.body.rstrip("\0"), "plain", "utf-8"))
    for attachment in stored.attachments:
        is_picture_in_body = f"cid:{attachment.file_name}" in (stored.html_body or "")
        if attachment.attached_by_value and not is_picture_in_body:
            part = MIMEApplication(attachment.file_bytes or b"")
            part.add_header(
                "Content-Disposition", "attachment", filename=attachment.file_name or ""
            )
            message.attach(part)
    return message


def _warn_of_unread_parts(stored: "oxmsg.Message", source: str) -> list[str]:
    warnings = [
        f"{source} is read without the Outlook item or object {attachment.file_name or ''} that "
        "is embedded in it. Save that as a file of its own."
        for attachment in stored.attachments
        if not attachment.attached_by_value
    ]
    has_rtf = stored.properties.binary_prop_value(_COMPRESSED_RTF)
    if has_rtf and not (stored.html_body or stored.body):
        warnings.append(f"The body of {source} is only in compressed RTF. Save it as EML.")
    return warnings
