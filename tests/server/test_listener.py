import socket
import threading
import time

import httpx
import pytest

fastapi = pytest.importorskip("fastapi", reason="needs the serve extra")


def test_an_idle_connection_is_closed_and_a_slow_request_is_not(monkeypatch):
    from ragkit.server import listener

    monkeypatch.setattr(listener, "_IDLE_SECONDS", 0.5)
    app = fastapi.FastAPI()
    app.state.abort_requests = lambda: None
    app.get("/")(lambda: time.sleep(1.6))
    server = listener.AppServer(app)
    with listener.listen("127.0.0.1", 0) as listening:
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        try:
            reply = httpx.get(listener.format_url(listening), timeout=60, trust_env=False)
            assert reply.status_code == 200
            for sent in (b"", b"GET / HTTP/1.1\r\nHost: loc"):
                with socket.create_connection(listening.getsockname(), timeout=60) as idle:
                    idle.sendall(sent)
                    assert idle.recv(100) == b""
        finally:
            server.should_exit = True
            thread.join()
