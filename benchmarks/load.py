"""Puts `ragkit serve` under many clients on loopback, while the files of its folder change.

python benchmarks/load.py [--clients 32] [--seconds 60] [flags of ragkit serve]

It exits 1 on a 5xx or any other failed request, on a session that saw another's turn or lost its
own, on an index that ends up behind its folder, and on memory that keeps growing.
"""

import argparse
import itertools
import json
import random
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

FILES = 200
CHANGES_A_SECOND = 4
MOST_GROWTH = 0.05  # from the middle third of the run to the last
THINGS = "boiler crane ferry kiln lathe loom press pump turbine winch".split()


class Tally:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.sessions: Counter[str] = Counter()
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.lock = threading.Lock()


class Client:
    """Holds one conversation, whose questions carry a word that no other client uses."""

    def __init__(self, number: int, http: httpx.Client, tally: Tally, deadline: float) -> None:
        self.name, self.http, self.tally, self.deadline = f"client{number}", http, tally, deadline
        self.random = random.Random(number)

    def run(self) -> None:
        turns = itertools.count()
        acts = [lambda: self.converse(next(turns)), self.search, self.chat, self.look, self.leave]
        while time.monotonic() < self.deadline:
            try:
                self.random.choices(acts, weights=[4, 2, 2, 1, 1])[0]()
            except httpx.HTTPError as error:
                with self.tally.lock:
                    self.tally.outcomes[type(error).__name__] += 1

    def converse(self, turn: int) -> None:
        word, session = f"{self.name}turn{turn}", {"session": self.name}
        self.send("/api/ask", question=f"How old is the {word} kiln?", **session)
        reply = self.send("/api/ask", question="Who services it?", stream=True, **session)
        seen = set(re.findall(r"client\d+turn\d+", reply.text))
        others = any(not each.startswith(f"{self.name}turn") for each in seen)
        with self.tally.lock:
            self.tally.sessions["mixed" if others else "own" if word in seen else "lost"] += 1

    def search(self) -> None:
        self.send("/api/search", query=self.question())

    def chat(self) -> None:
        messages = [{"role": "user", "content": self.question()}]
        self.send("/v1/chat/completions", messages=messages, stream=self.random.random() < 0.5)

    def look(self) -> None:
        self.send("/api/status")
        self.send("/api/page?source=site0.md")

    def leave(self) -> None:
        body = {"question": self.question(), "stream": True}
        with self.http.stream("POST", "/api/ask", json=body) as reply, self.tally.lock:
            self.tally.outcomes[f"{reply.status_code}, then left"] += 1

    def question(self) -> str:
        return (
            f"How old is the {self.random.choice(THINGS)} at site {self.random.randrange(FILES)}?"
        )

    def send(self, path: str, **body: object) -> httpx.Response:
        """Waits and tries again on a 429, as it is told to."""
        while True:
            started = time.monotonic()
            reply = self.http.post(path, json=body) if body else self.http.get(path)
            broken = reply.is_success and re.search(r'^data: {"error"', reply.text, re.M)
            with self.tally.lock:
                self.tally.outcomes["error in a stream" if broken else str(reply.status_code)] += 1
                if reply.status_code != 429:
                    self.tally.seconds[path.partition("?")[0]].append(time.monotonic() - started)
                    return reply
            time.sleep(float(reply.headers["Retry-After"]))


def write_site(folder: Path, site: int, chance: random.Random) -> None:
    sections = (
        f"## The {thing}\n\nThe {thing} at site {site} is {chance.randrange(2, 90)} years old. "
        f"Crew {chance.randrange(40)} services it every {chance.randrange(2, 12)} months."
        for thing in chance.sample(THINGS, 3)
    )
    (folder / f"site{site}.md").write_text("\n\n".join([f"# Site {site}", *sections]))


