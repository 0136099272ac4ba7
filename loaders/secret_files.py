"""Recognition of files that are made to hold secrets: keys, credentials and exported passwords."""

import re
from pathlib import PurePosixPath

from ragkit.core.documents import Document
from ragkit.loaders.redaction import KEY_HEADER, column_names, password_cells

_COMMENTS = r"(?:\s*#.*)*+\s*"
_PEM_BLOCK = r"-{4,5} ?BEGIN [A-Z0-9 ]+-{4,5}(?s:.*?)-{4,5} ?END [A-Z0-9 ]+-{4,5}"
_KEY_FILE = re.compile(
    rf"{_COMMENTS}(?:(?={KEY_HEADER})(?:(?>{_PEM_BLOCK}){_COMMENTS})+\Z"
    r"|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1)"
)
_SITE_COLUMN = re.compile(r"(login )?ur[il]s?|web ?site|origin")
# KeePass's XML, or the lines that the JSON loader makes of a list of logins.
_VAULT = re.compile(r"<KeePassFile>|^\S*\]\.(?:login\.password|password): \S", re.M)
_VAULT_SITE = re.compile(r"<KeePassFile>|^\S*\]\.\S*(?:ur[il]|website)\S*: \S", re.M)

_SETTINGS_SUFFIXES = ".yaml .yml .toml .ini .cfg .conf .env .properties .tfvars .json".split()
_SECRETS_NAME = re.compile(r"(.*[._-])?secrets?(\..*)?", re.I)
_TELLING_NAME = re.compile(r"(?<![a-z])(secret|credential|cred|passw(or)?d|token)s?(?![a-z])", re.I)
_LOGIN_FILE = re.compile(r"[._]?(netrc|pgpass(\.conf)?|htpasswd|git-credentials)", re.I)
_ENVIRONMENT_FILE = re.compile(r".*\.env(\.(?!example|sample|template)\w+)?", re.I)
_SETTING = re.compile(
    r"\s*(?:[#;\[]|---|-? ?(?:export )?[^\s:=]+(?: [^\s:=]+){0,2}\s*[:=]\s*\S*\s*$)"
)
_SECRET_SETTING = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|private|secret)[ _-]?key)[\"']?"
    r"[ \t]*[:=][ \t]*(?!(?:true|false|yes|no|required)$)\S++[ \t]*$",
    re.I | re.M,
)
# What cloud providers' and Kubernetes' files of credentials hold, whatever they are named.
_PROVIDER_SETTING = re.compile(
    r"^(?:aws_secret_access_key *= *\S|type: (?:service_account|authorized_user)$|kind: Secret$"
    r"|(?:installed|web)\.client_secret: )",
    re.M,
)
_MIN_SETTINGS_SHARE = 0.8  # of the lines, so that prose with an example in it is no such file
_SAMPLE_CHARACTERS = 20_000


def describe_secret_file(document: Document) -> str:
    """Say what a document is if it is a file of secrets, or else return an empty string."""
    kind, sample = document.metadata.get("format"), document.text[:_SAMPLE_CHARACTERS]
    name = PurePosixPath(document.source).name
    if _KEY_FILE.match(sample):
        return "a private key"
    if kind == "csv" and any(
        password_cells(document, table)
        and any(map(_SITE_COLUMN.fullmatch, column_names(document, table)))
        for table in document.tables
    ):
        return "a list of passwords"
    if kind not in ("text", "json"):
        return ""
    is_data = name.lower().endswith((".json", ".xml"))
    if is_data and _VAULT.search(sample) and _VAULT_SITE.search(sample):
        return "a list of passwords"
    return "a file of credentials" if _holds_credentials(name, sample, kind == "json") else ""


def may_hold_credentials(name: str) -> bool:
    """Tell whether a file's name is one that files of credentials have."""
    return bool(
        _TELLING_NAME.search(name)
        or _LOGIN_FILE.fullmatch(name)
        or _ENVIRONMENT_FILE.fullmatch(name)
    )


def _holds_credentials(name: str, text: str, is_json: bool) -> bool:
    path = PurePosixPath(name.lower())
    if _LOGIN_FILE.fullmatch(name):
        return True
    if path.suffix in _SETTINGS_SUFFIXES and _SECRETS_NAME.fullmatch(path.stem):
        return True
    is_telling = may_hold_credentials(name) and _SECRET_SETTING.search(text)
    if not (is_telling or _PROVIDER_SETTING.search(text)):
        return False
    if is_json or path.suffix in _SETTINGS_SUFFIXES:
        return True
    lines = [line for line in text.splitlines() if line.strip()]
    return sum(1 for line in lines if _SETTING.match(line)) >= _MIN_SETTINGS_SHARE * len(lines)
