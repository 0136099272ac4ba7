"""An HTTP server whose replies come from a function, and which records what it was sent."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: object
    at: float


@dataclass
class Response:
    """`body` is JSON, bytes, or an iterable of writes.

    The framing "abort" sends no last HTTP chunk. With "close", the body ends with the socket.
    """

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    framing: str = "chunked"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle_any(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, self.path, headers, data and json.loads(data), time.monotonic())
        self.server.seen.append(seen)
        response = self.server.respond(seen)
        if response is None:
            response = Response({"error": {"message": "no such route"}}, 404)
        try:
            self.send(response if isinstance(response, Response) else Response(response))
        except ConnectionError:
            self.server.hung_up.set()

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = handle_any

    def send(self, response):
        body, headers = response.body, {"Connection": "close"}
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        chunked = response.framing != "close" and self.command != "HEAD"
        self.send_response(response.status)
        headers |= response.headers | ({"Transfer-Encoding": "chunked"} if chunked else {})
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for data in filter(None, [body] if isinstance(body, bytes) else body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data) if chunked else data)
        if chunked and response.framing == "chunked":
            self.wfile.write(b"0\r\n\r\n")


class MockServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.respond, self.seen, self.hung_up = respond, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def sent_to(self, path):
        return [seen for seen in self.seen if seen.path == path]

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def in_turn(path, *responses):
    """Answers at one path with each response in turn, and with the last from then on."""
    left = list(responses)

    def respond(seen):
        if seen.path == path:
            return left.pop(0) if len(left) > 1 else left[0]
        return None

    return respond
