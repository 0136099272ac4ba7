"""This store keeps an index in a schema of a PostgreSQL database, which many machines may share."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext

from ragkit.core.errors import StoreError
from ragkit.core.filters import Where
from ragkit.indexes.analysis.terms import TERMS_VERSION
from ragkit.indexes.postgres import checks, filtering
from ragkit.indexes.postgres.database import Connection, Database, lock_key, value
from ragkit.indexes.postgres.filtering import SearchScope
from ragkit.indexes.postgres.reads import PostgresSnapshot
from ragkit.indexes.postgres.schema import INDEX, TABLES, open_index
from ragkit.indexes.postgres.url import DatabaseUrl
from ragkit.indexes.postgres.vectors import PgVector, needs_hnsw_index
from ragkit.indexes.postgres.view import PostgresView
from ragkit.indexes.postgres.writes import PostgresTransaction
from ragkit.indexes.store import View

_MIN_CHURN = 1_000  # With fewer changed chunks, any query plan is fast.
_WAIT_SECONDS = 60

log = logging.getLogger("ragkit")


def holds_index(url: DatabaseUrl) -> bool:
    with closing(Database(url, "index")) as database, database.read() as db:
        return INDEX.exist(database, db)


class PostgresStore:
    """This implements `Store`. Text, keywords and vectors change in the same transaction."""

    def __init__(self, url: DatabaseUrl) -> None:
        self._database = Database(url, "index")
        self._transaction_lock = lock_key("write", url.schema)
        self._churn = 0
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._pgvector = PgVector(open_index(self._database))
            self._upgrade_keywords()
            on_failure.pop_all()

    @contextmanager
    def read(self) -> Iterator[PostgresSnapshot]:
        with self._database.read() as db:
            self._require_known(db)
            yield PostgresSnapshot(db)

    @contextmanager
    def write(self) -> Iterator[PostgresTransaction]:
        with self._database.write(self._transaction_lock) as db:
            self._require_known(db)
            transaction = PostgresTransaction(db)
            yield transaction
            transaction.save_totals()
            self._churn += transaction.churn

    @contextmanager
    def view(self, where: Where | None, phrases: Sequence[str]) -> Iterator[View]:
        with self.read() as snapshot:
            allowed = SearchScope()
            if where is not None:
                allowed = allowed.in_documents(filtering.matching_documents(snapshot.db, where))
            view = PostgresView(snapshot, self._pgvector, snapshot.totals(), allowed)
            for phrase in phrases:
                view = view.with_phrase(phrase)
            yield view

    @contextmanager
    def write_lock(self, wait: float | None = None) -> Iterator[None]:
        with self._database.write_lock(wait):
            yield

    def announce_writer(self) -> None:
        """Do nothing, since the server knows the name of each connection."""

    def erase_removed(self) -> None:
        """Do nothing. Only `compact` rewrites the server's files, as searches wait for that."""

    def flush(self) -> None:
        """Vacuum after many changes, and build the HNSW index when due. Commits are durable."""
        with self.read() as snapshot:
            chunks, dimensions = snapshot.chunk_count(), snapshot.settings().get("dimensions", 0)
            needs_hnsw = needs_hnsw_index(
                snapshot.db, chunks - snapshot.backlog().chunks, dimensions
            )
            is_owner = _is_owner(snapshot.db)
        if is_owner and self._churn > max(_MIN_CHURN, chunks / 10):
            self._churn = 0
            searched = "documents, chunks, backlog, postings"  # a graph takes long to vacuum
            with self._database.connection(f"VACUUM (ANALYZE, SKIP_LOCKED) {searched}") as db:
                db.execute("ANALYZE (SKIP_LOCKED) vectors")
        if needs_hnsw and is_owner:
            self._build_hnsw_index(chunks, dimensions)
        elif needs_hnsw and self._churn:
            log.warning(
                "%s has grown, and searches will be slow until the role that owns it has synced.",
                self._database.name,
            )

    def check(self) -> list[str]:
        with self.read() as snapshot:
            return checks.check_catalogue(snapshot) or checks.check_derived(snapshot)

    def compact(self) -> int:
        with self._database.write_lock() as db:
            if not _is_owner(db):
                raise StoreError(
                    f"{self._database.name} can be compacted only by its owner's role."
                )
            with self.read() as snapshot:
                if problems := checks.check_catalogue(snapshot):  # a damaged one is left as it is
                    raise StoreError(problems[0])
                is_sound = not checks.check_derived(snapshot)
            before = self.size()
            with self.write() as transaction:
                transaction.forget_unused()
                if not is_sound:
                    transaction.rebuild_derived()
            self._wait_for_older_snapshots(db)
            db.execute(f"VACUUM (FULL, ANALYZE) {', '.join(TABLES)}")
            db.execute("VACUUM chunks, postings")  # only then can their indexes answer alone
            return max(before - self.size(), 0)

    def size(self) -> int:
        """Return the size of the index's tables, in bytes."""
        query = "SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::text[]) AS name"
        with self._database.read() as db:
            return int(value(db, query, [TABLES]))

    def close(self) -> None:
        self._database.close()

    def _require_known(self, db: Connection) -> None:
        INDEX.require_known(self._database, db)
        if _terms_version(db) != TERMS_VERSION:
            raise StoreError(
                f"{self._database.name} has a newer ragkit's keywords. Upgrade ragkit."
            )

    def _upgrade_keywords(self) -> None:
        with self._database.read() as db:
            if _terms_version(db) >= TERMS_VERSION:
                return self._require_known(db)
        with self._database.write(self._transaction_lock) as db:
            if _terms_version(db) < TERMS_VERSION:
                transaction = PostgresTransaction(db)
                transaction.rebuild_derived()
                transaction.save_totals()
        return None

    def _build_hnsw_index(self, chunks: int, dimensions: int) -> None:
        """Build the HNSW index. Searches go on meanwhile, and other writers wait."""
        turn = nullcontext() if self._database.holds_write_lock else self.write_lock()
        with turn, self._database.write(self._transaction_lock) as db:
            if needs_hnsw_index(db, chunks, dimensions):
                log.info("Building a graph of the vectors of %s chunks, once.", f"{chunks:,}")
                self._pgvector.build_hnsw_index(db, dimensions)

    def _wait_for_older_snapshots(self, db: Connection) -> None:
        """Wait until no transaction can see the deleted rows, which PostgreSQL keeps until then."""
        now = value(db, "SELECT pg_current_xact_id()::xid")
        query = """
            SELECT true FROM pg_stat_activity
            WHERE datname = current_database() AND usesysid IS NOT NULL
            AND greatest(age(backend_xmin), age(backend_xid)) > age(%s::xid)
            AND pid <> pg_backend_pid()
        """
        deadline = time.monotonic() + _WAIT_SECONDS
        while value(db, query, [now]):
            if time.monotonic() > deadline:
                raise StoreError(
                    f"{self._database.name} still holds removed text, as a long transaction is "
                    "open in its database. Try again when that has finished."
                )
            time.sleep(0.05)


def _terms_version(db: Connection) -> int:
    return int(value(db, "SELECT keywords FROM ragkit_index"))


def _is_owner(db: Connection) -> bool:
    query = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'vectors'::regclass"
    return bool(value(db, query))