def change_files(folder: Path, deadline: float) -> int:
    """Edits, removes and adds files, all but the first. Gives the number of changes."""
    chance, changes = random.Random(1), 0
    while time.monotonic() < deadline:
        site = chance.randrange(1, FILES)
        if chance.random() < 0.2 and (folder / f"site{site}.md").exists():
            (folder / f"site{site}.md").unlink()
        else:
            write_site(folder, site, chance)
        changes += 1
        time.sleep(1 / CHANGES_A_SECOND)
    return changes


def is_level(http: httpx.Client, folder: Path) -> bool:
    """Tell whether the index holds exactly what the folder does, with all its vectors."""
    state, files = http.get("/api/status").json(), list(folder.glob("*.md"))
    if state["progress"] or state["missing_vectors"] or state["documents"] != len(files):
        return False
    pages = (http.get("/api/page", params={"source": file.name}).json() for file in files)
    return all(p.get("text") == file.read_text() for p, file in zip(pages, files, strict=True))


def comes_about(check: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (done := check()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return done


@contextmanager
def serving(folder: Path, flags: list[str]) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    token = secrets.token_hex()
    command = [sys.executable, "-m", "ragkit", "serve", folder, "--port", "0", "--token", token]
    with psutil.Popen([*command, "--json", *flags], stdout=subprocess.PIPE) as server:
        try:
            with httpx.Client(
                base_url=json.loads(server.stdout.readline() or sys.exit(1))["url"],
                headers={"Authorization": f"Bearer {token}"},
                limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
                timeout=300,
                trust_env=False,
            ) as http:
                yield http, server
        finally:
            with suppress(psutil.NoSuchProcess):
                server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=60)
    given, flags = parser.parse_known_args()
    tally, megabytes = Tally(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for site in range(FILES):
            write_site(folder, site, random.Random(site))
        with (
            serving(folder, flags) as (http, server),
            ThreadPoolExecutor(given.clients + 1) as pool,
        ):
            if not comes_about(lambda: is_level(http, folder), 600):
                sys.exit(f"The folder was not indexed: {http.get('/api/status').text}")
            http.post("/api/ask", json={"question": "How old is the kiln?"}).raise_for_status()
            deadline = time.monotonic() + given.seconds
            changes = pool.submit(change_files, folder, deadline)
            clients = [Client(n, http, tally, deadline) for n in range(given.clients)]
            runs = [pool.submit(client.run) for client in clients]
            while time.monotonic() < deadline:
                megabytes.append(server.memory_info().rss / 1e6)
                time.sleep(0.25)
            for run in [*runs, changes]:
                run.result()
            level = comes_about(lambda: is_level(http, folder), 60)
    print(f"{given.clients} clients for {given.seconds} s, with {changes.result()} file changes")
    sys.exit(0 if report(tally, megabytes, level) else 1)


def report(tally: Tally, megabytes: list[float], level: bool) -> bool:
    size = len(megabytes) // 3
    thirds = [statistics.median(megabytes[n * size : (n + 1) * size]) for n in range(3)]
    print("Replies:", dict(sorted(tally.outcomes.items())))
    print("Follow-ups:", {kind: tally.sessions[kind] for kind in ("own", "lost", "mixed")})
    for path, seconds in sorted(tally.seconds.items()):
        middle, longest = statistics.median(seconds), max(seconds)
        print(f"{path}: {len(seconds)} replies, median {middle:.2f} s, longest {longest:.2f} s")
    print("Resident MB, median of each third:", *map(round, thirds), f"(peak {max(megabytes):.0f})")
    checks = {
        "no failed request": all(outcome[:3] in ("200", "429") for outcome in tally.outcomes),
        "no mixed or lost session": tally.sessions.keys() == {"own"},
        "index level with the folder": level,
        "flat memory": thirds[2] <= thirds[1] * (1 + MOST_GROWTH),
    }
    for name, passed in checks.items():
        print(f"{'ok' if passed else 'FAILED'}: {name}")
    return all(checks.values())


if __name__ == "__main__":
    main()
