import base64
import io
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from anyio.from_thread import start_blocking_portal
from kit import PICTURE, pdf, ragkit, write
from mocks import openai
from mocks.clients import eventually, silent
from PIL import Image

from ragkit import Document, Library, ModelError, get_model
from ragkit.chains import StuffChain
from ragkit.loaders import CharacterSplitter, Page
from ragkit.testing import ScriptedModel
from ragkit.tools import DocumentToolkit

pytest.importorskip("mcp", reason="needs the serve extra")

from mcp import Client, StdioServerParameters

from ragkit.server.config import ServerConfig
from ragkit.server.mcp.server import DocumentServer


class Agent:
    """The SDK's client, without the awaits."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __call__(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def error(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text

    def picture(self, **arguments):
        result = self.portal.call(self.client.call_tool, "view_page", arguments)
        assert not result.is_error, result.content
        text, image = result.content
        assert (json.loads(text.text), image.mime_type) == (result.structured_content, "image/png")
        assert len(image.data) < 1_000_000
        return result.structured_content, Image.open(io.BytesIO(base64.b64decode(image.data)))

    def parts(self, source):
        arguments = {"source": source}
        while arguments:
            yield (part := self("read_page", **arguments))
            arguments = part["next"]


@contextmanager
def connected(server):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, read_timeout_seconds=120)) as client,
    ):
        yield Agent(portal, client)


@pytest.fixture
def connect(library, folder):
    """To a server in this process. It asks for `library` so as to stop before that is closed."""
    with ExitStack() as stack:

        def connect(library, model=None, sync=False):
            searching = {"k": 5, "mode": "keyword", "rerank": False}
            served = ServerConfig(library, StuffChain(model or ScriptedModel([])), searching, False)
            return stack.enter_context(connected(DocumentServer(served, folder, sync=sync)))

        yield connect


def found(result):
    return [hit["source"] for hit in result["hits"]]


def test_the_command_answers_with_real_models_and_follows_its_folder(handbook):
    write(handbook, {"secret/pay.txt": "The chief's parental leave lasts 99 weeks."})
    arguments = [
        "-m",
        "ragkit",
        "mcp",
        str(handbook),
        "-k",
        "2",
        "--where",
        "source!=secret/pay.txt",
    ]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    with connected(command) as agent:
        tools = agent.portal.call(agent.client.list_tools).tools
        assert [tool.name for tool in tools] == [
            *("search", "ask", "read_page", "list_documents", "show_outline", "read_section"),
            *("read_table", "grep", "describe_tables", "query_tables", "view_page"),
        ]
        for tool in tools:
            assert tool.annotations.read_only_hint
            assert "folder handbook" in tool.description
            assert tool.output_schema["properties"]["warnings"]
            assert all(each["description"] for each in tool.input_schema["properties"].values())

        answer = agent("ask", question="How long is parental leave?")
        cited = answer["citations"][0]
        assert (answer["text"], cited["source"], cited["page"]) == ("20 weeks", "leave.pdf", 2)
        page = agent("read_page", source="leave.pdf", page=2)
        span = slice(cited["start"] - page["start"], cited["end"] - page["start"])
        assert page["text"][span] == cited["quote"]
        assert "There is no document" in agent.error("read_page", source="secret/pay.txt")

        assert agent("grep", text="parental leave")["counts"].keys() == {"leave.pdf"}
        assert agent.picture(source="leave.pdf", page=2)[0]["page_count"] == page["page_count"]

        declined = agent("ask", question="Who won the battle of Hastings?")
        assert (declined["abstained"], declined["citations"], len(declined["hits"])) == (
            True,
            [],
            2,
        )

        write(handbook, {"pets.txt": "Ferrets may come to the office on Fridays."})
        eventually(lambda: found(agent("search", query='"ferrets may"')) == ["pets.txt"])


NOISY = """
import os, sys
from ragkit.cli import main
from ragkit.library import Library
from ragkit.loaders import workers

def noisy(function, noise):
    return lambda *args, **options: (noise(), function(*args, **options))[1]

