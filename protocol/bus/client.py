"""The bus as a client sees it: sending to actors, and asking the supervisor."""

import contextlib
import os
import subprocess
import time
from collections.abc import Mapping

import msgspec
import zmq

from duscode.protocol.bus import launching
from duscode.protocol.bus.frames import (
    Boot,
    Commit,
    Inbound,
    Lend,
    Ping,
    Receipt,
    Shutdown,
    encode_frame,
)
from duscode.protocol.errors import DuscodeError
from duscode.protocol.places import Places

PATIENCE_SECONDS = 30
_MOST_LAUNCHES = 3


class SupervisorGone(DuscodeError):
    """No supervisor is running, or it ended before it answered."""

    is_frozen = False
    """It runs, but has not answered for all of the client's patience."""


class Client:
    """One connection. Every request is answered once its effect is in the journal."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self._socket: zmq.Socket[bytes] | None = None
        self._bound: tuple[int, int] | None = None
        self._started: subprocess.Popen[bytes] | None = None
        self._launches = 0

    def start(self, boot: Boot) -> Receipt:
        """Make sure that a supervisor runs, on code no older than this client's, with a journal."""
        deadline, self._launches = time.monotonic() + PATIENCE_SECONDS, 0
        while True:
            launches = self._launches
            try:
                return self._start(boot)
            except SupervisorGone:
                # With no launch, the lock was held by one that was ending, or that only looked.
                failed = self._launches > launches and launching.failure(self.places)
                if failed or self._launches >= _MOST_LAUNCHES or time.monotonic() > deadline:
                    raise
            time.sleep(0.01)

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
        with contextlib.ExitStack() as opened:
            try:  # Opened first: the supervisor removes the folder a moment before it exits.
                lock = os.open(self.places.runtime, os.O_RDONLY)
            except FileNotFoundError:
                raise self._gone() from None
            opened.callback(os.close, lock)
            pid = self.request(Shutdown()).pid
            self.close()
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not launching.try_lock(lock):
                if time.monotonic() > deadline:
                    raise DuscodeError(f"The supervisor does not end. End it with `kill -9 {pid}`.")
                time.sleep(0.005)
        if self._started:
            self._started.wait()

    def request(self, frame: Inbound) -> Receipt:
        """A frame that a supervisor took to its grave is sent again to the next one."""
        sent_on = None
        # Counted in looks, so that time for which the machine was suspended does not count.
        for _ in range(PATIENCE_SECONDS * 10):
            if not launching.is_running(self.places):
                break
            if (socket := self._connection()) is not sent_on:
                socket.send(encode_frame(frame))
                sent_on = socket
            if socket.poll(100):
                return msgspec.msgpack.decode(socket.recv(), type=Receipt)
        else:
            self.close()
            raise self._gone(frozen=True)
        if sent_on and sent_on.poll(50):  # Its last answer may still be on the way.
            return msgspec.msgpack.decode(sent_on.recv(), type=Receipt)
        self.close()
        raise self._gone()

    def close(self) -> None:
        if self._socket:
            self._socket.close(linger=0)
            self._socket = None

    def _start(self, boot: Boot) -> Receipt:
        if (lock := launching.take_lock(self.places)) is not None:
            self.close()
            self._launches += 1
            try:
                self._started = launching.launch(boot, lock)
            finally:
                os.close(lock)
            assert self._started.stdout
            with self._started.stdout as ready:
                ready.read()
            return self.ping()
        receipt = self.ping()
        # Two installations do not take turns: only the newer one takes over.
        installed, same = launching.installed_at(), receipt.python == boot.python
        updated = receipt.installed < installed or (same and receipt.installed != installed)
        if updated or not launching.as_served(self.places).journal.exists():
            self.request(Shutdown(successor=boot))
            self.close()
            return self.ping()
        return receipt

    def _connection(self) -> zmq.Socket[bytes]:
        """A new one for each supervisor, which is known by the socket file that it bound."""
        address, bound = launching.bus_address(self.places), self._bound
        with contextlib.suppress(FileNotFoundError):
            file = os.stat(address.removeprefix("ipc://"))
            bound = (file.st_ino, file.st_mtime_ns)
        if not self._socket or bound != self._bound:
            self.close()
            self._socket, self._bound = zmq.Context.instance().socket(zmq.DEALER), bound
            self._socket.setsockopt(zmq.RECONNECT_IVL, 10)
            self._socket.connect(address)
        return self._socket

    def _gone(self, *, frozen: bool = False) -> SupervisorGone:
        if reason := launching.failure(self.places):
            return SupervisorGone(reason)
        state = "does not answer" if frozen else "is not running"
        gone = SupervisorGone(
            f"The supervisor {state}. Its log is {launching.supervisor_log(self.places)}. "
            "`dus down` ends what is left, and `dus continue` carries on with unfinished work."
        )
        gone.is_frozen = frozen
        return gone
