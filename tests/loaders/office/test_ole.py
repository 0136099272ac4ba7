import struct
from hashlib import md5

import office
import pytest

from ragkit.core.errors import LoadError
from ragkit.loaders.limits import LoadOptions, using_options
from ragkit.loaders.office.docx import DocxLoader
from ragkit.loaders.office.ole import decrypt_if_needed, detect_ole_type

BEGIN, END = struct.pack("<HH16x", 0x809, 16), struct.pack("<HH", 0x0A, 0)


@pytest.fixture(scope="module")
def locked():
    return office.with_password(office.docx("<w:p><w:r><w:t>Ten</w:t></w:r></w:p>"), "sésame")


def locked_workbook(password, record):
    """With the RC4 encryption of Excel 97, in which a record's kind and size stay plain."""
    from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
    from cryptography.hazmat.primitives.ciphers import Cipher

    salt, verifier = b"s" * 16, b"v" * 16
    salted = md5((md5(password.encode("utf-16-le")).digest()[:5] + salt) * 16).digest()[:5]
    stream = Cipher(ARC4(md5(salted + bytes(4)).digest()), None)
    proof = stream.encryptor().update(verifier + md5(verifier).digest())
    head = BEGIN + struct.pack("<5H", 0x2F, 54, 1, 1, 1) + salt + proof
    head += struct.pack("<HH", 0x5C, len(record))
    return office.ole(
        "Workbook", head + stream.encryptor().update(head + record)[len(head) :] + END
    )


@pytest.mark.parametrize(
    ("stream", "kind"),
    [
        ("WordDocument", "doc"),
        ("Workbook", "xls"),
        ("PowerPoint Document", "ppt"),
        ("__properties_version1.0", "msg"),
        ("EncryptedPackage", "encrypted"),
        ("Thumbnails", ""),
    ],
)
def test_kind_goes_by_the_streams(stream, kind):
    assert detect_ole_type(office.ole(stream)) == kind


@pytest.mark.parametrize("data", [b"", b"PK\x03\x04", office.ole("Workbook")[:600]])
def test_other_or_damaged_data_is_of_no_kind(data):
    assert detect_ole_type(data) == ""


def test_file_without_encryption_comes_back_as_it_is():
    data = office.ole("Workbook", BEGIN + END)
    assert decrypt_if_needed(data, "a.xls") is data


def test_any_of_the_passwords_opens_a_document(locked):
    with using_options(LoadOptions(passwords=["", "sésame"])):
        assert DocxLoader()(locked, "a.docx").text == "Ten"


@pytest.mark.parametrize("passwords", [[], ["hunter2", "hunter2\udc80"]])
def test_missing_or_wrong_password_is_reported_and_never_shown(locked, passwords):
    with using_options(LoadOptions(passwords=passwords)), pytest.raises(LoadError) as caught:
        decrypt_if_needed(locked, "a.docx")
    assert caught.match(r"a\.docx needs a password.* --password")
    assert "hunter2" not in str(caught.value)


def test_old_workbook_needs_its_password():
    data = locked_workbook("sesame", b"Ten euros.")
    with pytest.raises(LoadError, match=r"a\.xls needs a password"):
        decrypt_if_needed(data, "a.xls")
    with using_options(LoadOptions(passwords=["wrong", "sesame"])):
        assert b"Ten euros." in decrypt_if_needed(data, "a.xls")


def test_workbook_that_is_only_locked_against_edits_opens():
    assert b"Ten euros." in decrypt_if_needed(
        locked_workbook("VelvetSweatshop", b"Ten euros."), "a.xls"
    )


def test_entities_in_the_encryption_scheme_are_refused(locked):
    start = locked.index(b"<?xml")
    entity = b'<!DOCTYPE a [<!ENTITY b "c">]>'.ljust(locked.index(b"?>", start) + 2 - start)
    with pytest.raises(LoadError, match="entities"):
        decrypt_if_needed(locked[:start] + entity + locked[start + len(entity) :], "a.docx")
