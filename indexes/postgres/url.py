"""A database's URL is told from a path, and its password is removed before anything can show it.

No error here quotes the URL, because any part of a malformed one may be a piece of the password.
"""

import os
import re
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from urllib.parse import unquote_to_bytes

from ragkit.core.errors import ConfigError

_SECRETS = (
    "password",
    "sslpassword",
    "oauth_client_secret",
    "scram_client_key",
    "scram_server_key",
)
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::\d*)?"
_URL = re.compile(
    r"(?i:postgres(?:ql)?)://"
    r"(?:(?P<user>[^:@/?=]*)(?::(?P<password>[^@/?]*))?@)?"
    rf"(?P<place>{_HOST}(?:,{_HOST})*(?:/[^@/?=&:]*)?)"
    r"(?:\?(?P<query>\w+=[^@=&]*(?:&\w+=[^@=&]*)*)?)?"
)
_MEANT_AS_URL = re.compile(
    r"""\w\w://                         # any scheme
    | ^\W*\w[\w+.-]+:/                  # one that has lost a slash, as it does in a Path
    | postgres\w*:/ | ^\W*postgres\w*:
    | ^(?![a-z]:[/\\]|[./~\\]).*:.*@    # user:password@host
    | password\s*=
    | ^\s*(host|port|dbname|user)=\S+\s+\w+=  # libpq's other form
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_SCHEMA = re.compile(r"(?!pg_)[a-z_][a-z0-9_]{0,62}")
_FORM = (
    "Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE?schema=NAME, with any of "
    "@ : / ? & = % in a name or password percent-encoded (@ is %40), or put the password in "
    "PGPASSWORD. It is not shown here, as it may hold one."
)


@dataclass(frozen=True)
class DatabaseUrl:
    """This is a parsed URL. Its `str` has no secret, so it is fit for a log."""

    place: str
    schema: str
    parameters: tuple[str, ...] = field(repr=False)  # NAME=VALUE, still percent-encoded

    def __str__(self) -> str:
        return f"{self.place}?schema={self.schema}"

    def in_schema(self, schema: str) -> "DatabaseUrl":
        return replace(self, schema=schema)

    def revealed(self) -> str:
        """Return the whole URL, with its password."""
        return "&".join([str(self), *self.parameters])

    def for_driver(self) -> tuple[str, dict[str, str]]:
        """Return the URL and its secrets apart, because the driver quotes a URL that it rejects."""
        pairs = [parameter.split("=") for parameter in self.parameters]
        plain = "&".join(f"{name}={value}" for name, value in pairs if name not in _SECRETS)
        secrets = {name: _percent_decode(value) for name, value in pairs if name in _SECRETS}
        return f"{self.place}?{plain}" if plain else self.place, secrets


def is_url(given: object) -> bool:
    """Tell whether a text is meant as a URL, however mistyped, and so must never become a path."""
    return isinstance(given, str | os.PathLike) and bool(_MEANT_AS_URL.search(os.fsdecode(given)))


def refuse_url(given: str | os.PathLike[str] | None, remedy: str) -> None:
    """Refuse a URL where only a path will do. A path that exists passes, whatever its form."""
    if given is not None and is_url(given) and not os.path.lexists(given):
        raise ConfigError(f"A URL was given in place of a path. {remedy}")


def parse_url(given: object) -> DatabaseUrl:
    if not isinstance(given, str):
        raise ConfigError(f"A database's URL must be a str, not a {type(given).__name__}.")
    if not re.match(r"postgres(ql)?://", given := given.strip(), re.IGNORECASE):
        raise ConfigError(
            f"The location does not begin with postgresql://, and looks like no path. {_FORM} "
            "For a folder, begin with ./"
        )
    parts = _URL.fullmatch(given)
    if not parts or not given.isprintable() or not _is_decodable(given):
        raise ConfigError(f"The database's URL is malformed. {_FORM}")
    parameters = dict(pair.split("=") for pair in (parts["query"] or "").split("&") if pair)
    _require_known(list(parameters))
    if parts["password"]:
        encoded = "".join(f"%{byte:02X}" for byte in unquote_to_bytes(parts["password"]))
        parameters.setdefault("password", encoded)
    if not _SCHEMA.fullmatch(schema := parameters.pop("schema", "ragkit")):
        raise ConfigError(
            "The URL's schema= takes up to 63 lower-case letters, digits and underscores, "
            "and begins with neither a digit nor pg_."
        )
    user = f"{parts['user']}@" if parts["user"] else ""
    pairs = tuple(f"{name}={value}" for name, value in parameters.items())
    return DatabaseUrl(f"postgresql://{user}{parts['place']}", schema, pairs)


def _require_known(names: list[str]) -> None:
    """Refuse unknown parameters, and report a missing driver, which is first needed here."""
    if not find_spec("psycopg"):
        raise ConfigError("PostgreSQL needs psycopg. Install ragkit with its `postgres` extra.")
    from psycopg.pq import Conninfo

    known = {"schema", *(option.keyword.decode() for option in Conninfo.parse(b""))}
    for at, name in enumerate(names):
        if name not in known and set(names[:at]).isdisjoint(_SECRETS):
            raise ConfigError(f"The URL has {name}=, and takes only schema= and libpq's options.")
        if name not in known:  # it may be the rest of the password
            raise ConfigError(f"The database's URL has an unknown parameter. {_FORM}")


def _is_decodable(text: str) -> bool:
    try:
        return not re.search(r"%(?![0-9a-fA-F]{2})", text) and "\0" not in _percent_decode(text)
    except UnicodeError:
        return False


def _percent_decode(text: str) -> str:
    return unquote_to_bytes(text).decode()
