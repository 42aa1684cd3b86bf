"""The two sockets: addressed frames in and out, and numbered events for whoever listens."""

import contextlib
from collections.abc import Iterator

import msgspec
import zmq

from duscode.protocol.frames import MAX_FRAME_BYTES, Inbound, encode_frame
from duscode.protocol.launching import bus_address, events_address
from duscode.protocol.places import Places

_BATCH = 256
_decode = msgspec.msgpack.Decoder(Inbound).decode
# Plain numbers: pyzmq's enums cost more than the calls that they are passed to.
_NOBLOCK, _MORE = zmq.NOBLOCK.value, zmq.SNDMORE.value
_EVENTS, _POLLIN = zmq.EVENTS.value, zmq.POLLIN.value


class Broker:
    def __init__(self, places: Places) -> None:
        self._context = zmq.Context()
        self.socket: zmq.Socket[bytes] = self._context.socket(zmq.ROUTER)
        self.socket.setsockopt(zmq.ROUTER_MANDATORY, 1)
        self.socket.setsockopt(zmq.MAXMSGSIZE, MAX_FRAME_BYTES)
        # Each mailbox's window bounds what is in flight, so the socket needs no limit of its own.
        self.socket.setsockopt(zmq.SNDHWM, 0)
        self.socket.bind(bus_address(places))
        self._events: zmq.Socket[bytes] = self._context.socket(zmq.PUB)
        self._events.bind(events_address(places))

    def drain(self) -> Iterator[tuple[bytes, Inbound | Exception]]:
        """What waits, by sender, once a poll has said that something does."""
        for _ in range(_BATCH):
            sender, data = self.socket.recv(), self.socket.recv(copy=False)
            while data.more:
                data = self.socket.recv(copy=False)
            try:
                yield sender, _decode(data.buffer)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                yield sender, error
            if not self.socket.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
                return

    def send(self, identity: bytes, frame: object) -> None:
        """A peer that is gone misses nothing: its mail stays in the journal."""
        try:
            self.socket.send(identity, _MORE | _NOBLOCK)
            self.socket.send(encode_frame(frame), _NOBLOCK)
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise

    def publish(self, event: bytes) -> None:
        self._events.send(event)

    def close(self) -> None:
        with contextlib.suppress(zmq.ZMQError):
            self._context.destroy(linger=200)
