import office
import pytest

from ragkit import LoadError
from ragkit.loaders import load

MAILBOX = (
    b"From ann@example.com Mon May  6 09:00:00 2024\nFrom: ann@example.com\nSubject: Van\n\n"
    b"It is booked.\n>From here it is a mile.\nFrom then on we walk.\n\n"
    b"From bo@example.com Tue May  7 10:00:00 2024\nFrom: bo@example.com\nSubject: Ferry\n\n"
    b"It leaves at noon.\n"
)


@pytest.mark.parametrize("name", ["all.mbox", "Inbox"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_each_mail_of_a_mailbox_is_under_its_own_subject(name, line_end):
    document = load(MAILBOX.replace(b"\n", line_end), source=name)
    assert document.location_at(document.text.index("noon")) == "Ferry"
    assert "It is booked.\nFrom here it is a mile.\nFrom then on we walk." in document.text
    assert "title" not in document.metadata


def test_outlook_message(public_data):
    document = load(public_data / "cases" / "files" / "msg-a.msg")
    assert document.metadata["title"] == "Simple Email"
    assert "This is a simple email body." in document.text


def test_damaged_old_word_file_says_so():
    with pytest.raises(LoadError, match=r"a\.doc is damaged"):
        load(office.ole("WordDocument"), source="a.doc")


@pytest.mark.parametrize(
    "separator",
    ["From ", "From -", "From ann@example.com", "From - Mon May 6 09:00 2024\n>From a 09:00"],
)
@pytest.mark.parametrize("start", ["", ">"])
@pytest.mark.parametrize("name", ["all.mbox", "Inbox"])
def test_any_separator_begins_a_mail(separator, start, name):
    mail = "{}\nFrom: a@example.com\nSubject: Mail {}\n\nFrom us to you\nNote: none\n\n"
    mailbox = start + "".join(mail.format(separator, number) for number in range(3))
    document = load(mailbox.encode(), source=name)
    assert [heading.title for heading in document.headings] == ["Mail 0", "Mail 1", "Mail 2"]
    assert document.text.count("From us to you\nNote: none") == 3
