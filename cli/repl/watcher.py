"""Follows the session on a thread of its own, so that no amount of news delays a key."""

import contextlib
import threading
import time
from collections.abc import Callable

from duscode.cli.main import explain
from duscode.cli.repl.drawing.scrollback import problem_rows
from duscode.cli.repl.narrator import Narrator
from duscode.cli.repl.view import View
from duscode.cli.session.client import SessionClient
from duscode.cli.session.stream import Stream
from duscode.cli.terminal import Line

ENTRIES_AT_RESUME = 60
_FRAME_SECONDS = 0.06
"""News that comes faster than this is shown together."""
_BOARD_SECONDS = 0.25
_WAITING_SECONDS = 2
"""While all the work waits, as for CI."""
_IDLE_SECONDS = 20
"""The supervisor stays up for a client that it has heard from within a minute."""
_RETRY_SECONDS = 3


class Watcher:
    """`show` gets rows for the scrollback with the view that goes with them, on this thread."""

    def __init__(
        self,
        client: SessionClient,
        width: Callable[[], int],
        show: Callable[[list[Line], View | None], None],
    ) -> None:
        self._client = client.twin()
        self._narrator = Narrator(self._client, width)
        self._width = width
        self._show = show
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._closing = threading.Event()
        self._stream: Stream | None = None
        self.attached = threading.Event()
        """It misses nothing that happens from here on."""
        self.earliest = 0
        """The position of the first entry that was shown."""

    def start(self) -> None:
        self._thread.start()

    def look_again(self) -> None:
        if self._stream:
            self._stream.wake()

    def close(self) -> None:
        self._closing.set()
        self.look_again()
        if self._thread.is_alive():
            self._thread.join(2)

    def _run(self) -> None:
        told = ""
        while not self._closing.is_set():
            try:
                self._follow(self._stream or self._attach())
            except Exception as error:  # The owner can still type, and leave.
                if told != (told := explain(error)):
                    self._show(problem_rows(told, self._width()), None)
                self.attached.set()
                self._closing.wait(_RETRY_SECONDS)
        if self._stream:
            with contextlib.suppress(OSError):
                self._stream.close()

    def _attach(self) -> Stream:
        client = self._client
        page = client.conversation(ENTRIES_AT_RESUME)
        self._show(self._narrator.past(page), None)
        missed = client.meanwhile()
        self._stream, self.earliest = client.stream(page.end), page.start
        self.attached.set()
        self._show(self._narrator.missed(missed), None)
        return self._stream

    def _follow(self, stream: Stream) -> None:
        facts, looked, timeout = stream.view(), 0.0, 0.0
        while not self._closing.is_set():
            news, before = stream.next(timeout), facts
            if news.events or not news.entries or time.monotonic() - looked > _BOARD_SECONDS:
                facts, looked = stream.view(), time.monotonic()
            lines = self._narrator.news(news, before, facts)
            self._show(lines, view := self._narrator.view(facts))
            if news.entries or news.events:
                self._closing.wait(_FRAME_SECONDS)
            elif timeout == _IDLE_SECONDS:
                self._client.workspace.live()
            timeout = _WAITING_SECONDS if facts.state == "working" else _IDLE_SECONDS
            if news.entries or news.events or before.state != facts.state or view.is_lively:
                timeout = _BOARD_SECONDS
