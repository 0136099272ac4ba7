import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from kit import ROOT, texts

from ragkit import ConfigError, Message, StoreError
from ragkit.llms import ToolCall
from ragkit.memory import InMemoryHistory, SqliteHistory

TURN = [
    Message("user", "Naïve 🐈\u2028?"),
    Message("ai", tool_calls=[ToolCall("find", {"n": [1]}, "t1")], provider_data={"x": {"s": "1"}}),
    Message("tool", "Found.", tool_call_id="t1"),
    Message("ai", "Yes."),
]


@pytest.fixture(params=["memory", "sqlite"])
def history(request, tmp_path):
    return (
        InMemoryHistory() if request.param == "memory" else SqliteHistory(tmp_path / "a" / "é.db")
    )


def test_messages_come_back_as_they_were_added(history):
    history.add_user_message("Hi")
    history.add_ai_message("Hello")
    history.add_messages(TURN)
    history.messages.clear()
    assert history.messages == [Message("user", "Hi"), Message("assistant", "Hello"), *TURN]


def test_sessions_and_users_stay_apart(history):
    places = [("a", None), ("a", "mei"), ("b", "mei"), ("a", "omar")]
    for id, user in places:
        history.session(id, user=user).add_user_message(f"{id} {user}")
    assert history.session(user="mei").sessions() == ["a", "b"]
    history.session("a", user="mei").clear()
    found = [texts(history.session(id, user=user).messages) for id, user in places]
    assert found == [["a None"], [], ["b mei"], ["a omar"]]
    with pytest.raises(ConfigError, match="user"):
        history.session(user="")


def test_turns_from_many_threads_stay_whole(history):
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(lambda n: history.add_messages([("user", str(n)), ("ai", str(n))]), range(60))
        )
    said = texts(history.messages)
    assert (said[::2] == said[1::2], len(said)) == (True, 120)


def test_killed_writers_leave_only_whole_turns(tmp_path):
    path = tmp_path / "chat.db"
    code = (
        f"from ragkit.memory import SqliteHistory; log = SqliteHistory({str(path)!r})\n"
        "while True: log.add_messages([('user', 'q' * 9000), ('ai', 'a')]); print(flush=True)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "ab"]
    for writer in writers:
        with writer:
            assert writer.stdout.readline()
            time.sleep(0.1)
            writer.kill()
    roles = [message.role for message in SqliteHistory(path).messages]
    assert roles == ["user", "assistant"] * max(len(roles) // 2, 2)


def test_a_history_in_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((ROOT / "tests" / "memory" / "format-1.sql").read_text())
    assert SqliteHistory(tmp_path / "old.db", "abc", user="mei").messages == TURN


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_a_file_that_cannot_be_used_is_left_as_it_is(tmp_path, kind):
    path = tmp_path / "chat.db"
    if kind == "text":
        path.write_text("My notes. " * 40)
    else:
        if kind == "newer":
            SqliteHistory(path)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript("CREATE TABLE other (x); PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=r"chat\.db"):
        SqliteHistory(path)
    assert path.read_bytes() == before
