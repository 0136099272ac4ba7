"""Keys, credentials and ignored files are left out, wherever they stand."""

import base64
import io
import json
import random
import textwrap
import zipfile
from email.message import EmailMessage

import pytest
from kit import pdf, write

from ragkit import Document, Library
from ragkit.loaders import load, load_folder
from ragkit.loaders.registry import run_loader
from ragkit.loaders.workers import WorkerPool

BODY = base64.encodebytes(random.Random(0).randbytes(300)).decode()
KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}-----END RSA PRIVATE KEY-----\n"
TOKEN = base64.b32encode(random.Random(1).randbytes(25)).decode()
SECRET_FILES = {
    "id_rsa": KEY,
    "credentials": "[default]\naws_access_key_id = A\naws_secret_access_key = hunter2\n",
    "aws.txt": "[default]\naws_secret_access_key = hunter2\n",
    "secrets.yaml": "stripe: hunter2\n",
    "app/prod.secrets.toml": 'stripe = "hunter2"\n',
    "db-credentials.json": '{"user": "me", "password": "hunter2"}',
    "passwords.txt": "Bank login: me\nBank password: hunter2\n",
    "client.json": '{"installed": {"client_id": "1", "client_secret": "hunter2"}}',
    "deploy.yaml": "apiVersion: v1\nkind: Secret\nstringData:\n  db: hunter2\n",
    "netrc": "machine example.org login me password hunter2\n",
    "chrome.csv": "name,url,username,password,note\nshop,https://example.org,me,hunter2,\n",
    "firefox.csv": '"url","username","password","guid"\n"https://example.org","me","hunter2","1"\n',
    "keepass.csv": "Account,Login Name,Password,Web Site\nShop,me,hunter2,example.org\n",
    "vault.csv": "type,name,login_uri,login_username,login_password\nlogin,a,b.org,me,hunter2\n",
    "vault.json": json.dumps(
        {"items": [{"login": {"uris": [{"uri": "https://example.org"}], "password": "hunter2"}}]}
    ),
    "vault.xml": "<KeePassFile><Key>Password</Key><Value>hunter2</Value></KeePassFile>",
}
ORDINARY_FILES = {
    "credentials.md": "# Credentials\n\nSet it like this:\n\n    password: changeme\n",
    "staff/credentials": "Mei has a doctorate in law.\nShe has led the office since May.\n",
    "credentials.json": '[{"name": "Mei", "degree": "Doctor of law"}]',
    "trade secrets.txt": "A trade secret is known to few.\nThe key: silence.\nKeep it so.\n",
    "password policy.yaml": "minimum_length: 12\nrotation_days: 90\n",
    "secrets.py": "def token():\n    return make_one()\n",
    "keys.txt": "It runs from -----BEGIN PRIVATE KEY----- up to -----END PRIVATE KEY-----.",
    "aws.md": f"# Set up\n\n    aws_secret_access_key = {'a' * 30}EXAMPLEKEY\n",
    "logins.csv": "url,username,password\na.org,required,required\nb.org,optional,no\n",
    "audit.csv": "url,username,password changed\na.org,me,2024-01-01\n",
}


def archive(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as members:
        for name, content in files.items():
            members.writestr(name, content)
    return data.getvalue()


def mail(files):
    message = EmailMessage()
    message["Subject"] = "Files"
    message.set_content("Here they are.")
    for name, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


def all_text(library):
    return "\n".join(library.document(source).text for source in library.sources())


def holds_key(text):
    return any(line[:16] in text for line in BODY.split())


def test_files_of_secrets_are_skipped_and_those_that_speak_of_them_are_read(folder, library):
    write(folder, {**SECRET_FILES, **ORDINARY_FILES})
    report = library.sync()
    assert library.sources() == [it.source for it in load_folder(folder)] == sorted(ORDINARY_FILES)
    assert {it.source for it in report.skipped if f"!{it.source} to" in it.reason} == {
        *SECRET_FILES
    }
    assert report.warnings == []
    write(folder, {".ragkitignore": "!secrets.yaml"})
    assert library.sync().added == 1


@pytest.mark.parametrize(("name", "pack"), [("a.zip", archive), ("a.eml", mail)])
def test_they_are_left_out_of_an_archive_and_a_mail(name, pack):
    inner = archive({"id_rsa": KEY, "runbook.md": f"Restart it.\n\n{KEY}"})
    document = load(pack({**SECRET_FILES, "inner.zip": inner}), source=name)
    assert "Restart it." in document.text
    assert "hunter2" not in document.text
    assert not holds_key(document.text)
    assert len(document.warnings) == len(SECRET_FILES) + 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", f"# Before\n\n```\n{KEY}```\n\n# After"),
        ("a.md", f"---\nkey: |\n{textwrap.indent(KEY, '  ')}---\nBefore\n\nAfter"),
        ("a.md", f"Before\n\n{textwrap.indent(KEY, '> ')}\nAfter"),
        ("a.txt", f"{KEY}Before, and After"),
        ("a.txt", f"Before\n{KEY.partition('-----END')[0]}\nAfter, as it was cut short."),
        (
            "a.txt",
            f"Before\n{KEY.replace(BODY, textwrap.fill(''.join(BODY.split()), 20) + chr(10))}After",
        ),
        ("a.py", f"# Before\nKEY = {KEY!r}\n# After"),
        ("a.log", f"Before\n{textwrap.indent(KEY, '09:00 INFO read ')}After"),
        ("a.json", json.dumps({"a": "Before", "tls": KEY, "z": "After"})),
        ("a.html", f"<h1>Before</h1><p>{KEY}</p><h1>After</h1>"),
        ("a.csv", f'host,key\nBefore,"{KEY}"\nAfter,none\n'),
        ("a.eml", f"Subject: Before\n\n{KEY}\nAfter"),
        ("a.pdf", pdf(f"Before\n{KEY}", "After")),
    ],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_a_key_within_a_text_is_left_out_and_the_rest_is_read(name, content):
    document = load(content if isinstance(content, bytes) else content.encode(), source=name)
    assert not holds_key(f"{document.text} {document.metadata} {document.headings}")
    assert ("Before" in document.text, "After" in document.text) == (True, True)
    assert document.warnings == (f"{name} holds a private key or an API key, which is left out.",)
    after = document.text.index("After")
    assert document.page_at(after) == (2 if document.pages else None)
    assert all(it.title in document.text[it.start : it.end] for it in document.headings)
    assert all(document.location_at(after) == "row 3" for _ in document.tables)


