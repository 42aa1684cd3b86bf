"""Chooses what is told of a session, and what the bottom of the screen shows of it."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from duscode.cli import pages
from duscode.cli.commands.notices import notice_lines
from duscode.cli.pages.shipping import job_links
from duscode.cli.repl.drawing.rows import hang, plain, wrap
from duscode.cli.repl.drawing.scrollback import Scrollback, in_slashes
from duscode.cli.repl.view import SUGGESTION, View
from duscode.cli.session import facts as sessions
from duscode.cli.session.client import SessionClient
from duscode.cli.session.stream import News
from duscode.cli.terminal import Line
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.bus.events import Event
from duscode.protocol.inbox import notices
from duscode.protocol.inbox.cards import Card
from duscode.protocol.report import Report
from duscode.protocol.runs import LEAD_TRACK
from duscode.protocol.sessions import Page, Session
from duscode.protocol.track_report import TrackReport
from duscode.protocol.wording import counted

_MOST_MISSED = 30
_MACHINE_SECONDS = 15
_SHOWN_OTHERWISE = (
    *("card.", "notice.", "suggestion.", "session.steered", "session.follows", "queue.added"),
    *("run.started", "run.ended", "run.planned", "track.ready", "track.reviewed", "track.fixing"),
)
_ABOUT_COST = "track.cost"
"""Each request says it anew."""
_ROUTINE_FOR_DUS = ("track.started", "track.worked")
_DOING = {"checking": "Checking Dus's edits", "reviewing": "Reviewing Dus's edits"}

_HEARD_SECONDS = 30
"""A message's own suggestions may be this much older than the message."""


class Narrator:
    def __init__(self, client: SessionClient, width: Callable[[], int]) -> None:
        self._client = client
        self._width = width
        self._scrollback = Scrollback()
        self._busy_since = 0.0
        self._told_once: set[str] = set()
        self._machine = (0.0, "")
        self._offers: list[notices.Offered] | None = None

    def past(self, page: Page) -> list[Line]:
        more: list[Line] = [[], [("/earlier shows what came before this.", "dim")]]
        lines = [*(more if page.start else []), *self._scrollback.add(page.entries, self._width())]
        if lines and not _is_speaking(self._client.view()):
            lines += self._scrollback.end_reply(self._width())
        return lines

    def missed(self, missed: sessions.Meanwhile) -> list[Line]:
        events = [event for event in missed.events if _is_told(event) or _is_end(event)]
        told = self._events(events[-_MOST_MISSED:])
        if not (told or missed.restart):
            return []
        when = f"  since {pages.ago(missed.since)}" if missed.since else ""
        head: list[Line] = [[], [("Meanwhile", "bold"), (when, "dim")]]
        if missed.restart:
            head.append([missed.restart])
        if (more := len(events) - _MOST_MISSED) > 0:
            head.append([(f"`dus monitor --no-follow` has {counted(more, 'more event')}.", "dim")])
        return [*wrap(head, self._width()), *told[bool(told and not told[0]) :]]

    def news(self, news: News, before: sessions.View, now: sessions.View) -> list[Line]:
        """`before` was read before the news. Had Dus stopped by then, its reply is whole."""
        lines = self._scrollback.add(news.entries, self._width())
        asks_or_ends = any(_is_end(event) or _asks_for_dus(event) for event in news.events)
        if asks_or_ends or not (_is_speaking(before) or _is_speaking(now)):
            lines += self._scrollback.end_reply(self._width())
        lines += self._events(news.events) + self._new_jobs(now)
        about_inbox = (e for e in news.events if e.topic.startswith(("notice.", "suggestion.")))
        return lines + self._inbox() if self._offers is None or any(about_inbox) else lines

    def view(self, facts: sessions.View) -> View:
        own, is_speaking = _own_track(facts), _is_speaking(facts)
        doing = _DOING.get(own.status, f"Dus: {own.action or 'thinking'}") if own else ""
        self._busy_since = (self._busy_since or time.time()) if is_speaking else 0
        is_finishing = facts.state == "working" and not facts.boards and facts.session.finishing
        extras: list[Line] = [[("… Checking the merge", "dim")]] if is_finishing else []
        return View(
            reports=[_of_the_team(report) for report in facts.boards],
            cards=[*facts.cards, *_fresh(self._offers or [], facts.session)],
            writing=self._scrollback.unsettled(self._width()),
            doing=doing * is_speaking,
            since=self._busy_since,
            extras=[*extras, *self._warnings(facts)],
            title=facts.session.title,
            branch=facts.branch,
            cost=pages.dollars(facts.cost_usd),
            mode=facts.session.mode if facts.session.runs else None,
        )

    def _events(self, events: list[Event]) -> list[Line]:
        lines: list[Line] = []
        width = self._width()
        for event in events:
            if event.topic == _ABOUT_COST and event.text in self._told_once:
                continue
            if event.topic == _ABOUT_COST:
                self._told_once.add(event.text)
            if _is_told(event):
                lines += self._scrollback.milestone(event, width)
            elif _is_end(event) and _has_news(report := self._client.report(event.run)):
                lines += self._scrollback.page(pages.report_page(report), width)
        return lines

    def _new_jobs(self, facts: sessions.View) -> list[Line]:
        links = {url: line for report in facts.boards for url, line in job_links(report).items()}
        new = [line for url, line in links.items() if url not in self._told_once]
        self._told_once.update(links)
        return self._scrollback.page(new, self._width())

    def _inbox(self) -> list[Line]:
        """The notices that no client has shown."""
        workspace = self._client.workspace
        self._offers = notices.open_suggestions(workspace.history)
        if new := [posted for posted in notices.notices(workspace.history) if not posted.seen]:
            workspace.deliver(INBOX, notices.Seen(tuple(posted.id for posted in new)))
        lines = (line for posted in new for line in notice_lines(posted))
        return self._scrollback.page(lines, self._width())

    def _warnings(self, facts: sessions.View) -> list[Line]:
        if facts.state == "working" and time.monotonic() - self._machine[0] > _MACHINE_SECONDS:
            self._machine = (time.monotonic(), self._client.machine())
        text = {
            "working": self._machine[1],
            "paused": "The work is paused. /continue carries on.",
            "stopped": "The work is stopped. /continue carries on.",
        }.get(facts.state)
        return hang([("  ! ", "yellow")], [[text]], self._width()) if text else []


