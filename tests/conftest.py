import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from kit import HANDBOOK, WordEmbedder

from ragkit import Library

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