Library.__init__ = noisy(Library.__init__, lambda: print("opening"))
Library.document = noisy(Library.document, lambda: (print("buffered"), os.write(1, b"raw\\n")))
workers._START = workers._START.replace(
    "serve()", "import ragkit.loaders.workers as w; r = w._reply; "
    "w._reply = lambda *a: (print('worker', flush=True), r(*a))[1]; serve()"
)
main()
"""


@contextmanager
def spoken_to(folder, model_server):
    """The command's process after the oldest handshake, and a way to call it."""
    arguments = [sys.executable, "-c", NOISY, "mcp", folder, "--no-rerank", "--model", "openai:x"]
    arguments += ["--base-url", model_server.url]  # with a model, it loads no reader
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = {**os.environ, "PYTHONUNBUFFERED": ""}
    with subprocess.Popen(arguments, encoding="utf-8", env=environment, **pipes) as process:

        def send(method, **message):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=process.stdin)
            process.stdin.flush()
            return json.loads(process.stdout.readline())["result"] if "id" in message else None

        try:
            client = {"name": "test", "version": "1"}
            hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}
            assert send("initialize", id=1, params=hello)["serverInfo"]["name"] == "ragkit"
            send("notifications/initialized")
            yield process, send
        finally:
            process.kill()


def test_only_the_protocol_is_on_standard_output_and_the_end_of_input_ends_it(folder, serve):
    with spoken_to(write(folder, {"a.txt": "Café 日本."}), silent(serve)) as (process, send):
        call = {"name": "read_page", "arguments": {"source": "a.txt"}}
        ids = itertools.count(2)

        def read_page():  # On a busy machine, it first says to call again.
            text = send("tools/call", id=next(ids), params=call)["content"][0]["text"]
            return "Call again" not in text and text

        assert json.loads(eventually(read_page))["text"] == "Café 日本."
        rest, errors = process.communicate(timeout=60)
    assert (rest, process.returncode) == ("", 0)
    assert {"opening", "buffered", "raw"} <= set(errors.split())


def test_ctrl_c_ends_it_while_its_input_is_open(folder, serve):
    with spoken_to(folder, silent(serve)) as (process, _):
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT


def test_a_wrong_folder_or_no_extra_is_one_sentence_on_standard_error(folder, monkeypatch):
    done = ragkit("mcp", folder / "nowhere", code=1)
    assert (done.stdout, "nowhere cannot be read" in done.stderr) == ("", True)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "`serve` extra" in ragkit("mcp", folder, code=1).stderr


def test_it_connects_during_a_long_first_sync_and_says_when_to_call_again(
    folder, embedder, connect, monkeypatch
):
    monkeypatch.setattr("ragkit.server.mcp.server._MAX_WAIT_SECONDS", 0.2)
    go_on = threading.Event()

    def slow(data, source):
        go_on.wait(60)
        return Document(data.decode(), source)

    write(folder, {"a.txt": "Fee one."})
    with Library(folder, embedder=embedder, loaders={".txt": slow}) as library:
        agent = connect(library, sync=True)
        eventually(lambda: "(0 of 1 files). Call again" in agent.error("search", query="fee"))
        monkeypatch.setattr("ragkit.server.mcp.server._MAX_WAIT_SECONDS", 60)
        go_on.set()
        assert found(agent("search", query="fee")) == ["a.txt"]


def test_a_folder_that_is_gone_is_a_warning_on_what_the_index_has(
    folder, embedder, connect, tmp_path
):
    write(folder, {"a.txt": "Fee one."})
    with Library(folder, index=tmp_path / "index", embedder=embedder) as library:
        agent = connect(library, sync=True)
        assert agent("search", query="fee")["warnings"] == []
        folder.rename(tmp_path / "moved")
        eventually(lambda: "may be behind" in str(agent("read_page", source="a.txt")["warnings"]))


@pytest.mark.parametrize("text", ["A line of words.\n" * 1500, "字" * 20_000, "Short."])
def test_the_parts_of_a_document_without_pages_are_bounded_and_add_up_to_it(library, connect, text):
    library.add(Document(text, "long"), embed="none")
    parts = list(connect(library).parts("long"))
    assert "".join(part["text"] for part in parts) == text
    assert all(0 < len(part["text"]) <= 8000 and part["page"] is None for part in parts)
    assert all(text[part["start"] : part["end"]] == part["text"] for part in parts)
    assert all(part["text"][-1] in "\n字." for part in parts)


