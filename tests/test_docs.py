"""The code in the README and the docs runs as it is written."""

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import httpx
import pytest
from kit import ROOT, SMALL_CHAT_MODEL, pdf, python, ragkit, texts, write

from ragkit import Library
from ragkit.evaluation import load_dataset
from ragkit.prompts import PromptHub

ALL_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = [page for page in ALL_PAGES if not page.read_text("utf-8").startswith("<!-- Generated")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def block(name, language):
    (text,) = blocks(ROOT / name, language)
    return text


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".*"))
    return tmp_path


def commands(page):
    return re.findall(r"^ragkit .*", "".join(blocks(page, "sh")), re.M)


COMMANDS = {line for page in PAGES for line in commands(page)}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_blocks_run_and_print_what_they_say(page, checkout):
    code = "\n".join(blocks(page, "python"))
    for module in re.findall(r"^(?:from|import) (fastapi|mcp)\b", code, re.M):
        pytest.importorskip(module, reason="needs the serve extra")
    done = python("-c", code, cwd=checkout)
    assert done.returncode == 0, done.stderr
    for promised in re.findall(r"^\s*print\(.*\) +# (.+)$", code, re.M):
        assert promised in done.stdout.splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_run(page, checkout):
    for line in (line for line in commands(page) if not re.search("--model|^ragkit serve", line)):
        done = python("-m", *shlex.split(line, comments=True), cwd=checkout)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_links_and_scripts_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for script in re.findall(r"benchmarks/\S+", "".join(blocks(page, "sh"))):
        assert (ROOT / script).exists()


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.+)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_first_command_prints_what_the_readme_shows(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    arguments = blocks(ROOT / "README.md", "sh")[0].partition("\nragkit ")[2]
    assert ragkit(*shlex.split(arguments)).stdout == blocks(ROOT / "README.md", "text")[0]


def test_the_question_about_a_table_prints_what_the_readme_shows(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    (line,) = (it for it in commands(ROOT / "README.md") if "examples/reports" in it)
    assert ragkit(*shlex.split(line)[1:]).stdout == blocks(ROOT / "README.md", "text")[2]


@pytest.mark.parametrize("language", ["json", "csv"])
def test_both_files_of_questions_say_the_same(language, handbook):
    write(handbook, {f"q.{language}": block("docs/guides/evaluation.md", language)})
    questions = load_dataset(handbook, questions=handbook / f"q.{language}").questions
    assert [(each.answers, each.relevant, each.unanswerable) for each in questions] == [
        (("20 weeks",), {"leave.pdf#page=2": 1}, False),
        ((), {}, True),
    ]


def test_the_table_of_metadata_gives_typed_values(folder, embedder, tmp_path):
    write(tmp_path, {"table.csv": block("docs/guides/loading.md", "csv")})
    write(folder, {"leases/north.pdf": pdf("The rent is due in May.")})
    with Library(folder, embedder=embedder, metadata=tmp_path / "table.csv") as library:
        assert library.sources({"year": 2021, "customer": "acme"}) == ["leases/north.pdf"]


def test_the_prompt_file_loads(tmp_path):
    hub = PromptHub(write(tmp_path, {"chat/1.yaml": block("docs/guides/prompts.md", "yaml")}))
    assert texts(hub.load("chat").format_messages(input="Hi")) == ["You are brief.", "Hi"]


def test_the_settings_for_an_mcp_client_start_the_server(handbook):
    mcp = pytest.importorskip("mcp", reason="needs the serve extra")
    entry = json.loads(block("docs/guides/mcp.md", "json"))["mcpServers"]["handbook"]
    server = mcp.StdioServerParameters(
        command=entry["command"].replace("/path/to/venv", sys.prefix),
        args=[each.replace("/path/to/handbook", str(handbook)) for each in entry["args"]],
        env=dict(os.environ),
    )

    async def read():
        async with mcp.Client(server) as client:
            return await client.call_tool("read_page", {"source": "leave.pdf", "page": 2})

    assert "20 weeks" in asyncio.run(read()).structured_content["text"]


@pytest.mark.parametrize("line", sorted(c for c in COMMANDS if c.startswith("ragkit serve")))
def test_servers_start_answer_and_stop(line, checkout):
    pytest.importorskip("fastapi", reason="needs the serve extra")
    command = [sys.executable, "-m", *shlex.split(line, comments=True), "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads(read_json(server.stdout))["url"]
            assert httpx.get(url, trust_env=False).status_code == 200
        finally:
            server.terminate()


def read_json(stream):
    text = ""
    while not text.rstrip().endswith("}") and (line := stream.readline()):
        text += line
    return text


@pytest.mark.parametrize("line", sorted(c for c in COMMANDS if "--model" in c))
def test_commands_with_a_model_run_on_a_real_one(line, checkout, ollama_url):
    line = line.replace("llama3.2", "smollm2").replace("local", f"local:{SMALL_CHAT_MODEL}")
    line = line.replace("--model auto", f"--model auto:local:{SMALL_CHAT_MODEL}")
    arguments = shlex.split(line, comments=True)
    arguments += ["--context-window", "4096"] + ["--max-tokens", "200"] * ("extract" not in line)
    done = python("-m", *arguments, cwd=checkout, input="", OLLAMA_HOST=ollama_url)
    assert done.returncode == 0, done.stderr
