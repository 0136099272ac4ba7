import os
import secrets
from contextlib import ExitStack

import pytest
from kit import WordEmbedder

from ragkit import Library


@pytest.fixture(scope="session")
def server():
    """The URL of a superuser, with no query, on a server that the tests may do anything to."""
    pytest.importorskip("psycopg", reason="needs the postgres extra")
    if not os.environ.get("RAGKIT_TEST_POSTGRES"):
        pytest.skip("RAGKIT_TEST_POSTGRES does not name a PostgreSQL server. .ci/run starts one")
    return os.environ["RAGKIT_TEST_POSTGRES"]


@pytest.fixture
def schema():
    """A name of the test's own, which does for a role or a database too."""
    return f"test_{secrets.token_hex(6)}"


@pytest.fixture
def sql(server, schema):
    """Runs a statement in the test's schema, and gives its rows."""
    import psycopg

    with psycopg.connect(server, autocommit=True, options=f"-c search_path={schema}") as db:
        yield (
            lambda statement: rows.fetchall() if (rows := db.execute(statement)).description else []
        )
        query = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, %s)"
        for (name,) in db.execute(query, [schema]).fetchall():
            db.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture
def url(server, schema, sql):
    return f"{server}?schema={schema}"


@pytest.fixture
def opened(url):
    """Opens a library on the test's index, with the scripted embedder unless told otherwise."""
    with ExitStack() as stack:
        yield lambda folder=None, **options: stack.enter_context(
            Library(folder, **{"index": url, "embedder": WordEmbedder(), "threads": 1, **options})
        )
