"""The board and the events of a run, as lines for a terminal."""

import time
from collections import Counter

from duscode.cli.pages import shipping as ship_pages
from duscode.cli.pages.figures import ago, dollars
from duscode.cli.terminal import Line, Span, table
from duscode.protocol.bus.events import Event
from duscode.protocol.report import Report
from duscode.protocol.track_report import TrackReport
from duscode.protocol.wording import one_line

_STYLES = {
    "merged": "green",
    "needs_you": "red",
    "quiet": "yellow",
    "fixing": "yellow",
    "waiting": "dim",
    "dropped": "dim",
}

_EVENT_STYLES = {
    "track.merged": "green",
    "track.sent_back": "yellow",
    "card.opened": "red",
    "actor.failed": "red",
    "base.failed": "yellow",
    "ci.failed": "red",
    "ship.merged": "green",
    "ship.merged_unverified": "red",
}

STATES = {
    "running": "running",
    "needs_you": "needs you",
    "paused": "paused; `dus continue` carries on",
    "stopped": "stopped; `dus continue` carries on",
    "ended": "ended",
}


def event_line(event: Event) -> Line:
    clock = time.strftime("%H:%M:%S", time.localtime(event.time))
    return [(f"{clock} ", "dim"), (event.text, _EVENT_STYLES.get(event.topic, ""))]


def board(report: Report, tracks: list[TrackReport] | None = None) -> list[Line]:
    rows = track_rows(report.tracks if tracks is None else tracks)
    ci = ship_pages.ci_rows(report, opened=tracks is None)
    return [heading_of(report), *rows, *ci, [(totals(report), "dim")]]


def totals(report: Report) -> str:
    counts = Counter(track.status.replace("_", " ") for track in report.tracks)
    parts = [f"{count} {status}" for status, count in counts.items()]
    return ", ".join([*parts, dollars(report.cost_usd)])


def track_rows(tracks: list[TrackReport]) -> list[Line]:
    rows: list[Line] = [
        [
            track.name,
            status_of(track),
            dollars(track.cost_usd),
            (ago(track.last_activity), "dim"),
            one_line(doing(track), 110),
        ]
        for track in tracks
    ]
    return table(rows)


def busiest(tracks: list[TrackReport], room: int) -> list[TrackReport]:
    """With more tracks than rows, those at work come before those that wait or are over."""
    at_work = sorted(tracks, key=lambda track: track.status in ("waiting", "merged", "dropped"))
    chosen = {track.name for track in at_work[:room]}
    return [track for track in tracks if track.name in chosen]


def heading_of(report: Report) -> Line:
    return [(report.title, "bold"), f"  run {report.run}, {STATES[report.state]}"]


def status_of(track: TrackReport) -> Span:
    return (track.status.replace("_", " ").capitalize(), _STYLES.get(track.status, "cyan"))


def doing(track: TrackReport) -> str:
    if track.commit:
        proof = "verified" if track.verified else f"not verified: {track.reason}"
        return f"{track.commit[:8]}, {proof}"
    return track.reason or track.action
