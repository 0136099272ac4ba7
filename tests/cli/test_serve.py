import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from kit import ragkit
from mocks import openai
from mocks.clients import ask, error, eventually, status

pytest.importorskip("fastapi", reason="needs the serve extra")


@contextmanager
def serving(folder, *flags):
    """Start the command, and give the first line that it prints."""
    command = [sys.executable, "-m", "ragkit", "serve", folder, "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline()
        finally:
            server.kill()


def documents_status(url, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    reply = httpx.get(f"{url}/api/documents", headers=headers, timeout=60, trust_env=False)
    return reply.status_code


def test_the_link_has_a_token_that_is_needed_and_survives_a_restart(folder):
    with serving(folder) as line:
        url, token = line.split()[-1].split("/#token=")
        assert (documents_status(url), documents_status(url, token)) == (401, 200)
    with serving(folder, "--json") as line:
        printed = json.loads(line)
        assert printed["link"] == f"{printed['url']}/#token={printed['token']}"
        assert documents_status(printed["url"], token) == 200


def test_no_token_lets_anyone_in(folder, monkeypatch):
    monkeypatch.setenv("RAGKIT_TOKEN", "unused")
    with serving(folder, "--no-token") as line:
        assert documents_status(line.split()[-1]) == 200


def test_no_token_is_refused_beside_a_token_and_beyond_loopback(folder):
    assert "either" in ragkit("serve", folder, "--no-token", "--token", "a", code=2).stderr
    for host in ("0.0.0.0", "::", ""):
        said = ragkit("serve", folder, "--no-token", "--host", host, code=1).stderr
        assert "Leave out --no-token" in said


def test_port_in_use_is_one_line_and_leaves_no_index(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = ragkit("serve", folder, "--port", port, code=1).stderr
    assert said == f"Error: Port {port} is in use. Choose another with --port.\n"
    assert not list(folder.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_command_serves_with_its_flags_and_stops_on_ctrl_c_during_a_model_call(handbook, serve):
    over = threading.Event()

    def hang(seen):
        if seen.path == openai.PATH:
            over.wait()

    silent = serve(hang)
    flags = ["--port", "0", "--json", "--no-rerank", "--where", "source=leave.pdf"]
    flags += [
        "--model",
        "openai:mock",
        "--base-url",
        f"{silent.url}/v1",
        "--context-window",
        "4096",
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "ragkit", "serve", handbook, *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"RAGKIT_TOKEN": "right"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    )
    try:
        url = json.loads(process.stdout.readline())["url"]
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            error(client.get("/api/status"), 401)
            client.headers["Authorization"] = "Bearer right"
            with ThreadPoolExecutor(1) as pool:
                waiting = pool.submit(ask, client)
                eventually(lambda: silent.sent_to(openai.PATH), 120)
                assert status(client)["documents"] == 1
                process.send_signal(signal.SIGINT)
                assert "stopping" in error(waiting.result(), 503)
        _, notes = process.communicate(timeout=60)  # the model is still silent
        assert (process.returncode, "Traceback" in notes) == (130, False)
    finally:
        over.set()
        process.kill()
        process.communicate()
    assert url.startswith("http://127.0.0.1:")
    assert "sound" in ragkit("status", handbook, "--check").stdout
