"""The live board: a row for each track of the runs that are under way."""

from collections.abc import Sequence

from duscode.cli import pages
from duscode.cli.pages import shipping as ship_pages
from duscode.cli.repl.drawing import rows
from duscode.cli.terminal import Line
from duscode.protocol.report import Report
from duscode.protocol.track_report import TrackReport

OPENERS = {"f2": "log", "f3": "diff", "f4": "findings"}
HINT = " · F2 log · F3 diff · F4 findings"
TRACK_KEYS = "↑↓ track · l log · d diff · f findings · Esc back"
MARKS = {"merged": "✓", "needs_you": "!", "dropped": "×", "waiting": "○", "ready": "●"}
"""A track in any other status is at work, and has the spinner."""
_STYLES = {"merged": "green", "needs_you": "red", "dropped": "dim", "waiting": "dim"}
_STATES = {"paused": "paused", "stopped": "stopped", "ended": "ended"}
_SPINNER = "◐◓◑◒"

Place = tuple[str, str]
"""A run and one of its tracks."""


def spinner(now: float) -> str:
    return _SPINNER[int(now * 4) % len(_SPINNER)]


def places(reports: Sequence[Report]) -> list[Place]:
    return [(report.run or "", track.name) for report in reports for track in report.tracks]


def marked(reports: Sequence[Report], last: Place | None) -> Place | None:
    """The track that a key opens: the one last chosen, or else the first that is at work."""
    if last in places(reports):
        return last
    first = ((r.run or "", track.name) for r in reports for track in pages.busiest(r.tracks, 1))
    return next(first, None)


def board_rows(
    reports: Sequence[Report], chosen: Place | None, width: int, room: int, now: float
) -> list[Line]:
    """At most `room` rows. Headings go last, and tracks that are not at work first."""
    ci = [row for report in reports for row in _ci(report, width)]
    ci = ci[: max(room // 2, 1)]
    reports = [report for report in reports if report.tracks]
    chosen = marked(reports, chosen)
    share = max((room - len(ci)) // max(len(reports), 1), 1)
    found = [row for report in reports for row in _run(report, chosen, width, share, now)]
    return [*found, *ci][: max(room, 0)]


def findings(reports: Sequence[Report], place: Place) -> list[Line]:
    """A track's checks and review as they stand, and all that has sent it back."""
    track = next(t for r in reports for t in r.tracks if (r.run, t.name) == place)
    problems: list[Line] = [
        [(f"      round {problem.round}, {problem.found_by}: ", "dim"), problem.summary]
        for problem in track.scorecard.problems
    ]
    return [*pages.track_page(track), *(problems or [["      Nothing has sent it back."]])]


def _ci(report: Report, width: int) -> list[Line]:
    """A link that is cut leads nowhere, so the words before the pull request's give way."""
    lines = ship_pages.ci_rows(report)
    if report.pull_request:
        *words, link = lines[0]
        room = width - rows.cells([link])
        lines[0] = [*rows.fit(words, room), link] if room >= width // 3 else words
    return [rows.fit(line, width) for line in lines]


def _run(report: Report, chosen: Place | None, width: int, room: int, now: float) -> list[Line]:
    state = f"{_STATES[report.state]} · " if report.state in _STATES else ""
    totals = (f"  {state}{pages.totals(report)}", "dim")
    title = rows.fit([(report.title, "bold")], max(width - rows.cells([totals]), width // 3))
    notes = rows.wrap(([("  ! ", "yellow"), note] for note in report.notes), width)
    notes = notes[: max(room - 1 - min(len(report.tracks), 3), 0)]
    name = chosen[1] if chosen and chosen[0] == report.run else None
    tracks = _shown(report.tracks, name, room - 1 - len(notes))
    turning = spinner(now) if report.state == "running" else "◌"
    lines: list[Line] = [[*title, totals]]
    for track, row in zip(tracks, pages.track_rows(tracks) if tracks else (), strict=True):
        mark = (MARKS.get(track.status, turning), _STYLES.get(track.status, "cyan"))
        lines.append([("› " if track.name == name else "  ", "bold cyan"), mark, " ", *row])
    return [rows.fit(line, width) for line in (*lines, *notes)]


def _shown(tracks: list[TrackReport], chosen: str | None, room: int) -> list[TrackReport]:
    busiest = pages.busiest(tracks, max(room, 0))
    if chosen is None or any(track.name == chosen for track in busiest):
        return busiest
    place = next((number for number, track in enumerate(tracks) if track.name == chosen), 0)
    start = max(min(place - room // 2, len(tracks) - room), 0)
    return tracks[start : start + max(room, 0)]
