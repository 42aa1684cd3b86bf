import contextlib
import shlex
import socket
import socketserver
import tempfile
import threading
from pathlib import Path

import pytest

from duscode.actors.drivers.sandbox.hints import explain
from duscode.protocol.settings import Sandbox
from tests.support.shells import Site, needs_sandbox

CLIENT = """
import socket, sys
address = eval(sys.argv[1])
with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as client:
    try:
        client.connect(address)
    except OSError as error:
        sys.exit(f"could not connect to {address}: {error}")
    client.sendall(b"x" * 1_000_000)
    client.shutdown(socket.SHUT_WR)
    print(client.makefile().read())
"""


class Counter(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"%d" % len(self.rfile.read()))


@contextlib.contextmanager
def listening(address=("127.0.0.1", 0)):
    kind = socketserver.UnixStreamServer if isinstance(address, str) else socketserver.TCPServer
    with kind(address, Counter) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address
        finally:
            server.shutdown()


@pytest.fixture
def connect(tmp_path):
    site = Site(tmp_path)
    copy = site.copy()

    def connect(address, allowed=None, **options):
        command = shlex.join(["python3", "-c", CLIENT, repr(address)])
        return site.run(copy, command, settings={"sandbox": allowed or True}, **options)

    return connect


@needs_sandbox
def test_exactly_the_allowed_ports_are_let_through(connect):
    with listening() as allowed, listening() as other:
        rules = Sandbox(ports=(allowed[1],))
        assert connect(allowed, rules).output == "1000000\n"
        refused = connect(other, rules)
        assert (refused.exit_code, refused.blocked_service) == (1, str(other[1]))
        assert "sandbox.ports" in refused.sandbox_hint
        assert connect(allowed).exit_code == 1


@needs_sandbox
def test_the_network_opens_by_the_setting_or_for_one_command(connect):
    with listening() as address:
        assert connect(address, network=True).exit_code == 0
        assert connect(address, Sandbox(network=True)).exit_code == 0


@needs_sandbox
def test_exactly_the_allowed_sockets_are_let_through_even_in_a_readable_folder(connect):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        listening(f"{folder}/allowed") as allowed,
        listening(f"{folder}/other") as other,
    ):
        assert connect(allowed, Sandbox(sockets=(allowed,))).output == "1000000\n"
        refused = connect(other, Sandbox(sockets=(allowed,), read=(folder,)), owners=True)
        assert (refused.exit_code, refused.blocked_service) == (1, other)
        assert connect(allowed).blocked_service == allowed


@needs_sandbox
def test_a_socket_in_duscodes_own_folders_is_neither_offered_nor_let_through():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        site = Site(Path(folder))
        with listening(f"{site.places.user_state}/bus") as bus:
            command = shlex.join(["python3", "-c", CLIENT, repr(bus)])
            ran = site.run(site.copy(), command, settings={"sandbox": Sandbox(sockets=(bus,))})
    assert (ran.exit_code, ran.blocked_service) == (1, "")


@needs_sandbox
def test_a_command_has_a_loopback_of_its_own(tmp_path):
    site = Site(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = taken.getsockname()
        script = f"from socket import *; s = create_server({address}); create_connection({address})"
        assert site.run(site.copy(), shlex.join(["python3", "-c", script])).exit_code == 0


@pytest.mark.parametrize(
    ("output", "service", "setting"),
    [
        ('connection to server at "localhost" (::1), port 5432 failed', "5432", "sandbox.ports"),
        ("Error: connect ECONNREFUSED 127.0.0.1:6379", "6379", "sandbox.ports"),
        ("dial tcp [::1]:3306: connect: connection refused", "3306", "sandbox.ports"),
        ("Error 111 connecting to localhost:6379. Connection refused.", "6379", "sandbox.ports"),
        ("curl: (7) Failed to connect to localhost port 9200", "9200", "sandbox.ports"),
        ("Error: getaddrinfo EAI_AGAIN registry.example", "", "sandbox.network"),
        ("Error: connect ECONNREFUSED 127.0.0.1:9092", "", None),
        ("Error: connect ECONNREFUSED 127.0.0.1:9", "", None),
        ("assert url == 'http://localhost:8000'", "", None),
    ],
)
def test_the_usual_messages_name_the_blocked_service(output, service, setting):
    hint, blocked = explain("", output, network=False, ports=[9092], is_hidden=Path.is_socket)
    assert blocked == service
    assert setting in hint if setting else hint == ""


def test_a_socket_is_named_by_the_line_that_tried_to_connect_to_it():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, listening(f"{folder}/db") as path:
        lines = (f'client.connect("{path}")\nFileNotFoundError', f"assert socket == '{path}'")
        told = (explain("", text, network=False, ports=[], is_hidden=bool) for text in lines)
        assert [service for _, service in told] == [path, ""]
