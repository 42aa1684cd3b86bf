"""The loopback server before every test host. It records the traffic, and plays the faults."""

import base64
import contextlib
import hashlib
import json
import re
import socket
import threading
import traceback
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Answer:
    status: int = 200
    body: object = b""
    """Bytes as they are, and anything else as JSON."""
    headers: dict = field(default_factory=dict)

    @property
    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    content: bytes
    answer: Answer | None = None

    @property
    def path(self):
        return urlsplit(self.target).path

    @cached_property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @cached_property
    def json(self):
        return json.loads(self.content) if self.content else {}

    @property
    def is_git(self):
        return ".git/" in self.path

    @property
    def token(self):
        scheme, _, value = self.headers.get("authorization", "").partition(" ")
        return base64.b64decode(value).decode().partition(":")[2] if scheme == "Basic" else value

    def matches(self, pattern):
        return bool(re.search(pattern, f"{self.method} {self.target}"))


def tagged(request, answer):
    """With an ETag, or 304 where the client holds it."""
    if request.method != "GET" or answer.status != 200:
        return answer
    tag = f'W/"{hashlib.sha256(answer.content).hexdigest()[:20]}"'
    if request.headers.get("if-none-match") == tag:
        return Answer(304, headers={"etag": tag})
    return Answer(200, answer.body, answer.headers | {"etag": tag})


class Front:
    def __init__(self, answer, tls=None):
        self.answer, self.port, self._tls = answer, 0, tls
        self.crashes, self.sockets = [], []
        self._server = None
        self.start()

    def start(self):
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self._server.front, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._server = None
        while self.sockets:
            with contextlib.suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        """Tests kill clients in the middle of a request."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.front.sockets.append(self.connection)

    def log_message(self, *_):
        pass

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self._content())
        try:
            answer = self.server.front.answer(request)
        except Exception:
            self.server.front.crashes.append(traceback.format_exc())
            answer = Answer(500)
        content = answer.content
        self.send_response(answer.status)
        for name, value in ({"content-type": "application/json"} | answer.headers).items():
            self.send_header(name, str(value))
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _content(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)
