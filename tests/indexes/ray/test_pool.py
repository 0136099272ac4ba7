"""The pool is tested on a stand-in for Ray, in which a race that is rare on a cluster is certain.

Ray sends a call's reply while the actor is already running its next call. If that call ends the
process, the finished call can fail too. Here it always does.
"""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

ray = pytest.importorskip("ray", reason="needs the ray extra")

from ragkit.indexes.ray import pool  # noqa: E402


@dataclass(eq=False)
class Reply:
    actor: "FakeActor"
    value: object


@dataclass(eq=False)
class FakeActor:
    """It is dead as soon as it is sent an item that crashes, and loses every unread reply."""

    crashing: set
    calls: list
    is_dead: bool = False
    start: object = field(init=False)
    call: object = field(init=False)

    def __post_init__(self):
        self.start = SimpleNamespace(remote=lambda version, factory: Reply(self, ""))
        self.call = SimpleNamespace(remote=self._call)

    def _call(self, method, tasks):
        items = [item for (item,) in tasks]
        self.calls.append(items)
        if self.crashing.intersection(items):
            self.is_dead = True
        return Reply(self, [f"read {item}" for item in items])


class FakeRay:
    def __init__(self, crashing):
        self.crashing, self.calls = crashing, []

    def remote(self, cls):
        actors = SimpleNamespace(remote=lambda: FakeActor(self.crashing, self.calls))
        return SimpleNamespace(options=lambda **resources: actors)

    def put(self, value):
        return value

    def wait(self, replies, **options):
        return replies, []

    def get(self, reply):
        if reply.actor.is_dead:
            raise ray.exceptions.RayActorError
        return reply.value

    def kill(self, actor):
        actor.is_dead = True


def read_all(monkeypatch, count, crashing, size, per_call):
    """Return each item's result, and the items of each call that was made."""
    fake = FakeRay(crashing)
    monkeypatch.setattr(pool, "ray", fake)
    actors = pool.RayPool(size, {}, lambda: object)
    tasks = actors.map("read", (pool.Task((item,)) for item in range(count)), per_call)
    return [task.result for task in tasks], fake.calls


@pytest.mark.parametrize("per_call", [1, 32])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_only_the_tasks_that_crash_an_actor_fail(monkeypatch, size, per_call):
    for crashing in [*({item} for item in range(20)), {4, 5}, {4, 6}, set(range(1, 20, 2))]:
        results, _ = read_all(monkeypatch, 20, crashing, size, per_call)
        assert results == [None if item in crashing else f"read {item}" for item in range(20)]


def test_tasks_that_crash_nothing_are_batched_and_run_once(monkeypatch):
    _, calls = read_all(monkeypatch, 200, set(), size=2, per_call=32)
    assert sorted(item for call in calls for item in call) == list(range(200))
    assert max(map(len, calls)) == 32