def _own_track(facts: sessions.View) -> TrackReport | None:
    own = (t for report in facts.boards[::-1] for t in report.tracks if t.name == LEAD_TRACK)
    return next(own, None)


def _is_speaking(facts: sessions.View) -> bool:
    own = _own_track(facts)
    waits = own and (own.wait or own.status == "needs_you")
    return facts.dus_is_busy and facts.state != "paused" and not waits


def _of_the_team(report: Report) -> Report:
    """Dus's own turn is in the conversation, and most notes were told when they were made."""
    tracks = [track for track in report.tracks if track.name != LEAD_TRACK or track.wait]
    parked = (
        "/queue offers Resume now and Stop waiting." if any(track.wait for track in tracks) else ""
    )
    paused = report.queue.paused if report.queue and report.state != "stopped" else None
    notes = [plain(in_slashes([note])) for note in (report.slowed, paused, parked) if note]
    return replace(report, tracks=tracks, notes=notes)


def _has_news(report: Report) -> bool:
    return bool(report.shipping or _of_the_team(report).tracks)


def _fresh(offers: list[notices.Offered], session: Session) -> list[Card]:
    """A suggestion is on the screen until the owner's next message, and then in `/notices`."""
    fresh = (offer.suggestion for offer in offers if offer.time > session.active - _HEARD_SECONDS)
    return [
        Card(each.id, SUGGESTION, each.text, each.choices[0].id, each.choices, each.detail)
        for each in fresh
        if each.run is None or each.run in session.runs
    ]


def _is_told(event: Event) -> bool:
    is_routine = event.track == LEAD_TRACK and event.topic in _ROUTINE_FOR_DUS
    return not (is_routine or event.topic.startswith(_SHOWN_OTHERWISE))


def _asks_for_dus(event: Event) -> bool:
    return event.topic == "card.opened" and event.track == LEAD_TRACK


def _is_end(event: Event) -> bool:
    return event.topic == "run.ended"
