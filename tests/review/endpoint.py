"""A stand-in for an OpenAI-compatible service, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.review.samples import truthful


def completion(content):
    return {"choices": [{"message": {"role": "assistant", "content": content}}]}


class Endpoint(HTTPServer):
    """It gives what is in `script` first: a status, or a reply. Then it answers truthfully."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.keys = [], [], set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/v1/chat/completions"
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        truth = json.dumps(truthful(json.loads(request["messages"][1]["content"])["post"]))
        step = self.server.script.pop(0) if self.server.script else truth
        step = step() or truth if callable(step) else step
        self.send_response(step if isinstance(step, int) else 200)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(completion(step)).encode())

    def log_message(self, *_):
        pass
