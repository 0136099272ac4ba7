import os

import pytest

from ragkit.server.tokens import default_token


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr("click.get_app_dir", lambda name: tmp_path / "settings")
    return tmp_path / "settings"


def test_each_folder_and_filter_has_a_token_of_its_own(settings, folder):
    served = [(folder, None), (folder, {"customer": "acme"}), (folder.parent, None)]
    tokens = [default_token(*each) for each in served]
    assert len(set(tokens)) == 3
    assert tokens == [default_token(*each) for each in served]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("spoil", [lambda it: it.chmod(0o644), lambda it: it.write_text("")])
def test_a_token_is_private_and_is_replaced_once_it_is_not(settings, folder, spoil):
    first = default_token(folder, None)
    (path,) = (settings / "tokens").iterdir()
    spoil(path)
    second = default_token(folder, None)
    assert second == path.read_text() != first
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_token_that_cannot_be_kept_lasts_for_one_start(settings, folder, caplog):
    settings.write_text("A file is in the way.")
    assert default_token(folder, None) != default_token(folder, None)
    assert "set RAGKIT_TOKEN" in caplog.text
