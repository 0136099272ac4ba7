"""Each test in a browser also fails on a script's error or a foreign request."""

import shutil

import pytest
from kit import write

from ragkit.testing import ScriptedModel

QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the dev extra")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture
def visit(browser, start, library, folder):
    """Serves files with a model, or with its replies, and opens the page."""
    faults, contexts = [], []

    def visit(files, model=(), *, library=library, tail="", device=None, **options):
        write(folder, files)
        if not options.setdefault("sync", False):
            library.sync()
        model = model if isinstance(model, ScriptedModel | None) else ScriptedModel(model)
        options = {"model": model, "k": 1, "mode": "keyword", "rerank": False, **options}
        origin = str(start(library, **options).base_url).rstrip("/") + "/"
        contexts.append(
            browser.new_context(**device or {"viewport": {"width": 1200, "height": 500}})
        )
        own = (origin, f"blob:{origin}")
        contexts[-1].on("request", lambda it: it.url.startswith(own) or faults.append(it.url))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(origin + tail)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
