"""The two sockets: addressed frames in and out, and numbered events for whoever listens."""

import contextlib
from collections.abc import Callable
from typing import Any

import msgspec
import zmq

from duscode.protocol.bus.frames import MAX_FRAME_BYTES, Inbound, encode_frame
from duscode.protocol.bus.launching import bus_address, events_address
from duscode.protocol.places import Places

_BATCH = 256
_decode = msgspec.msgpack.Decoder(Inbound).decode
# Plain numbers: pyzmq's enums cost more than the calls that they are passed to.
_NOBLOCK, _MORE = zmq.NOBLOCK.value, zmq.SNDMORE.value
_EVENTS, _POLLIN, _RCVMORE = zmq.EVENTS.value, zmq.POLLIN.value, zmq.RCVMORE.value


class Broker:
    def __init__(self, places: Places) -> None:
        self._context = zmq.Context()
        self.socket: zmq.Socket[bytes] = self._context.socket(zmq.ROUTER)
        self.socket.setsockopt(zmq.ROUTER_MANDATORY, 1)
        self.socket.setsockopt(zmq.MAXMSGSIZE, MAX_FRAME_BYTES)
        # Each mailbox's window bounds what is in flight, so the socket needs no limit of its own.
        self.socket.setsockopt(zmq.SNDHWM, 0)
        self.socket.bind(bus_address(places))
        # Bound once: pyzmq's sockets make each lookup of an attribute slow.
        self._receive: Callable[[], bytes] = self.socket.recv
        self._get: Callable[[int], Any] = self.socket.get
        self._send = self.socket.send
        self._events: zmq.Socket[bytes] = self._context.socket(zmq.PUB)
        self._events.bind(events_address(places))

    def drain(self) -> list[tuple[bytes, Inbound | Exception]]:
        """What waits, by sender, once a poll has said that something does."""
        frames: list[tuple[bytes, Inbound | Exception]] = []
        receive, get = self._receive, self._get
        while True:
            sender, data = receive(), receive()
            while get(_RCVMORE):
                data = receive()
            try:
                frames.append((sender, _decode(data)))
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                frames.append((sender, error))
            if len(frames) == _BATCH or not get(_EVENTS) & _POLLIN:
                return frames

    def send(self, identity: bytes, frame: object) -> None:
        """A peer that is gone misses nothing: its mail stays in the journal."""
        try:
            self._send(identity, _MORE | _NOBLOCK)
            self._send(encode_frame(frame), _NOBLOCK)
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise

    def publish(self, event: bytes) -> None:
        self._events.send(event)

    def close(self) -> None:
        with contextlib.suppress(zmq.ZMQError):
            self._context.destroy(linger=200)
