"""Reads a project's events, live or from the past, each once and in order."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import zmq

from duscode.protocol.bus.events import Event
from duscode.protocol.bus.history import History
from duscode.protocol.bus.launching import as_served, events_address
from duscode.protocol.places import Places
from duscode.protocol.project import find_project


class Monitor:
    """Read-only: it starts nothing, outlives restarts, and slows no one however slowly it reads.

    `since` is the number of the last event already seen; None means from now on.
    """

    def __init__(
        self, project: Places | Path | str = ".", *, since: int | None = None, topic: str = ""
    ) -> None:
        places = project if isinstance(project, Places) else find_project(Path(project)).places
        self._history = History(as_served(places).journal)
        self._topic = topic
        self.seen = self._history.last_seq() if since is None else since
        # The socket only says that there is news. The events come from the journal, so no gap.
        self._news: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._news.setsockopt(zmq.CONFLATE, 1)
        self._news.setsockopt(zmq.SUBSCRIBE, b"")
        self._news.connect(events_address(places))

    def past(self) -> Iterator[Event]:
        """The events that are in the journal and have not been seen."""
        while events := self._history.events(self.seen):
            for event in events:
                self.seen = event.seq
                if event.topic.startswith(self._topic):
                    yield event

    def wait(self, timeout: float, *others: int) -> None:
        """Block until there may be news or another descriptor is readable, or for `timeout` s."""
        if self._news in zmq.select([self._news, *others], [], [], timeout)[0]:
            self._news.recv()

    def __iter__(self) -> Iterator[Event]:
        while True:
            yield from self.past()
            self.wait(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._news.close(linger=0)
        self._history.close()
