"""A company's network: a certificate of its own, and a SOCKS proxy. Both are on loopback."""

import socket
import socketserver
import ssl
import threading
from contextlib import suppress

import pytest
import trustme
from mocks import openai
from mocks.faulty import TEXT
from mocks.server import in_turn

from ragkit import ConfigError, ModelError, get_model


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in ("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


def test_untrusted_certificate_is_named_and_can_be_trusted(serve, tmp_path, monkeypatch, waits):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = serve(in_turn(openai.PATH, openai.OK))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = f"{server.url.replace('http', 'https')}/v1"
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ModelError, match=r"certificate .* is not trusted.*SSL_CERT_FILE"):
        get_model("openai:m", base_url=url).invoke("Hi")
    assert waits == []
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
    assert get_model("openai:m", base_url=url).invoke("Hi").text == TEXT


def test_model_is_reached_through_a_socks_proxy(serve, monkeypatch):
    server = serve(in_turn(openai.PATH, openai.OK))

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    class Socks(socketserver.BaseRequestHandler):
        """Whatever name is asked for, this connects to the mock."""

        def handle(self):
            for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                self.request.recv(300)
                self.request.sendall(reply)
            with socket.create_connection(server.server_address) as target:
                threading.Thread(target=copy, args=(self.request, target), daemon=True).start()
                copy(target, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        assert get_model("openai:m", base_url="http://model.invalid/v1").invoke("Hi").text == TEXT
        proxy.shutdown()


def test_proxy_of_an_unknown_kind_is_explained_without_its_password(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "gopher://me:sesame@127.0.0.1:1")
    with pytest.raises(ConfigError, match="ALL_PROXY") as raised:
        get_model("openai:m", base_url="http://model.invalid/v1").invoke("Hi")
    assert "sesame" not in str(raised.value)
