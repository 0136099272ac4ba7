import asyncio
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest
from mocks.clients import ask, error

from ragkit.testing import ScriptedModel

JSON = {"Content-Type": "application/json"}


def test_only_loopback_names_are_answered_without_a_token(start_with):
    client = start_with()
    for host in (
        "localhost:8000",
        "LOCALHOST",
        "127.0.0.1",
        "[::1]:8000",
        "host.docker.internal:8000",
    ):
        assert client.get("/api/status", headers={"Host": host}).is_success
    for host in (
        "other.example",
        "localhost.other.example",
        "127.0.0.1.example",
        "host.docker.internal.example",
        "localhost:1@a",
        "",
    ):
        for path in ("/", "/api/status"):
            assert "--no-token" in error(client.get(path, headers={"Host": host}), 403)


def test_token_admits_any_host_unless_hosts_are_named(start_with):
    def status(client, host):
        return client.get("/api/status", headers={"Host": host}).status_code

    assert status(start_with(token="right"), "any.example") == 200
    for token in (None, "right"):
        client = start_with(token=token, hosts=["Docs.example"])
        assert (status(client, "docs.example:443"), status(client, "any.example")) == (200, 403)


def test_app_with_no_token_refuses_what_arrives_beyond_loopback(run_app, policies):
    from ragkit.server import create_app

    async def get():  # the transport calls the app, and opens no socket
        transport = httpx.ASGITransport(create_app(policies))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://lan.example:81/docs", headers={"Host": "localhost"})

    assert "token=" in error(asyncio.run(get()), 403)


def test_only_the_servers_own_page_may_call_it(start_with):
    model = ScriptedModel(["Yes."])
    client = start_with(model)
    own = str(client.base_url).rstrip("/")
    for origin in ("https://other.example", "null", "http://127.0.0.1:1", f"{own}.example"):
        client.headers["Origin"] = origin
        assert origin in error(ask(client), 403)
    assert not model.requests
    client.headers["Origin"] = own
    assert ask(client).is_success


def test_every_route_with_data_needs_the_token_and_the_page_does_not(start_with):
    client = start_with(token="right")
    assert ask(client).is_success
    del client.headers["Authorization"]
    for path in ("/", "/docs", "/static/swagger-ui.css", "/static/index.html"):
        assert client.get(path).is_success
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        assert "Bearer" in error(client.request(next(iter(methods)), path), 401)
    for given in (b"Bearer wrong", b"Bearer righ", b"Bearer", b"Basic right", b"Bearer r\xefght"):
        refused = client.get("/api/status", headers={b"Authorization": given})
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    for path in ("/static/..%2Fapp.py", "/static/%2E%2E", "/api/status?token=right"):
        assert client.get(path).status_code in (401, 404)


@pytest.mark.parametrize("chunked", [False, True])
def test_body_is_limited_however_it_is_sent(start_with, chunked):
    client = start_with()

    def sent(size):
        parts = [b'{"question": "Leave?"}', *[b" " * 1000] * (size // 1000)]
        content = iter(parts) if chunked else b"".join(parts)
        return client.post("/api/ask", content=content, headers=JSON)

    assert "1,000,000 bytes" in error(sent(1_000_000), 413)
    error(sent(5_000_000), 413)
    assert sent(999_000).is_success


def test_body_that_never_ends_is_given_up(start_with, monkeypatch):
    monkeypatch.setattr("ragkit.server.guard._MAX_BODY_SECONDS", 0.05)
    url = start_with().base_url
    with closing(HTTPConnection(url.host, url.port, timeout=30)) as connection:
        connection.request("POST", "/api/ask", "{", JSON | {"Content-Length": "99"})
        assert connection.getresponse().status == 408


def test_body_that_a_form_could_send_is_refused(start_with):
    sent = start_with().post("/api/ask", content='{"question": "Leave?"}')
    assert "application/json" in error(sent, 415)


def test_every_reply_forbids_the_browser_outside_content(start_with):
    client = start_with()
    for path in ("/", "/docs", "/api/status", "/nothing"):
        headers = client.get(path).headers
        assert (
            "default-src 'self'; img-src 'self' blob: data:" in headers["Content-Security-Policy"]
        )
        assert headers["X-Content-Type-Options"] == "nosniff"
