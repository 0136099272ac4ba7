"""These tests sync on one real local cluster, of two CPUs and one logical GPU."""

import importlib
import ipaddress
import json
import os
import socket
import sqlite3
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from kit import HANDBOOK, WordEmbedder, pdf, python, sources, write

import ragkit
from ragkit import ConfigError, Document, Library
from ragkit.embeddings import OpenAIEmbedder
from ragkit.loaders import Limits, TokenSplitter

ray = pytest.importorskip("ray", reason="needs the ray extra")

from ragkit.indexes.ray import pool  # noqa: E402
from ragkit.indexes.ray.cluster import connect  # noqa: E402

PASSWORD, KEY = "open-sesame-4711", "sk-test-0815-secret"


@pytest.fixture(scope="module")
def cluster():
    """Yield the folder of its logs. To each sync, it is a Ray that the caller has initialised."""
    before = set(psutil.Process().children(recursive=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        with connect("local", 2):
            yield Path(ray._private.worker._global_node.get_logs_dir_path())
            assert ray.is_initialized()
            started = set(psutil.Process().children(recursive=True)) - before
    assert not ray.is_initialized()
    until(lambda: not any(map(command, started)))


def command(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline())
    return ""


def workers():
    ours = psutil.Process().children(recursive=True)
    return [process for process in ours if command(process).startswith("ray::RagkitWorker")]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def notes(count, suffix="txt"):
    return {f"{n:03}.{suffix}": f"The fee of item {n} is {n * 7} euros." for n in range(count)}


def stored(index):
    """Return all that an index holds, in the order in which it was written."""
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as db:
        return [
            db.execute(f"SELECT {query}").fetchall()
            for query in (
                "* FROM settings ORDER BY name",
                "* FROM documents JOIN texts ON id = document ORDER BY id",
                "id, document, start, end, location, context, tokens, vector "
                "FROM chunks LEFT JOIN vectors USING (key) ORDER BY id",
                "* FROM unread ORDER BY source",
            )
        ]


def logged(logs):
    return b"".join(path.read_bytes() for path in logs.rglob("*") if path.is_file())


def test_the_index_is_the_local_one_though_a_worker_is_killed_in_each_stage(
    cluster, folder, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", -(10**9))
    write(folder, notes(400) | {path.name: path.read_bytes() for path in HANDBOOK.glob("[a-z]*.*")})
    odd = {"cut.pdf": b"%PDF-1.4 cut", "blank.txt": " ", "big.txt": "a" * 1_000_001}
    write(folder, odd | {"locked.pdf": pdf("Fee.", encrypt=PASSWORD)})
    killed = set()

    def kill_half_way(progress):
        if progress.stage not in killed and progress.total / 3 < progress.done < progress.total:
            max(workers(), key=psutil.Process.create_time).kill()
            killed.add(progress.stage)

    options = {"password": PASSWORD, "limits": Limits(file_megabytes=1)}
    with Library(folder, index=tmp_path / "here", **options) as library:
        expected = library.sync()
    monkeypatch.setattr("ragkit.loaders.workers.WorkerPool.parse", None)
    monkeypatch.setattr("ragkit.embeddings.OnnxEmbedder.embed_documents", None)
    monkeypatch.setattr("ragkit.embeddings.OnnxEmbedder.count_tokens", None)
    with Library(folder, index=tmp_path / "there", **options) as library:
        assert library.sync(ray="local", progress=kill_half_way) == expected
    assert killed == {"reading", "embedding"}
    assert sources(expected.failed) == ["big.txt", "cut.pdf"]
    assert stored(tmp_path / "there") == stored(tmp_path / "here")
    assert "The cluster's GPUs are not used" in caplog.text
    assert PASSWORD.encode() not in logged(cluster)


def test_a_file_that_crashes_its_worker_fails_alone_and_a_gpu_embeds_the_rest(cluster, folder):
    def loader(data, source):
        if source == "005.note":
            os._exit(1)
        return Document(f"{data.decode()} GPUs: {len(ray.get_gpu_ids())}")

    class GpuCounter:
        name, max_tokens, count_tokens, embed_query = "gpus", 99, staticmethod(len), len

        def embed_documents(self, texts):
            return [[0, len(ray.get_gpu_ids())]] * len(texts)

    write(folder, notes(20, "note"))
    with Library(folder, embedder=GpuCounter(), loaders={".note": loader}) as library:
        report = library.sync(ray="local")
        assert library.document("006.note").text.endswith("GPUs: 0")
    assert (report.added, report.embedded, sources(report.failed)) == (19, 19, ["005.note"])
    assert "The Ray worker that was reading 005.note died" in report.failed[0].reason
    vectors = {chunk[-1] for chunk in stored(folder / ".ragkit")[2]}
    assert vectors == {np.array([0, 1], "<f4").tobytes()}


def test_little_is_in_flight_and_ctrl_c_keeps_what_was_done(cluster, folder, monkeypatch):
    monkeypatch.setattr(pool, "_MAX_BYTES_IN_FLIGHT", 1000)  # some thirty of these files
    opened, done = [], []

    def interrupt(progress):
        done.append(progress.done)
        if progress.done > 10:
            raise KeyboardInterrupt

    write(folder, notes(200))
    with Library(folder, embedder=WordEmbedder(), metadata=opened.append) as library:
        with pytest.raises(KeyboardInterrupt):
            library.sync(ray="auto", progress=interrupt)
        assert len(opened) < done[-1] + 35
        until(lambda: not workers())
        assert library.sync().unchanged == done[-1]


def test_a_new_splitter_runs_there_and_a_hosted_embedders_key_stays_here(
    cluster, folder, serve, monkeypatch
):
    server = serve(lambda seen: {"data": [{"embedding": [1, 0]}]})
    hosted = OpenAIEmbedder("m", base_url=server.url, api_key=KEY, batch_size=1)
    with Library(write(folder, {"a.txt": "one two"}), embedder=hosted) as library:
        library.sync(embed="none")
    sent, put = [], ray.put
    monkeypatch.setattr(ray, "put", lambda value: sent.append(value) or put(value))
    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", -(10**9))
    monkeypatch.setattr("ragkit.indexes.sync.chunker.Chunker.split", None)
    with Library(folder, embedder=hosted, splitter=TokenSplitter(1)) as library:
        report = library.sync(ray="local")
    assert (report.updated, report.embedded) == (1, 2)
    assert KEY in server.seen[-1].headers["authorization"]
    assert b"openai:m" in sent[0]
    assert KEY.encode() not in b"".join(sent) + logged(cluster)


def test_the_command_joins_a_cluster_by_its_address(cluster, folder):
    write(folder, {"a.txt": "Fee.", "tokenizers.py": "raise SystemExit"})  # never to be imported
    address = ray.get_runtime_context().gcs_address
    arguments = ["index", ".", "--ray", address, "--keywords-only", "--json"]
    write(folder, {".ragkitignore": "*.py"})
    done = python("-P", "-m", "ragkit", *arguments, cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["added"] == 1


def test_a_local_cluster_listens_on_loopback_alone_and_has_no_dashboard(cluster):
    hosts, commands = set(), []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "/raylet" in (line := command(process)):
                assert process.environ()["RAY_USAGE_STATS_ENABLED"] == "0"
            if "ray" in line:
                commands.append(line)
                hosts |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    assert hosts
    assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
    assert not [line for line in commands if "dashboard/dashboard.py" in line]


@pytest.mark.parametrize("part", ["loader", "splitter", "embedder"])
def test_a_part_that_cannot_be_sent_is_named(cluster, folder, part):
    class Locked(WordEmbedder):
        lock, split, __call__ = threading.Lock(), list, list

    parts = {"loaders": {".txt": Locked()}} if part == "loader" else {part: Locked()}
    with (
        Library(write(folder, notes(1)), **{"embedder": WordEmbedder(), **parts}) as library,
        pytest.raises(ConfigError, match=f"cannot send the {part} .*lock"),
    ):
        library.sync(ray="local")


def test_a_part_whose_module_a_worker_lacks_is_named(cluster, folder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path, {"only_here.py": "def read(*_): pass"}))
    loaders = {".txt": importlib.import_module("only_here").read}
    with (
        Library(write(folder, notes(1)), embedder=WordEmbedder(), loaders=loaders) as library,
        pytest.raises(ConfigError, match=r"cannot load the loader .*read.*only_here"),
    ):
        library.sync(ray="local")


def test_a_worker_with_another_ragkit_is_refused(cluster, folder, library, monkeypatch):
    write(folder, notes(1))
    theirs = ragkit.__version__
    monkeypatch.setattr(ragkit, "__version__", "99")
    with pytest.raises(ConfigError, match=f"has ragkit {theirs}, and this machine has ragkit 99"):
        library.sync(ray="local")


def test_a_worker_without_ragkit_is_refused(cluster, folder, library, tmp_path, monkeypatch):
    write(folder, notes(1))
    write(tmp_path, {"site/sitecustomize.py": "import sys; sys.modules['ragkit'] = None"})
    remote, bare = ray.remote, {"env_vars": {"PYTHONPATH": str(tmp_path / "site")}}
    monkeypatch.setattr(ray, "remote", remote(runtime_env=bare))
    with pytest.raises(ConfigError, match="A Ray worker has no ragkit"):
        library.sync(ray="local")


def test_a_second_cluster_is_refused(cluster, library):
    with pytest.raises(ConfigError, match="has joined the Ray cluster at"):
        library.sync(ray="127.0.0.1:1")


def test_an_address_where_nothing_listens_is_an_error_at_once(library, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(ConfigError, match=r"No Ray cluster answers at 127\.0\.0\.1"):
            library.sync(ray=f"127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.parametrize("address", ["", "head", "head:port", "http://head:8265", True])
def test_what_is_no_address_is_refused(library, address):
    with pytest.raises(ConfigError, match="local"):
        library.sync(ray=address)


def test_without_ray_the_extra_is_named(library, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ConfigError, match="`ray` extra"):
        library.sync(ray="local")
