"""What is said when a database cannot be used, and that the password is no part of it."""

import logging
import socket
import traceback
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from kit import ragkit, write

from ragkit import ConfigError, Document, Library, StoreError
from ragkit.evaluation import LibrarySystem
from ragkit.indexes import FaissStore
from ragkit.indexes.postgres.url import is_url
from ragkit.memory import PostgresHistory, Recall, SqliteHistory

MISTYPED = """
    postgresql://me:hun@ter2@AT/db postgresql://me:hun/ter2@AT/db postgresql://me:hun?ter2@AT/db
    postgresql://me:hun%zzter2@AT/db postgresql://me:hun%00ter2@AT/db postgresql://me:hun%ff@AT/db
    postgresql://me:hunter2/db postgresql://me:hunter2:AT/db postgresql://me:hunter2@[AT/db
    postgresql://AT/db?password=hun&ter2 postgresql://AT/db?password=hun&ter2=x
    postgresql://AT/db?password=hun@ter2 postgresql://AT/db&password=hunter2
    postgresql://AT/db?schema=a?password=hunter2 postgresql://AT/db?pasword=hunter2
    postgresql://me:hunter2@AT/db?schema=a"b postgresql://me:hun\udc80ter2@AT/db
    postgresq://me:hunter2@AT/db postgresql+psycopg://me:hunter2@AT/db postgres:/me:hunter2@AT/db
    postgresql:me:hunter2@AT/db postgresql//me:hunter2@AT/db me:hunter2@AT/db
    'postgresql://me:hunter2@AT/db' jdbc:postgresql://AT/db?password=hunter2 password=hunter2
""".split()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch, caplog):
    """In which nothing may be named after a URL. Nor may a log hold the password."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    yield
    assert {path.name for path in tmp_path.iterdir()} <= {"docs", "pgpass"}
    assert_discreet(" ".join(record.getMessage() for record in caplog.get_records("call")))


@pytest.fixture
def nowhere():
    """An address of our own at which nothing listens."""
    pytest.importorskip("psycopg", reason="needs the postgres extra")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def assert_discreet(text):
    assert "hun" not in text.replace("chunk", "")
    assert "ter2" not in text


def refusal(kind, opener, *arguments, **options):
    with pytest.raises(kind) as caught:
        opener(*arguments, **options)
    error = caught.value
    assert_discreet("".join(traceback.format_exception(error)))
    while error:  # a logger may follow even the links that a traceback leaves out
        assert_discreet(f"{error!r} {vars(error)} {getattr(error, 'pgconn', None) and 'hunter2'}")
        error = error.__cause__ or error.__context__
    return str(caught.value)


@pytest.mark.parametrize("location", ["", "host=db dbname=search"])
def test_what_was_meant_for_a_database_becomes_no_folder(location, folder):
    for command in ("index", "status"):
        assert "location" in ragkit(command, folder, "--index", location, code=1).output


@pytest.mark.parametrize("template", MISTYPED, ids=ascii)
def test_a_mistyped_url_is_refused_unquoted(template, nowhere, folder):
    url = template.replace("AT", nowhere)
    refusal(ConfigError, Library, index=url)
    refusal(ConfigError, PostgresHistory, url)
    assert_discreet(ragkit("status", folder, "--index", url, code=1).output)


def test_a_url_in_the_wrong_place_is_refused_unquoted(nowhere, folder):
    url = f"postgresql://me:hunter2@{nowhere}/db"
    assert "as index=" in refusal(ConfigError, Library, url)
    assert "must be a str" in refusal(ConfigError, Library, index=Path(url))
    assert "PostgresHistory" in refusal(ConfigError, SqliteHistory, url)
    assert "folder" in refusal(ConfigError, FaissStore, url)
    assert "folder" in refusal(ConfigError, Recall, index=url)
    assert_discreet(repr(LibrarySystem(indexes=url)))
    for before in ([], ["status"], ["bench"], ["status", folder]):
        assert_discreet(ragkit(*before, url, code=2).output)
    assert_discreet(ragkit("ask", f"-k{url}", code=2).output)


@pytest.mark.parametrize("path", ["postgres", "a@b/c", "./a:b@c", r"C:\me@work\x", "C:/x", "/a:b@"])
def test_an_unusual_path_is_still_a_path(path):
    assert not is_url(path)


def test_the_missing_extra_is_named(monkeypatch, nowhere):
    monkeypatch.setattr("ragkit.indexes.postgres.url.find_spec", lambda name: None)
    assert "`postgres` extra" in refusal(ConfigError, Library, index=f"postgres://{nowhere}")


@pytest.mark.parametrize("url", ["postgres://me:hunter2@AT/db", "POSTGRES://AT?password=hunter2"])
def test_an_absent_server_is_named(url, nowhere):
    said = refusal(StoreError, Library, index=url.replace("AT", nowhere))
    assert (nowhere in said, "that the server is running" in said) == (True, True)


@pytest.fixture
def role(server, schema, sql):
    """Gives the URL of a role with no rights, whose password needs encoding."""
    sql(f"CREATE ROLE {schema} LOGIN PASSWORD 'hun@/:?&=% é+ter2'")
    parts = urlsplit(server)

    def url(password="hun@/:?&=% é+ter2", database=parts.path):
        user = f"{schema}:{quote(password, safe='')}" if password else schema
        return f"postgresql://{user}@{parts.hostname}:{parts.port}{database}?schema={schema}"

    yield url
    sql(f"DROP OWNED BY {schema}; DROP ROLE {schema}")


def test_a_wrong_password_or_database_or_a_missing_right_is_told(role, opened):
    assert "Check the user and the password" in refusal(StoreError, Library, index=role("hunter2"))
    assert "have it created" in refusal(StoreError, Library, index=role(database="/absent"))
    assert "run CREATE SCHEMA" in refusal(StoreError, PostgresHistory, role())
    opened()
    assert "permission denied for schema" in refusal(StoreError, Library, index=role())


def test_the_password_may_come_from_anywhere(role, opened, sql, schema, monkeypatch, tmp_path):
    opened().add(Document("Fee.", "a"))
    sql(f"GRANT pg_read_all_data TO {schema}")
    password = "hun@/:?&=% é+ter2"
    assert opened(index=f"{role('')}&password={quote(password, safe='')}").sources() == ["a"]
    with monkeypatch.context() as patch:
        patch.setenv("PGPASSWORD", password)
        assert opened(index=role("")).sources() == ["a"]
    write(tmp_path, {"pgpass": "*:*:*:*:" + password.replace(":", r"\:")})
    (tmp_path / "pgpass").chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    assert opened(index=role("")).sources() == ["a"]


def test_a_role_that_may_only_read_can_search(role, opened, sql, schema, folder):
    from ragkit.indexes.postgres.schema import TABLES  # It needs the postgres extra.

    opened(write(folder, {"a.txt": "The fee is ten."})).sync()
    sql(f"GRANT USAGE ON SCHEMA {schema} TO {schema}")
    for table in ("ragkit_index", *TABLES):  # as the guide lists them
        sql(f"GRANT SELECT ON {schema}.{table} TO {schema}")
    reader = opened(folder, index=role())
    assert len(reader.search('"fee"', where={"source": "a.txt"}, rerank=False)) == 1
    assert reader.check() == []
    write(folder, {"b.txt": "The rent is six."})
    assert "--no-sync" in refusal(StoreError, reader.sync)
    assert "owner" in refusal(StoreError, reader.compact)
    (folder / "a.txt").unlink()
    assert reader.search('"fee"', rerank=False) == []
    assert_discreet(f"{reader!r} {reader.status()} {vars(reader._index.store._database)}")


@pytest.mark.parametrize(
    ("encoding", "remedy"), [("UTF8", "run CREATE EXTENSION vector"), ("LATIN1", "'UTF8'")]
)
def test_a_database_that_is_not_ready_is_told(role, sql, schema, encoding, remedy):
    locale = "TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'"
    sql(f"CREATE DATABASE {schema} OWNER {schema} {locale} ENCODING {encoding}")
    try:
        url = role(database=f"/{schema}")
        if encoding == "UTF8":
            assert PostgresHistory(url).messages == []  # it needs no pgvector
            assert remedy in refusal(StoreError, Library, index=url)
        else:
            assert remedy in refusal(StoreError, PostgresHistory, url)
    finally:
        sql(f"DROP DATABASE {schema} (FORCE)")
