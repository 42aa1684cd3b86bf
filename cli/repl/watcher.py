"""Follows the session on a thread of its own, so that no amount of news delays a key."""

import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from duscode.cli import pages
from duscode.cli import session as sessions
from duscode.cli.main import explain
from duscode.cli.repl.scrollback import Scrollback, problem_rows
from duscode.cli.repl.view import View
from duscode.cli.terminal import Line
from duscode.protocol.events import Event
from duscode.protocol.report import Report
from duscode.protocol.runs import LEAD_TRACK
from duscode.protocol.wording import counted

ENTRIES_AT_RESUME = 60
_MOST_MISSED_EVENTS = 30
_FRAME_SECONDS = 0.06
"""News that comes faster than this is shown together."""
_BOARD_SECONDS = 0.25
_IDLE_SECONDS = 20
_RETRY_SECONDS = 3
_MACHINE_SECONDS = 15
_UNSPOKEN = ("card.opened", "run.started", "run.ended", "track.ready")
"""The screen shows these in another way."""


class Watcher:
    """`show` gets rows for the scrollback with the view that goes with them, on this thread."""

    def __init__(
        self,
        client: sessions.SessionClient,
        width: Callable[[], int],
        show: Callable[[list[Line], View | None], None],
    ) -> None:
        self._shared = client
        self._width = width
        self._show = show
        self._scrollback = Scrollback()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._closing = threading.Event()
        self._stream: sessions.Stream | None = None
        self._busy_since = 0.0
        self._machine = (0.0, "")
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
            self._stream.close()

    def _attach(self) -> sessions.Stream:
        self._client = client = self._shared.twin()
        page, missed = client.conversation(ENTRIES_AT_RESUME), client.meanwhile()
        self._stream, self.earliest = client.stream(page.end), page.start
        self.attached.set()
        width, scrollback = self._width(), self._scrollback
        lines: list[Line] = [[], [("/earlier shows what came before this.", "dim")]] * bool(
            page.start
        )
        lines += scrollback.add(page.entries, width)
        if not client.view().dus_is_busy:
            lines += scrollback.end_reply(width)
        self._show([*lines, *self._missed(missed, width)], None)
        return self._stream

    def _missed(self, missed: sessions.Meanwhile, width: int) -> list[Line]:
        events = [event for event in missed.events if _is_told(event) or _is_end(event)]
        if not events and not missed.restart:
            return []
        when = f"  you left {pages.ago(missed.since)}" if missed.since else ""
        more = counted(len(events) - _MOST_MISSED_EVENTS, "earlier milestone")
        head: list[Line] = [[("Meanwhile", "bold"), (when, "dim")]]
        head += [[missed.restart]] * bool(missed.restart)
        head += [[(f"{more}: `dus monitor --no-follow`", "dim")]] * (
            len(events) > _MOST_MISSED_EVENTS
        )
        return [
            *self._scrollback.page(head, width),
            *self._told(events[-_MOST_MISSED_EVENTS:], width),
        ]

    def _follow(self, stream: sessions.Stream) -> None:
        view, looked, timeout = stream.view(), 0.0, 0.0
        while not self._closing.is_set():
            news, width, scrollback = stream.next(timeout), self._width(), self._scrollback
            if news.events or not news.entries or time.monotonic() - looked > _BOARD_SECONDS:
                view, looked = stream.view(), time.monotonic()
            lines = scrollback.add(news.entries, width)
            if not view.dus_is_busy:
                lines += scrollback.end_reply(width)
            lines += self._told(news.events, width)
            self._show(lines, self._view(view, width))
            has_news = news.entries or news.events
            timeout = _BOARD_SECONDS if has_news or view.state == "working" else _IDLE_SECONDS
            self._closing.wait(_FRAME_SECONDS if has_news else 0)

    def _told(self, events: list[Event], width: int) -> list[Line]:
        lines: list[Line] = []
        for event in events:
            lines += self._scrollback.milestones([event] * _is_told(event), width)
            if _is_end(event) and (report := self._client.report(event.run)).tracks:
                lines += self._scrollback.page(pages.report_page(report), width)
        return lines

    def _view(self, view: sessions.View, width: int) -> View:
        own = [t for report in view.boards for t in report.tracks if t.name == LEAD_TRACK]
        doing = own[-1].action if own else ""
        is_at_work = view.dus_is_busy and not any(c.track == LEAD_TRACK for c in view.cards)
        self._busy_since = (self._busy_since or time.time()) if is_at_work else 0
        extras: list[Line] = [[("  ! ", "yellow"), busy] for busy in self._who_is_busy(view)]
        return View(
            reports=[_of_the_team(report) for report in view.boards],
            cards=view.cards,
            writing=self._scrollback.unsettled(width),
            doing=f"Dus: {doing or 'thinking'}" * is_at_work,
            since=self._busy_since,
            extras=extras,
            title=view.session.title,
            branch=view.session.branch or "",
            cost=pages.dollars(view.cost_usd),
            mode=view.session.mode,
        )

    def _who_is_busy(self, view: sessions.View) -> list[str]:
        if view.state != "working":
            return []
        if time.monotonic() - self._machine[0] > _MACHINE_SECONDS:
            self._machine = (time.monotonic(), self._client.machine())
        return [self._machine[1]] * bool(self._machine[1])


def _of_the_team(report: Report) -> Report:
    """Dus's own turn has a row of its own, and most notes were told when they were made."""
    tracks = [t for t in report.tracks if t.name != LEAD_TRACK or t.status != "working"]
    return replace(report, tracks=tracks, notes=[report.slowed] * bool(report.slowed))


def _is_told(event: Event) -> bool:
    return event.topic not in _UNSPOKEN


def _is_end(event: Event) -> bool:
    return event.topic == "run.ended"