def test_reading_goes_on_within_a_long_page_and_past_an_empty_one(library, connect):
    pages = [Page(1, 0, 9000), Page(2, 9002, 9002), Page(3, 9004, 9008)]
    library.add(Document("word " * 1800 + "\n\n\n\nEnd.", "book", pages=pages), embed="none")
    agent = connect(library)
    spans = [(part["location"], part["start"], part["end"]) for part in agent.parts("book")]
    assert spans == [
        ("p. 1", 0, 8000),
        ("p. 1", 8000, 9000),
        ("p. 2", 9002, 9002),
        ("p. 3", 9004, 9008),
    ]
    assert agent("read_page", source="book", start=9005)["text"] == "nd."
    assert agent("read_page", source="book", start=9001)["next"]["page"] == 2


def test_huge_chunks_are_cut_with_true_offsets_and_a_way_on(tmp_path, embedder, connect):
    text, metadata = "fee word " * 5000, {"year": 2020, "blob": "x" * 9000}
    splitter = CharacterSplitter(50_000)
    with Library(index=tmp_path / "index", embedder=embedder, splitter=splitter) as store:
        store.add([Document(f"{text}{n}", f"d{n}", metadata) for n in range(20)], embed="none")
        result = connect(store)("search", query="fee", k=20)
    assert len(result["hits"]) == 20
    assert len(json.dumps(result)) < 50_000
    hit = result["hits"][0]
    assert (text[hit["start"] : hit["end"]], hit["metadata"]) == (hit["text"], {"year": 2020})
    assert f"read_page goes on at start={hit['end']}" in result["warnings"][-1]


def test_a_filter_narrows_and_one_that_nothing_passes_is_told(folder, library, connect):
    write(folder, {"a.txt": "Fee one.", "old/b.txt": "Fee two.", "c.pdf": b"%PDF-1.4 broken"})
    agent = connect(library)
    result = agent("search", query="fee", where={"source": {"$glob": "old/*"}})
    assert found(result) == ["old/b.txt"]
    assert "could not be read (c.pdf)" in result["warnings"][0]
    assert "No document passes" in agent("search", query="fee", where={"year": 1})["warnings"][-1]


def test_errors_name_the_remedy(folder, library, connect):
    write(folder, {"leave.pdf": pdf("One", "Two"), "a.txt": "Fee.", "old.ppt": b"\xd0\xcf\x11\xe0"})
    error = connect(library).error
    assert "The nearest: leave.pdf." in error("read_page", source="leaves.pdf")
    assert "There is no document" in error("read_page", source=str(folder / "a.txt"))
    assert "Save it as PPTX" in error("read_page", source="old.ppt")
    assert "has the pages 1 to 2" in error("read_page", source="leave.pdf", page=3)
    assert "no pages. Leave page out" in error("read_page", source="a.txt", page=2)
    assert "from 0 to 4" in error("read_page", source="a.txt", start=5)
    assert "from 5 to 8" in error("read_page", source="leave.pdf", page=2, start=1)
    assert "no argument filter, only query, k, where" in error("search", query="a", filter={})
    assert "$gte" in error("search", query="fee", where={"year": {"$after": 1}})
    assert "20" in error("search", query="fee", k=21)
    assert "question" in error("ask", question=" ")


def test_a_model_writes_the_answer_and_its_failure_is_an_error(folder, library, connect):
    write(folder, {"a.txt": "The fee is 40 euros."})
    agent = connect(library, ScriptedModel(['"40 euros" [1]', ModelError("Start the server.")]))
    [cited] = agent("ask", question="What is the fee?")["citations"]
    assert (cited["status"], cited["number"], cited["start"], cited["end"]) == ("quoted", 1, 11, 19)
    assert agent.error("ask", question="What is the fee?") == "Start the server."


def test_a_cancelled_question_ends_the_models_call(folder, library, connect, serve):
    mock = silent(serve)
    write(folder, {"a.txt": "The fee is 40 euros."})
    model = get_model("openai:mock", base_url=f"{mock.url}/v1", context_window=4096)
    agent = connect(library, model)
    call = agent.portal.start_task_soon(agent.client.call_tool, "ask", {"question": "What fee?"})
    eventually(lambda: mock.sent_to(openai.PATH))
    assert found(agent("search", query="fee")) == ["a.txt"]
    assert not mock.hung_up.is_set()
    call.cancel()
    assert mock.hung_up.wait(30)


