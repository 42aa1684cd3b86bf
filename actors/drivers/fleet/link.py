"""A node's end of one attempt. The owner calls these coroutines, and `listen` renews the lease."""

import asyncio
import contextlib
import queue
import threading
import time
from collections.abc import Callable

from duscode.actors.drivers.fleet import wire

_LISTEN_SECONDS = 1.0
_LOOK_SECONDS = 0.004
_links: dict[str, "Link"] = {}


class Abandoned(Exception):
    """The owner cancelled the attempt, or its lease ran out."""


class Link:
    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self.heard_at = time.monotonic()
        self.incoming: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.outgoing: queue.Queue[bytes] = queue.Queue(maxsize=8)

    @property
    def is_live(self) -> bool:
        if time.monotonic() - self.heard_at > wire.LEASE_SECONDS:
            self.cancelled.set()
        return not self.cancelled.is_set()

    def say(self, speech: wire.Speech) -> None:
        while self.is_live:
            with contextlib.suppress(queue.Full):
                return self.outgoing.put(wire.encode(speech), timeout=0.2)
        raise Abandoned

    def hear(self) -> wire.Speech:
        while self.is_live:
            with contextlib.suppress(queue.Empty):
                speech: wire.Speech = wire.decode(self.incoming.get(timeout=0.2))
                return speech
        raise Abandoned


def begin(attempt: str) -> None:
    _links[attempt] = Link()


def end(attempt: str) -> None:
    """Whatever of it still runs is ended."""
    if link := _links.pop(attempt, None):
        link.cancelled.set()


def end_all() -> None:
    for attempt in list(_links):
        end(attempt)


def attend(attempt: str, work: Callable[[Link], None]) -> None:
    """Returns once the owner has taken all that was said, or has gone."""
    if link := _links.get(attempt):
        with contextlib.suppress(Abandoned):
            work(link)
        while not link.outgoing.empty() and link.is_live:
            link.cancelled.wait(_LOOK_SECONDS)


async def has_slot(attempt: str) -> bool:
    """Waits a moment for the attempt to start here."""
    deadline = time.monotonic() + _LISTEN_SECONDS / 4
    while attempt not in _links and time.monotonic() < deadline:
        await asyncio.sleep(_LOOK_SECONDS)
    return attempt in _links


async def tell(attempt: str, speech: bytes) -> None:
    if link := _links.get(attempt):
        link.incoming.put(speech)


async def listen(attempt: str) -> list[bytes] | None:
    """Waits a moment for news. None if the attempt is over."""
    if not (link := _links.get(attempt)) or not link.is_live:
        return None
    link.heard_at = time.monotonic()
    while link.outgoing.empty() and time.monotonic() < link.heard_at + _LISTEN_SECONDS:
        await asyncio.sleep(_LOOK_SECONDS)
    return [link.outgoing.get() for _ in range(link.outgoing.qsize())]
