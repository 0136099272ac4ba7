"""An index behind a real PgBouncer."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from mocks.clients import eventually

from ragkit import Document, StoreError

pytestmark = pytest.mark.skipif(not shutil.which("pgbouncer"), reason="needs pgbouncer on the path")


@contextmanager
def pooler(url, mode):
    parts = urlsplit(url)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    target = f"host={parts.hostname} port={parts.port} user={parts.username}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pool.ini").write_text(
            f"[databases]\n* = {target} password={parts.password}\n"
            f"[pgbouncer]\npool_mode = {mode}\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nauth_type = any\nunix_socket_dir =\n"
        )
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        process = subprocess.Popen(["pgbouncer", "--quiet", *user, Path(folder, "pool.ini")])
        try:
            eventually(is_listening)
            yield url.replace(f":{parts.port}/", f":{port}/")
        finally:
            process.kill()
            process.wait()


def test_pool_of_sessions_works_and_a_pool_of_transactions_is_refused(url, opened):
    with pooler(url, "session") as pooled, opened(index=pooled) as library:
        assert library.add(Document("A fee.", "a")).added == 1
    with pooler(url, "transaction") as pooled, pytest.raises(StoreError, match="transaction mode"):
        opened(index=pooled)
