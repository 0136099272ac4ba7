import base64
from email.message import EmailMessage

import pytest
from office import outline

from ragkit.core.errors import LoadError
from ragkit.loaders.limits import FileLimitError, Limits, LoadOptions, using_options
from ragkit.loaders.mail.message import MailLoader


def read(message):
    return MailLoader()(bytes(message), "a.eml")


def mail(subject="Fees", body="See below."):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(body)
    return message


def test_headers_are_decoded_into_text_and_metadata():
    document = read(
        b"Subject: =?utf-8?q?Caf=C3?=\r\n =?utf-8?b?qQ==?= menu\r\n"
        b"From: =?iso-8859-1?q?Zo=EB?= <z@example.org>\r\nTo: a@example.org\r\n"
        b"Cc: J\xc3\xb6rg <@>\r\nDate: Tue, 01 Oct 2024 12:00:00 -0500\r\n\r\nHello\r\nthere\r\n"
    )
    assert document.text == (
        "Café menu\n\nFrom: Zoë <z@example.org>\nTo: a@example.org\nCc: Jörg <@>\n"
        "Date: Tue, 01 Oct 2024 12:00:00 -0500\n\nHello\nthere"
    )
    assert document.metadata == {
        "format": "eml",
        "title": "Café menu",
        "author": "Zoë <z@example.org>",
        "recipients": "a@example.org, Jörg <@>",
        "date": "2024-10-01T17:00:00Z",
    }


@pytest.mark.parametrize("kind", ["plain", "html"])
@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("保証は二年です", "iso-2022-jp", "ISO-2022-JP"),
        ("Да", "koi8-r", "koi8-r"),
        ("5 €", "cp1252", "iso-8859-1"),
        ("Café", "utf-8", "us-ascii"),
        ("Café", "utf-8", "no-such-set"),
    ],
)
def test_body_in_its_character_set(kind, text, encoding, label):
    head = f"Content-Type: text/{kind}; charset={label}\n\n"
    assert read(head.encode() + text.encode(encoding)).text == text


def test_flowed_lines_are_joined():
    body = b"Content-Type: text/plain; format=flowed\n\nTwo \nyears.\n> How \n> long?\n-- \nAda"
    assert read(body).text == "Two years.\n> How long?\n-- \nAda"


@pytest.mark.parametrize(("html", "text"), [("<p>Rich</p>", "Rich"), ("<img src=x>", "Plain")])
def test_one_alternative_is_read(html, text):
    message = mail(body="Plain")
    message.add_alternative(html, subtype="html")
    assert read(message).text == f"Fees\n\n{text}"


def test_attachments_stand_under_their_names_and_unreadable_ones_are_reported():
    message = mail()
    message.add_attachment(b"\0\1\2", "application", "octet-stream", filename="tool.bin")
    message.add_attachment("# Rates\n\nДесять", charset="koi8-r", filename="März.md")
    message.add_attachment(b"GIF8", "image", "gif", cid="<logo>", disposition="inline")
    document = read(message)
    assert outline(document) == [(1, "Fees"), (2, "tool.bin"), (2, "März.md"), (3, "Rates")]
    assert document.text.endswith("Rates\n\nДесять")
    (warning,) = document.warnings
    assert "a.eml" in warning
    assert "tool.bin" in warning


def test_forwarded_message_is_read():
    message = mail()
    message.add_attachment(mail("Earlier", "Ten."))
    document = read(message)
    assert document.headings_at(len(document.text) - 1) == ("Fees", "Attached message", "Earlier")
    assert document.text.endswith("Ten.")


def test_forwarded_message_in_base64_is_read():
    head = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    assert read(head + base64.encodebytes(bytes(mail()))).text.endswith("Fees\n\nSee below.")


@pytest.mark.parametrize("depth", [250, 5000])
def test_deep_nesting_is_refused(depth):
    with pytest.raises(FileLimitError, match="depth"):
        read(b"Content-Type: message/rfc822\n\n" * depth + b"Subject: x\n\ny")


def test_files_within_files_stop_at_the_depth_limit():
    message = mail(body="Innermost")
    for _ in range(4):
        inner, message = bytes(message), mail()
        message.add_attachment(inner, "application", "octet-stream", filename="in.eml")
    assert "Innermost" in read(message).text
    with using_options(LoadOptions(Limits(depth=3))):
        document = read(message)
    assert "Innermost" not in document.text
    assert "depth=3" in document.warnings[0]


def test_mail_that_is_cut_short_says_so():
    message = mail()
    message.add_attachment("x" * 200, filename="a.txt")
    assert "a.eml is cut short" in read(bytes(message)[:-100]).warnings[0]


def test_encrypted_body_is_reported():
    document = read(b"Subject: Fees\nContent-Type: application/pkcs7-mime\n\nMIAGCSqG")
    assert document.text == "Fees"
    assert "encrypted" in document.warnings[0]


def test_other_data_is_refused():
    with pytest.raises(LoadError, match=r"a\.eml is damaged \(it has no mail headers\)"):
        read(b"Just some words.")
