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
    """Serves `files`. `fault(name, range_end)` may answer "drop", "cut", "stall" or a status.

    `redirect(path)` may answer a location. `cap` shortens ranges, or `cap_status` refuses them.
    """

    request_queue_size = 128

    def __init__(self, handler=None):
        super().__init__(("127.0.0.1", 0), handler or WebHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.ranges = self.listings = self.lengths = True
        self.catch_all = False
        self.etags = True
        self.cap = self.cap_status = None
        self.redirect = lambda path: None
        self.counting = threading.Lock()
        self.fault = lambda name, range_end: None
        self.requests = []
        self.sent = 0
        self.stalled, self.released = threading.Event(), threading.Event()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class WebHandler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.route(unquote(urlsplit(self.path).path)[1:])

    do_HEAD = do_GET

    def span(self):
        found = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        return (int(found[1]), int(found[2]) + 1) if found and self.server.ranges else None

    def route(self, name):
        server = self.server
        fault = server.fault(name, (self.span() or [0])[-1])
        self.close_connection |= isinstance(fault, str)
        if fault == "stall":
            server.stalled.set()
            server.released.wait(30)
        elif isinstance(fault, int):
            self.answer(fault)
        elif fault == "drop":
            pass
        elif location := server.redirect(self.path):
            self.answer(302, headers={"Location": location, "Set-Cookie": "session=crumb"})
        elif name not in server.files:
            self._folder(name)
        else:
            data = server.files[name]
            etag = f'"{hashlib.md5(data[:999] + data[-999:]).hexdigest()}"'
            self.send_file(data, {"ETag": etag} if server.etags else {}, fault == "cut")

    def send_file(self, data, headers, cut=False):
        if not self.span():
            return self.answer(200, data, headers, cut)
        (first, end), cap = self.span(), self.server.cap or len(data)
        if first >= len(data):
            self.answer(416, b"", headers | {"Content-Range": f"bytes */{len(data)}"})
        elif self.server.cap_status and end - first > cap:
            self.answer(self.server.cap_status)
        else:
            part = memoryview(data)[first : min(end, first + cap)]
            span = f"bytes {first}-{first + len(part) - 1}/{len(data)}"
            self.answer(206, part, headers | {"Content-Range": span}, cut)

    def _folder(self, name):
        prefix = name.rstrip("/") + "/" if name else ""
        below = [one.removeprefix(prefix) for one in self.server.files if one.startswith(prefix)]
        if not below and self.server.catch_all:
            self.answer(200, b"<!doctype html>", {"Content-Type": "text/html"})
        elif not (below and self.server.listings):
            self.answer(404)
        elif name != prefix:
            self.answer(301, headers={"Location": f"/{quote(prefix)}"})
        else:
            links = ["../", "?C=N;O=D", *{quote(re.match("[^/]*/?", one)[0]) for one in below}]
            page = "".join(f'<a href="{html.escape(link)}">link</a>' for link in links)
            self.answer(200, page.encode(), {"Content-Type": "text/html"})

    def answer(self, status, body=b"", headers=None, cut=False):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        if self.server.lengths:
            self.send_header("Content-Length", str(len(body)))
        else:
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            with self.server.counting:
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