def test_a_client_and_an_agent_are_told_the_same_of_each_tool(library, connect):
    agent, toolkit = connect(library), DocumentToolkit(library)
    offered = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}
    shared = [tool for tool in toolkit if tool.name in offered]
    assert len(shared) == 8
    for tool in shared:
        assert offered[tool.name].description.startswith(tool.description)
        assert offered[tool.name].input_schema["properties"] == tool.parameters["properties"]


def test_a_client_finds_its_way_from_a_list_to_a_section_and_a_sum(folder, library, connect):
    write(folder, {"terms.md": "# Fees\n\nSee code 0042.\n\n# Other", "a.csv": "n,x\na,1\nb,2\n"})
    agent = connect(library)
    [listed] = agent("list_documents", containing="terms")["documents"]
    heading = agent("show_outline", source=listed["source"])["entries"][0]["title"]
    assert agent("read_section", source="terms.md", heading=heading)["text"].endswith("0042.")
    assert agent("grep", text="0042")["matches"][0]["location"] == "Fees"
    [table] = agent("describe_tables")["tables"]
    assert agent("query_tables", sql=f"SELECT sum(x) FROM {table['name']}")["rows"] == [[3]]
    assert "Only SELECT" in agent.error("query_tables", sql="DELETE FROM a")


def test_nothing_outside_the_scope_shows_in_any_result_or_error(folder, library, connect):
    sheet = "item,cost\n{},1\ndesk,2\n"
    write(folder, {"jan.csv": sheet.format("lamp"), "a.md": "# Fees\n\nA fee."})
    hidden = {"jan.csv": sheet.format("zebra"), "zebra.md": "# Zebra\n\nA zebra fee."}
    hidden |= {"zebra.pdf": pdf("A zebra fee."), "zebra.xlsx": b"PK\3\4 broken"}
    write(folder / "secret", hidden)
    library.query("SELECT * FROM all_jan")  # The tables are cached for all scopes.
    agent = connect(library.scoped({"source": {"$in": ["jan.csv", "a.md"]}}))
    seen = [
        agent("list_documents"),
        agent("grep", text="fee"),
        agent("describe_tables"),
        agent("show_outline", source="jan.csv"),
        agent("query_tables", sql="SELECT * FROM jan, sqlite_master"),
        agent.error("query_tables", sql="SELECT * FROM all_jan"),
        agent.error("read_page", source="ebra.md"),
    ]
    assert not any(word in json.dumps(seen).lower() for word in ("secret", "zebra"))
    assert agent("grep", text="zebra")["total"] == 0
    calls = {"view_page": {"page": 1}, "read_section": {"heading": "x"}, "grep": {"text": "fee"}}
    calls |= {tool: {} for tool in ["read_page", "read_table", "show_outline", "describe_tables"]}
    for (tool, arguments), name in itertools.product(calls.items(), hidden):
        source, absent = f"secret/{name}", f"sekret/{name}"
        error = agent.error(tool, source=source, **arguments).replace(source, absent)
        assert error == agent.error(tool, source=absent, **arguments)


def test_a_picture_shows_the_page_that_was_asked_for_as_its_file_now_is(folder, library, connect):
    write(folder, {"a.pdf": pdf("Text.", PICTURE), "b.txt": "Text."})
    agent = connect(library)
    result, image = agent.picture(source="a.pdf", page=2)
    assert (image.size, max(image.size)) == ((result["width"], result["height"]), 1568)
    assert image.getpixel((400, 1200)) == (90, 90, 90)
    write(folder, {"a.pdf": pdf("Text.", "Words.")})
    assert agent.picture(source="a.pdf", page=2)[1].getpixel((400, 1200)) == (255, 255, 255)
    assert "has the pages 1 to 2" in agent.error("view_page", source="a.pdf", page=3)
    assert "read_page gives its text" in agent.error("view_page", source="b.txt", page=1)


def test_a_photograph_is_made_small_enough(folder, library, connect, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (2000, 2000, 3), np.uint8)
    Image.fromarray(noise).save(png := io.BytesIO(), "PNG", compress_level=0)
    monkeypatch.setattr("ragkit.server.rendering.render_picture", lambda *_: png.getvalue())
    write(folder, {"a.pdf": pdf("Text.")})
    result, image = connect(library).picture(source="a.pdf", page=1)
    assert 700 < image.width == result["width"] < 1568