@pytest.mark.parametrize(
    "secret",
    [
        f"ghp_{TOKEN}",
        f"sk-ant-{TOKEN}",
        f"AWS_SECRET_ACCESS_KEY={TOKEN}",
        f"client-key-data: {base64.b64encode(KEY.encode()).decode()}",
    ],
    ids=lambda secret: secret[:6],
)
def test_an_api_key_is_left_out_whichever_loader_reads_it(secret):
    own = {".x": lambda data, source: Document(data.decode())}
    text = load(f"Use {secret} to log in.".encode(), source="a.x", loaders=own).text
    assert text.endswith("… to log in.")
    assert secret[-20:] not in text


def test_a_column_of_passwords_is_left_out_of_any_other_table():
    document = load(b"Email,Password,Desk\nmei@example.org,hunter2,14\n", source="staff.csv")
    assert document.text.endswith("mei@example.org | … | 14")


@pytest.mark.parametrize("rule", ["hr/", "plan.txt", "old/hr/plan.txt", "old/a.zip/hr"])
def test_a_rule_reaches_into_an_archive_and_takes_effect_at_once(folder, library, rule):
    write(folder, {"old/a.zip": archive({"hr/plan.txt": "Layoffs.", "menu.txt": "Soup."})})
    for rules in ("", rule, ""):
        write(folder, {".ragkitignore": rules})
        warnings = library.sync(embed="quick").warnings
        assert ("Soup" in all_text(library), "Layoffs" in all_text(library)) == (True, not rules)
        assert warnings == [
            "Left out of old/a.zip, as listed in .ragkitignore: hr/plan.txt."
        ] * bool(rules)


def test_a_search_notices_a_new_rule_with_no_sync(folder, library):
    write(folder, {"a.zip": archive({"hr/plan.txt": "Layoffs.", "menu.txt": "Soup."})})
    assert library.search("layoffs", mode="keyword", rerank=False)
    write(folder, {".ragkitignore": "hr/"})
    assert not library.search("layoffs", mode="keyword", rerank=False)


def test_rules_reach_attachments_and_packed_folders(folder):
    packed = {
        "app/.ragkitignore": "draft.txt",
        "app/draft.txt": "Unwanted.",
        "app/node_modules/a.md": "Unwanted.",
        "app/env/pyvenv.cfg": "",
        "app/env/lib/a.py": "Unwanted.",
        "app/hr/plan.txt": "Unwanted.",
        "app/menu.txt": "Soup.",
    }
    message = mail({"pay.csv": "Unwanted.", "app.zip": archive(packed)})
    (document,) = load_folder(write(folder, {"a.eml": message, ".ragkitignore": "*.csv\nhr/"}))
    assert ("Soup" in document.text, "Unwanted" in document.text) == (True, False)


def test_an_older_index_drops_them_in_a_quick_sync_and_reads_nothing_else(
    folder, embedder, monkeypatch
):
    held = {
        "runbook.md": f"Restart it.\n\n{KEY}",
        "a.zip": archive({"credentials": SECRET_FILES["credentials"], "menu.txt": "Soup."}),
        "secrets.yaml": SECRET_FILES["secrets.yaml"],
    }
    write(folder, {**held, "notes.x": "A note."})
    read = []

    def loader(data, source):
        read.append(source)
        return Document(data.decode())

    with Library(folder, embedder=embedder, loaders={".x": loader}) as library:
        with monkeypatch.context() as old:  # Version 0.1 recognised none of these.
            old.setattr(WorkerPool, "parse", lambda _, *file: run_loader(*file[:3]))
            old.setattr("ragkit.loaders.redaction.redact", lambda document: document)
            for module in ("loaders.attachments", "loaders.secret_files"):
                old.setattr(f"ragkit.{module}.describe_secret_file", lambda document: "")
            old.setattr("ragkit.indexes.sync.rescreening.mark_outdated_files", lambda *_: None)
            library.sync()
            assert (all_text(library).count("hunter2"), holds_key(all_text(library))) == (2, True)
        report = library.sync(embed="quick")
        text = all_text(library)
    assert (report.updated, report.removed, read) == (2, 1, ["notes.x"])
    assert ("Restart it." in text, "Soup." in text) == (True, True)
    assert ("hunter2" in text, holds_key(text)) == (False, False)
