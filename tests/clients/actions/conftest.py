import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def hook():
    """A webhook. `got` holds path and body.

    It answers `/hang` never, `/drop` by hanging up, a path in `answers` with its next status, and the rest with 200.
    """
    got, release = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            got.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")))
            if self.path == "/hang":
                release.wait()
            elif self.path != "/drop":
                self.send_response((server.answers.get(self.path) or [200]).pop(0))
                self.end_headers()
                self.wfile.write(json.dumps(server.body).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.url = got, f"json://me:hunter2@127.0.0.1:{server.server_port}"
        server.answers, server.body = {}, {}
        server.paths = lambda: [path for path, _ in got]
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        release.set()
        server.shutdown()
