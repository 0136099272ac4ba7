"""Questions over a JSON API, from its OpenAPI file. The example serves the API itself.

RAGKIT_MODEL=ollama:llama3.2 python examples/ask_api.py
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from ragkit import Agent, get_model
from ragkit.tools import OpenApiToolkit


class Stock(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"count": 41 if self.path == "/stock/lamp" else 0}).encode())


server = HTTPServer(("127.0.0.1", 0), Stock)
threading.Thread(target=server.serve_forever, daemon=True).start()

specification = Path(__file__).parent / "data" / "stock.yaml"
api = OpenApiToolkit(specification, base_url=f"http://127.0.0.1:{server.server_port}")
result = Agent(get_model(), api).invoke("How many lamps are in the warehouse?")
print(f"{result.text} ({result.stop_reason})")
