"""The bus as a client sees it: sending to actors, and asking the supervisor."""

import os
import subprocess
import time
from collections.abc import Mapping

import msgspec
import zmq

from duscode.protocol import launching
from duscode.protocol.errors import DuscodeError
from duscode.protocol.frames import (
    Boot,
    Commit,
    Inbound,
    Lend,
    Ping,
    Receipt,
    Shutdown,
    encode_frame,
)
from duscode.protocol.places import Places

PATIENCE_SECONDS = 30


class SupervisorGone(DuscodeError):
    """No supervisor is running, or it ended before it answered."""


class Client:
    """One connection. Every request is answered once its effect is in the journal."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self._socket: zmq.Socket[bytes] | None = None
        self._started: subprocess.Popen[bytes] | None = None

    def start(self, boot: Boot) -> Receipt:
        """Make sure that a supervisor runs, on code no older than this client's."""
        for _ in range(3):
            try:
                return self._start(boot)
            except SupervisorGone:
                if launching.failure_file(self.places).exists():
                    break
        raise self._gone()

    def ping(self) -> Receipt:
        return self.request(Ping())

    def tell(self, recipient: str, message: object) -> Receipt:
        mail = [(recipient, msgspec.json.encode(message))]
        return self.request(Commit(mail=mail, durable=True))

    def lend(self, scope: str, environment: Mapping[str, str]) -> Receipt:
        encoded = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
        return self.request(Lend(scope, encoded))

    def shut_down(self) -> None:
        """Returns once the supervisor and all its children have ended."""
        pid = self.request(Shutdown()).pid
        self.close()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while launching.is_running(self.places):
            if time.monotonic() > deadline:
                raise DuscodeError(f"The supervisor does not end. End it with `kill -9 {pid}`.")
            time.sleep(0.005)
        if self._started:
            self._started.wait()

    def request(self, frame: Inbound) -> Receipt:
        if not launching.is_running(self.places):
            self.close()
            raise self._gone()
        socket = self._socket = self._socket or self._connect()
        socket.send(encode_frame(frame))
        for _ in range(PATIENCE_SECONDS * 10):
            if socket.poll(100):
                return msgspec.msgpack.decode(socket.recv(), type=Receipt)
            if not launching.is_running(self.places):
                break
        self.close()
        raise self._gone()

    def close(self) -> None:
        if self._socket:
            self._socket.close(linger=0)
            self._socket = None

    def _start(self, boot: Boot) -> Receipt:
        launching.make_private(self.places)
        if (lock := launching.take_lock(self.places)) is not None:
            self.close()
            try:
                self._started = launching.launch(boot, lock)
            finally:
                os.close(lock)
            assert self._started.stdout
            with self._started.stdout as ready:
                ready.read()
            return self.ping()
        receipt = self.ping()
        if receipt.installed < launching.installed_at():
            self.request(Shutdown(successor=boot))
            self.close()
            return self.ping()
        return receipt

    def _connect(self) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        socket.setsockopt(zmq.RECONNECT_IVL, 10)
        socket.connect(launching.bus_address(self.places))
        return socket

    def _gone(self) -> SupervisorGone:
        failure = launching.failure_file(self.places)
        if failure.exists() and (reason := failure.read_text()):
            return SupervisorGone(reason)
        state = "does not answer" if launching.is_running(self.places) else "is not running"
        return SupervisorGone(
            f"The supervisor {state}. Its log is {launching.supervisor_log(self.places)}. "
            "`dus continue` carries on with unfinished work."
        )
