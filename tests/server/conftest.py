import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from ragkit import Document
from ragkit.llms import Model
from ragkit.loaders.limits import using_options
from ragkit.loaders.registry import run_loader
from ragkit.loaders.workers import WorkerPool
from ragkit.testing import ScriptedModel


@pytest.fixture(autouse=True)
def _read_in_this_process(monkeypatch):
    """Starting a process for each sync would be much of these tests' time."""

    def parse(workers, loader, data, source, terms):
        with using_options(terms):
            return run_loader(loader, data, source)

    monkeypatch.setattr(WorkerPool, "parse", parse)


@contextmanager
def running(app, token=None):
    import uvicorn

    from ragkit.server.listener import format_url, listen

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with listen("127.0.0.1", 0) as listener:
        url = format_url(listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.005)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            # It needs no certificates, and loading them would be most of a test's time.
            with httpx.Client(
                base_url=url, headers=headers, timeout=60, trust_env=False, verify=False
            ) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def run_app():
    """Runs an app in uvicorn on loopback. Gives an httpx client, whose `base_url` is the app's."""
    pytest.importorskip("fastapi", reason="needs the serve extra")
    with ExitStack() as stack:
        yield lambda app, token=None: stack.enter_context(running(app, token))


@pytest.fixture
def start(library, run_app):
    """`run_app` for `create_app(library, **options)`. The client sends the token, if there is one.

    It asks for `library` so that the server stops before that is closed.
    """
    from ragkit.server import create_app

    return lambda library, **options: run_app(create_app(library, **options), options.get("token"))


@pytest.fixture
def policies(library):
    """`library`, with two documents."""
    texts = {
        "leave.txt": "Parental leave lasts 20 weeks at full pay.",
        "office/parking.txt": "Parking costs 40 euros a month.",
    }
    library.add(Document(text, source=source) for source, text in texts.items())
    library.sync()
    return library


@pytest.fixture
def start_with(start, policies):
    """Serves `policies` with a model or a script for one, and with no model that must be loaded."""

    def started(model='It lasts "20 weeks" [1].', **options):
        if not isinstance(model, Model):
            model = ScriptedModel(model if callable(model) else lambda request, said=model: said)
        return start(policies, model=model, rerank=False, **{"sync": False, **options})

    return started
