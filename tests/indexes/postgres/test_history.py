from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import texts

from ragkit import Message, Session, StoreError
from ragkit.memory import PostgresHistory
from ragkit.testing import ScriptedModel


def test_a_session_goes_on_from_another_machine(url):
    Session(ScriptedModel(["Hello"]), history=PostgresHistory(url), id="a", user="mei").invoke("Hi")
    model = ScriptedModel(["Yes"])
    Session(model, history=PostgresHistory(url, "a", user="mei")).invoke("Still there?")
    assert texts(model.requests[0].messages) == ["Hi", "Hello", "Still there?"]


def test_any_text_comes_back(url):
    said = [
        Message("user", "\0 \ud800 🐈 \\u0000 %s"),
        Message("ai", "", provider_data={"z": 1e22}),
    ]
    PostgresHistory(url).add_messages(said)
    assert PostgresHistory(url).messages == said


def test_sessions_and_users_stay_apart(url):
    history, places = PostgresHistory(url), [("b", None), ("b", "mei"), ("a", "mei"), ("b", "Mei")]
    for id, user in places:
        history.session(id, user=user).add_user_message(f"{id} {user}")
    assert history.session(user="mei").sessions() == ["b", "a"]
    history.session("b", user="mei").clear()
    found = [texts(history.session(id, user=user).messages) for id, user in places]
    assert found == [["b None"], [], ["a mei"], ["b Mei"]]


def test_turns_from_many_writers_stay_whole(url):
    with ThreadPoolExecutor(4) as pool:
        logs = list(pool.map(PostgresHistory, [url] * 4))
        list(pool.map(lambda n: logs[n % 4].add_messages([("user", f"{n}")] * 2), range(60)))
    said = texts(logs[0].messages)
    assert (said[::2] == said[1::2], len(said)) == (True, 120)


def test_a_newer_format_is_refused(url, sql):
    history = PostgresHistory(url)
    sql("UPDATE ragkit_history SET format = 2")
    for use in (history.clear, lambda: PostgresHistory(url)):
        with pytest.raises(StoreError, match=r"has format 2.*Upgrade"):
            use()
