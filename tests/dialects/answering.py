"""A server on loopback for the SDKs to call. They do not agree on one HTTP library that could be mocked."""

import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"]))
        response = self.server.answerer.answer(httpx.Request("POST", f"http://host{self.path}", content=content))
        body = response.read()
        self.send_response(response.status_code)
        for name, value in response.headers.items():
            if name not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@cache
def _server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def serve(answerer):
    """The URL at which `answerer.answer` gets every request, until the next one takes its place."""
    _server().answerer = answerer
    return f"http://127.0.0.1:{_server().server_port}"
