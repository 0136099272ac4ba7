import pytest

from ragkit.testing import IndexContract


class TestEmbedded(IndexContract):
    @pytest.fixture
    def location(self, tmp_path):
        return tmp_path / "index"


class TestPostgres(IndexContract):
    @pytest.fixture
    def location(self, url):
        return url
