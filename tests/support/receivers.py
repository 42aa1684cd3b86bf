"""A real SMTP server and a real webhook receiver, both on loopback."""

import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = "correct-horse-7-battery"
HOOK_KEY = "k9Tq2LmZx7Vb4Nc8"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Mailbox:
    def __init__(self):
        self.messages = []
        self._server = Controller(
            self,
            hostname="127.0.0.1",
            port=free_port(),
            server_hostname="localhost",
            authenticator=self._authenticate,
            auth_require_tls=False,
        )
        self.url = (
            f"mailto://dus:{PASSWORD}@127.0.0.1:{self._server.port}"
            "?from=dus@example.com&to=owner@example.com"
        )

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    def _authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == PASSWORD, handled=False)

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"


class Webhook:
    """While `answering` is clear, it keeps a request waiting after reading it."""

    def __init__(self):
        self.posts, self.status, self.answering = [], 200, threading.Event()
        self.answering.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                hook.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                hook.answering.wait()
                self.send_response(hook.status)
                self.end_headers()
                self.wfile.write(b"ok")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A sender that was killed has hung up.
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"json://{self.address}/{HOOK_KEY}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
