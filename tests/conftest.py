import os
import shutil
import time
import types
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from kit import HANDBOOK, WordEmbedder
from mocks.server import MockServer

from ragkit import Library

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch):
    """Whatever the developer has set, no test reaches a server that it did not start or name."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "OLLAMA_", "RAGKIT_MODEL")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    """A server that a test starts keeps its token out of the developer's own settings."""
    for name in ("XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "settings"))
    monkeypatch.delenv("RAGKIT_TOKEN", raising=False)


@pytest.fixture
def serve():
    """Starts a server on loopback, from a function of the request."""
    with ExitStack() as stack:
        yield lambda respond: stack.enter_context(MockServer(respond))


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait before a retry. None is really waited."""
    waited = []
    clock = types.SimpleNamespace(**vars(time) | {"sleep": waited.append})
    for module in ("llms.model", "http.client"):
        monkeypatch.setattr(f"ragkit.{module}.time", clock)
    return waited


@pytest.fixture(scope="session")
def ollama_url():
    if not os.environ.get("RAGKIT_TEST_OLLAMA"):
        pytest.skip("RAGKIT_TEST_OLLAMA does not name an Ollama server. .ci/run starts one")
    return os.environ["RAGKIT_TEST_OLLAMA"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def library(folder, embedder):
    """A library of an empty folder, on the scripted embedder."""
    with Library(folder, embedder=embedder) as library:
        yield library


@pytest.fixture
def handbook(tmp_path):
    """A copy of the example folder."""
    return shutil.copytree(HANDBOOK, tmp_path / "handbook", ignore=shutil.ignore_patterns(".*"))


@pytest.fixture(scope="session")
def sentence_transformers():
    return pytest.importorskip("sentence_transformers", reason="needs the transformers extra")


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("RAGKIT_TEST_DATA"):
        pytest.skip("RAGKIT_TEST_DATA does not name a folder of public data")
    return Path(os.environ["RAGKIT_TEST_DATA"])
