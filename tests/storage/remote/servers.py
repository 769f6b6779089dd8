"""Servers on loopback that can be told to misbehave."""

import hashlib
import html
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


class WebServer(ThreadingHTTPServer):
    """Serves `files`. `fault(name, first_byte)` may answer "drop", "cut", "stall" or a status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.ranges = self.listings = self.lengths = True
        self.catch_all = False
        self.fault = lambda name, first_byte: None
        self.requests = []
        self.sent = 0
        self.stalled, self.released = threading.Event(), threading.Event()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, name = self.server, unquote(urlsplit(self.path).path)[1:]
        server.requests.append((self.path, self.headers))
        span = server.ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        first = int(span[1]) if span else 0
        fault = server.fault(name, first)
        if fault == "stall":
            server.stalled.set()
            server.released.wait(30)
        elif isinstance(fault, int):
            self._answer(fault)
        elif fault == "drop":
            pass
        elif name not in server.files:
            self._folder(name)
        else:
            data = server.files[name]
            headers = {"ETag": f'"{hashlib.md5(data[:999] + data[-999:]).hexdigest()}"'}
            if not span:
                self._answer(200, data, headers, fault == "cut")
            elif first >= len(data):
                self._answer(416, b"", headers | {"Content-Range": f"bytes */{len(data)}"})
            else:
                part = data[first : int(span[2]) + 1]
                headers["Content-Range"] = f"bytes {first}-{first + len(part) - 1}/{len(data)}"
                self._answer(206, part, headers, fault == "cut")

    do_HEAD = do_GET

    def _folder(self, name):
        prefix = name.rstrip("/") + "/" if name else ""
        below = [one.removeprefix(prefix) for one in self.server.files if one.startswith(prefix)]
        if not below and self.server.catch_all:
            self._answer(200, b"<!doctype html>", {"Content-Type": "text/html"})
        elif not (below and self.server.listings):
            self._answer(404)
        elif name != prefix:
            self._answer(301, headers={"Location": f"/{quote(prefix)}"})
        else:
            links = ["../", "?C=N;O=D", *{quote(re.match("[^/]*/?", one)[0]) for one in below}]
            page = "".join(f'<a href="{html.escape(link)}">link</a>' for link in links)
            self._answer(200, page.encode(), {"Content-Type": "text/html"})

    def _answer(self, status, body=b"", headers=None, cut=False):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        if self.server.lengths:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.server.sent += len(body)
        self.wfile.write(body[: len(body) // 2] if cut else body)


class FlakyS3:
    """moto's S3 as a WSGI application. It cuts the next `cuts` ranges after the first one short."""

    def __init__(self):
        from moto.moto_server.werkzeug_app import create_backend_app

        self._moto = create_backend_app("s3")
        self.cuts = 0
        self.requests = []

    def __call__(self, environ, start_response):
        self.requests.append(environ)
        body = b"".join(self._moto(environ, start_response))
        if self.cuts and not environ.get("HTTP_RANGE", "bytes=0-").startswith("bytes=0-"):
            self.cuts -= 1
            return [body[: len(body) // 2]]
        return [body]
