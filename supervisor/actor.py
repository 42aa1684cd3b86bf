"""The base of every actor: a pykka runtime whose inbox is the bus and whose thread is a process."""

import contextlib
import os
import socket
import time
import traceback
from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec
import pykka
import zmq
from pykka._envelope import Envelope

from duscode.protocol.bus.children import SetAside
from duscode.protocol.bus.frames import MAX_FRAME_BYTES, Delivery, Progress, Ready, encode_frame
from duscode.protocol.bus.history import History
from duscode.protocol.bus.launching import bus_address
from duscode.protocol.environment import without_keys
from duscode.protocol.turn import Turn
from duscode.protocol.waits import Wait
from duscode.supervisor.launch import Launch

_COMMIT_EVERY_SECONDS = 0.004
_PROGRESS_EVERY_SECONDS = 0.2
_decode_delivery = msgspec.msgpack.Decoder(Delivery).decode


class BusInbox:
    """Messages as pykka's loop takes them. Asking for the next one ends the turn before."""

    def __init__(self, launch: Launch, turn: Turn) -> None:
        self._turn = turn
        self._mail: deque[tuple[int, bytes]] = deque()
        self._commits = 0
        self._committed_at = 0.0
        self._socket: zmq.Socket[bytes] = zmq.Context().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.IDENTITY, launch.identity)
        self._socket.connect(bus_address(launch.places))
        self.send(Ready())

    def send(self, frame: object) -> None:
        if len(data := encode_frame(frame)) > MAX_FRAME_BYTES:
            raise ValueError(f"one turn is over the bus's limit of {MAX_FRAME_BYTES >> 20} MB")
        self._socket.send(data)

    def commit(self) -> None:
        self.send(self._turn.take())
        self._commits += 1
        self._committed_at = time.monotonic()

    def next(self) -> tuple[int, bytes]:
        while not self._mail:
            delivery = _decode_delivery(self._socket.recv())
            self._mail.extend(delivery.mail)
            if delivery.commits == self._commits:
                self._turn.confirm()
            self._committed_at = time.monotonic()
        return self._mail.popleft()

    def get(self) -> Envelope[Any]:
        gathered = self._turn.commit
        # Quick turns share a commit. One with orders ends it, since orders come before mail.
        if gathered.acks and (
            not self._mail
            or gathered.orders
            or time.monotonic() - self._committed_at > _COMMIT_EVERY_SECONDS
        ):
            self.commit()
        return Envelope(self.next())

    def put(self, envelope: Envelope[Any], /) -> None:
        raise TypeError("An actor is told through the bus, by its name.")

    def empty(self) -> bool:
        """Whatever is left is delivered again: pykka must not take it as the actor stops."""
        return True


class Actor(pykka.Actor):
    """Handles one message at a time; `self.turn` gathers what it decides.

    A message is acknowledged together with its turn, so after a crash it is delivered again.
    An effect outside the turn must therefore look at the world before it acts.
    """

    accepts: ClassVar[Any]
    """The union of the messages that it takes."""

    def __init__(self, launch: Launch, lifeline: socket.socket) -> None:
        self.name = launch.name
        self.attempt = launch.attempt
        self.places = launch.places
        self.environment = {os.fsdecode(k): os.fsdecode(v) for k, v in launch.environment.items()}
        """The run's whole environment. `os.environ`, which children inherit, has no keys."""
        os.environ.clear()
        os.environ.update(without_keys(self.environment))
        self.turn = Turn(History(launch.places.journal))
        self._launch = launch
        self._lifeline = lifeline
        self._bus = BusInbox(launch, self.turn)
        self._decode = msgspec.json.Decoder(self.accepts).decode
        self._wait: Wait | None = None
        self._shown = (0.0, "")
        super().__init__()

    def handle(self, message: Any) -> None:
        raise NotImplementedError

    def show(self, action: str | None = None) -> None:
        """Prove progress, and say what is being done."""
        at, shown = self._shown
        if (action and action != shown) or time.monotonic() - at > _PROGRESS_EVERY_SECONDS:
            self._shown = (time.monotonic(), action or shown)
            self._bus.send(Progress(action and action[:200], self._wait))

    @contextlib.contextmanager
    def waiting(self, wait: Wait) -> Iterator[None]:
        """Silence inside the block is not a stall."""
        outer, self._wait = self._wait, wait
        self._bus.send(Progress(wait=wait))
        try:
            yield
        finally:
            self._wait = outer
            self._bus.send(Progress(wait=outer))

    def commit_so_far(self) -> None:
        """Commit part of a long turn. All of that part must bear repeating."""
        self._bus.commit()

    def receive(self) -> Any:
        """Inside a long turn, commit so far and block for the next message."""
        while True:
            self._bus.commit()
            number, body = self._bus.next()
            self.turn.commit.acks.append(number)
            if (message := self._read(body)) is not None:
                return message

    def on_receive(self, message: tuple[int, bytes]) -> None:
        number, body = message
        self.turn.now = time.time()
        if (decoded := self._read(body)) is not None:
            self.handle(decoded)
        self.turn.commit.acks.append(number)

    def _read(self, body: bytes) -> Any:
        try:
            return self._decode(body)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            problem = f"it is malformed ({error})"
            self.turn.tell(self._launch.inbox, SetAside(self.name, body, problem, time.time()))
            return None

    def _handle_failure(self, _type: object, error: BaseException | None, _trace: object) -> None:
        """A failed turn commits nothing: the process ends, and its last words say why."""
        with contextlib.suppress(OSError):  # The disk may be full.
            traceback.print_exception(error)
        words = f"{type(error).__name__}: {error}"[:2000]
        with contextlib.suppress(OSError):
            self._lifeline.sendall(words.encode(errors="replace"))
        os._exit(1)

    def _create_actor_inbox(self) -> BusInbox:  # type: ignore[override]
        return self._bus

    @staticmethod
    def _create_future() -> pykka.Future[Any]:
        raise TypeError("Actors tell; they do not ask.")

    def _start_actor_loop(self) -> None:
        self._actor_loop()
