"""This module creates an index's tables and the pgvector extension, and checks their format."""

import re
from dataclasses import dataclass

import psycopg

from ragkit.core.errors import StoreError
from ragkit.indexes.postgres.database import Connection, Database, lock_key, value

TABLES = (
    "documents texts chunks backlog vectors released_keys postings totals unread settings".split()
)

_MIN_PGVECTOR = (0, 8)  # the first whose scans go on until enough rows have passed a filter
# JSON is kept as text, as jsonb reorders keys, rewrites numbers and refuses some escapes.
_STATEMENTS = """
ALTER TABLE ragkit_index ADD keywords integer NOT NULL DEFAULT 0;  -- the layout of the postings
CREATE TABLE settings (name text PRIMARY KEY, value text NOT NULL);
CREATE TABLE unread (source text COLLATE "C" NOT NULL, record text NOT NULL);

CREATE TABLE documents (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text COLLATE "C" NOT NULL,
    entry text NOT NULL,
    fields jsonb NOT NULL,
    warned boolean NOT NULL,
    EXCLUDE USING hash (source WITH =)  -- as UNIQUE, but for a source of any length
);
CREATE INDEX documents_by_fields ON documents USING gin (fields jsonb_path_ops);
CREATE INDEX documents_warned ON documents (id) WHERE warned;
CREATE TABLE texts (
    document bigint PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    spans text NOT NULL,
    text text NOT NULL
);

CREATE TABLE chunks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    document bigint NOT NULL REFERENCES documents ON DELETE CASCADE,
    start integer NOT NULL,
    stop integer NOT NULL,
    page integer,
    tokens integer NOT NULL,
    key bytea NOT NULL,
    location text NOT NULL,
    context text NOT NULL,
    text text NOT NULL
);
CREATE INDEX chunks_by_document ON chunks (document, start) INCLUDE (id, key);
CREATE INDEX chunks_by_key ON chunks (key) INCLUDE (id, document);
CREATE TABLE backlog (
    chunk bigint PRIMARY KEY REFERENCES chunks ON DELETE CASCADE,
    tokens integer NOT NULL
);

CREATE TABLE vectors (key bytea PRIMARY KEY, vector {pgvector}.vector NOT NULL);
ALTER TABLE vectors ALTER vector SET STORAGE MAIN;  -- in its row, where a scan is quickest
CREATE TABLE released_keys (key bytea PRIMARY KEY);

CREATE TABLE postings (
    term bigint NOT NULL,
    chunk bigint NOT NULL,
    count integer NOT NULL,
    length integer NOT NULL,
    PRIMARY KEY (term, chunk) INCLUDE (count, length)
);
CREATE INDEX postings_by_chunk ON postings (chunk);
CREATE TABLE totals (
    language text PRIMARY KEY,
    documents bigint NOT NULL,
    chunks bigint NOT NULL,
    words bigint NOT NULL,
    headings bigint NOT NULL
);

-- The planner's statistics would keep samples of these, even of removed ones.
ALTER TABLE documents ALTER entry SET STATISTICS 0;
ALTER TABLE texts ALTER spans SET STATISTICS 0, ALTER text SET STATISTICS 0;
ALTER TABLE chunks
    ALTER location SET STATISTICS 0, ALTER context SET STATISTICS 0, ALTER text SET STATISTICS 0;
"""
CREATE_LOCK = lock_key("create")  # one for the whole database, as is an extension


def open_index(database: Database) -> str:
    """Create the index if it is new, and return the quoted name of pgvector's schema."""
    with database.read() as db:
        if INDEX.exist(database, db):
            INDEX.require_known(database, db)
            return _pgvector(database, db)
    with database.write(CREATE_LOCK) as db:
        pgvector = _pgvector(database, db)
        if not INDEX.exist(database, db):
            INDEX.create(database, db, _STATEMENTS.format(pgvector=pgvector))
        return pgvector


def _pgvector(database: Database, db: Connection) -> str:
    query = (
        "SELECT extnamespace::regnamespace::text, extversion FROM pg_extension WHERE extname = %s"
    )
    if not (found := db.execute(query, ["vector"]).fetchone()):
        _create_pgvector(database, db)
        return _pgvector(database, db)
    if tuple(map(int, re.findall(r"\d+", found[1]))) < _MIN_PGVECTOR:
        raise StoreError(
            f"{database.name} needs pgvector 0.8 or later, and the database has {found[1]}. "
            "Install a newer one, and run ALTER EXTENSION vector UPDATE."
        )
    return str(found[0])


def _create_pgvector(database: Database, db: Connection) -> None:
    if not value(db, "SELECT true FROM pg_available_extensions WHERE name = 'vector'"):
        raise StoreError(f"{database.name} needs pgvector. Install it on the database's server.")
    try:
        # Not in the index's schema: to drop that would take the vectors of all other indexes.
        db.execute("CREATE EXTENSION vector SCHEMA public")
    except (psycopg.ProgrammingError, psycopg.errors.ReadOnlySqlTransaction) as error:
        raise StoreError(
            f"{database.name} needs pgvector, and cannot add it ({error.diag.message_primary}). "
            "Have an administrator run CREATE EXTENSION vector in this database."
        ) from error


@dataclass(frozen=True)
class TableSet:
    """These tables are created together. The one row of the table `marker` has their `format`."""

    marker: str
    format: int

    def exist(self, database: Database, db: Connection) -> bool:
        query = "SELECT true FROM pg_tables WHERE schemaname = %s AND tablename = %s"
        return bool(value(db, query, [database.schema, self.marker]))

    def create(self, database: Database, db: Connection, statements: str) -> None:
        """Create the tables, in a transaction that holds `CREATE_LOCK`."""
        if (encoding := db.info.parameter_status("server_encoding")) != "UTF8":
            raise StoreError(
                f"{database.name} is in a database that holds only {encoding}. "
                "Use one that was made with ENCODING 'UTF8'."
            )
        # IF NOT EXISTS would need the right to create one, even where there is no need.
        if not value(db, "SELECT true FROM pg_namespace WHERE nspname = %s", [database.schema]):
            _create_schema(database, db)
        db.execute(f"CREATE TABLE {self.marker} (format integer NOT NULL)")
        db.execute(f"INSERT INTO {self.marker} VALUES (%s)", [self.format])
        db.execute(statements)

    def require_known(self, database: Database, db: Connection) -> None:
        """Refuse another format. A newer release may migrate it, so every transaction asks."""
        found = value(db, f'SELECT format FROM "{database.schema}".{self.marker}')
        if found != self.format:
            raise StoreError(
                f"{database.name} has format {found}, and this ragkit reads format {self.format}. "
                "Upgrade ragkit."
            )


INDEX = TableSet("ragkit_index", format=1)  # docs/reference/index-format.md describes the format.


def _create_schema(database: Database, db: Connection) -> None:
    statement = f'CREATE SCHEMA "{database.schema}"'
    try:
        db.execute(statement)
    except psycopg.errors.InsufficientPrivilege as error:
        raise StoreError(
            f"{database.name} needs a schema, which this role may not create. "
            f'Have an administrator run {statement} AUTHORIZATION "{db.info.user}".'
        ) from error
