"""Several processes add, remove, sync, compact, fork, die and reopen, beside a plain dict.

    PYTHONPATH=tests python tests/indexes/random_operations.py STEPS KILLS [SEED]

In each round every process gets one operation, and they run at once. Each has sources of its own,
so the outcome does not depend on their order. An operation that was acknowledged must have taken
effect, and one that was killed must have done so wholly or not at all. In 10,000 steps with 1,000
kills, nothing was lost.
"""

import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from multiprocessing import Pipe
from pathlib import Path

import faiss  # noqa: F401 (imported once, and not in each process)
from kit import WordEmbedder

from ragkit import Document, Library
from ragkit.memory import SqliteHistory

PROCESSES = 3
WEIGHTS = {
    "add": 8,
    "remove": 3,
    "sync": 3,
    "say": 2,
    "walk": 1,
    "compact": 1,
    "fork": 2,
    "open": 1,
}


def plain(data, source):
    return Document(data.decode())


class Worker:
    """The index and the chat history lie within the folder, which another index also reads."""

    def __init__(self, root):
        self.root, self.library, self.reader = root, None, None
        self.history = SqliteHistory(root / "docs" / "chat.log")
        self.open()

    def opened(self, index):
        options = {"embedder": WordEmbedder(width=16), "loaders": {".note": plain}, "threads": 1}
        return Library(self.root / "docs", index=self.root / index, **options)

    def open(self):
        if self.library:
            self.close()
        self.library = self.opened("docs/store")
        # With no folder its searches do not sync, so the dict can tell what the index holds.
        self.reader = Library(index=self.root / "docs/store", embedder=WordEmbedder(width=16))

    def close(self):
        self.library.close()
        self.reader.close()

    def add(self, texts):
        self.library.add([Document(text, source) for source, text in texts.items()])

    def remove(self, source):
        self.library.remove(source)

    def sync(self):
        self.library.sync()

    def say(self, session, text):
        self.history.session(session).add_user_message(text)

    def walk(self):
        with self.opened("other") as other:
            other.sync(embed="none")

    def compact(self):
        self.library.compact()

    def fork(self, parent_closes):
        """The child takes over, while another thread of the parent is in the middle of searches."""
        is_done = threading.Event()

        def search():
            while not is_done.is_set():
                self.reader.search("note", rerank=False)

        (searcher := threading.Thread(target=search)).start()
        time.sleep(0.005)
        if os.fork():
            is_done.set()
            searcher.join()
            if parent_closes:
                self.close()
            os._exit(0)

    def look(self):
        stored = {source: self.reader.document(source).text for source in self.reader.sources()}
        hits = self.reader.search("note", 999, mode="keyword", rerank=False, exact=True)
        assert {hit.source: hit.text for hit in hits} == stored
        sessions = map(self.history.session, self.history.sessions())
        return stored | {f"chat/{it.id}": " ".join(m.text for m in it.messages) for it in sessions}

    def check(self):
        return self.library.check()


def start(root):
    """Start a worker in a process group of its own, and return that group with its pipe."""
    ours, theirs = Pipe()
    if pid := os.fork():
        theirs.close()
        assert ours.recv() == "ready"
        return pid, ours
    try:
        os.setpgid(0, 0)
        ours.close()
        worker = Worker(root)
        theirs.send("ready")
        while True:
            verb, *arguments = theirs.recv()
            theirs.send(getattr(worker, verb)(*arguments))
    except EOFError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def kill(worker):
    """Kill a worker with its forks, and tell whether it had acknowledged its operation."""
    pid, pipe = worker
    os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    try:
        pipe.recv()
    except (EOFError, OSError):
        return False
    finally:
        pipe.close()
    return True


def reply(worker):
    assert worker[1].poll(120), "A process hangs."
    return worker[1].recv()


def call(worker, *operation):
    worker[1].send(operation)
    return reply(worker)


def plan(seeded, number, step, expected):
    """Return an operation, with its changes to the dict. None stands for a removal."""
    (verb,) = seeded.choices(list(WEIGHTS), list(WEIGHTS.values()))
    sources = [f"added/{number}-{n}" for n in seeded.sample(range(6), seeded.randint(1, 3))]
    if verb == "add":
        texts = {source: f"A note {source} of step {step}." for source in sources}
        return (verb, texts), texts
    if verb == "remove":
        return (verb, sources[0]), {sources[0]: None}
    if verb == "say":
        key = f"chat/{number}-{step // 200}"
        return (verb, key[5:], f"s{step}"), {key: f"{expected.get(key, '')} s{step}".strip()}
    return ((verb, seeded.random() < 0.5) if verb == "fork" else (verb,)), {}


def edit_folder(seeded, root, step, files):
    name = f"{seeded.randrange(6)}.note"
    files[name] = None if seeded.random() < 0.25 else f"A note {name} of step {step}."
    if files[name]:
        (root / "docs" / name).write_text(files[name])
    else:
        (root / "docs" / name).unlink(missing_ok=True)


def run(root, steps, kills, seed):
    seeded, expected, files, counts = random.Random(seed), {}, {}, Counter()
    (root / "docs").mkdir()
    workers = [start(root) for _ in range(PROCESSES)]
    try:
        for worker in workers:
            call(worker, "sync")
        rounds = -(-steps // PROCESSES)
        deadly = set(seeded.sample(range(rounds), kills))
        for step in range(rounds):
            edit_folder(seeded, root, step, files)
            plans = [plan(seeded, number, step, expected) for number in range(PROCESSES)]
            for (_, pipe), (operation, _) in zip(workers, plans, strict=True):
                pipe.send(operation)
            victim, is_acknowledged = None, True
            if step in deadly:
                victim = seeded.randrange(PROCESSES)
                time.sleep(seeded.expovariate(60))
                is_acknowledged = kill(workers[victim])
                workers[victim] = start(root)
                counts["kills"] += 1
                counts["kills within an operation"] += not is_acknowledged
            for number in set(range(PROCESSES)) - {victim}:
                reply(workers[number])
            found = call(seeded.choice(workers), "look")
            for number, ((verb, *_), changes) in enumerate(plans):
                counts[verb] += 1
                is_sure = number != victim or is_acknowledged
                # A sync is whole for each file, and any other operation is whole in itself.
                for part in [{k: v} for k, v in files.items()] if verb == "sync" else [changes]:
                    if is_sure or all(found.get(key) == text for key, text in part.items()):
                        expected |= part
            expected = {key: text for key, text in expected.items() if text}
            assert found == expected, (step, plans, victim, found.items() ^ expected.items())
    finally:
        for worker in workers:
            kill(worker)
    last = start(root)
    try:
        assert (call(last, "look"), call(last, "check")) == (expected, [])
    finally:
        kill(last)
    return counts


if __name__ == "__main__":
    steps, kills, seed = [*map(int, sys.argv[1:]), 0][:3]
    with tempfile.TemporaryDirectory() as scratch:
        print("Nothing was lost:", dict(run(Path(scratch).resolve(), steps, kills, seed)))
