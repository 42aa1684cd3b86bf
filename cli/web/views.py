"""What each address shows. These only read, and start no supervisor."""

from collections.abc import Callable
from typing import Any, NamedTuple

from duscode.cli.client.track_work import find_track, log_lines, patch_of
from duscode.cli.commands.tracks import DIFF_STYLES
from duscode.cli.workspace import Workspace
from duscode.protocol.inbox.notices import notices, open_suggestions
from duscode.protocol.queue.requests import queue_key
from duscode.protocol.queue.view import read_queue
from duscode.protocol.report import Report, open_cards, read_report
from duscode.protocol.runs import LATEST_RUN_KEY

LOG_BYTES = 100_000
DIFF_LINES = 3000
_LONGEST_DIFF_LINE = 2000
_EVENTS = 300
_RUNS = 50
_NOTICES = 20

Page = tuple[str, dict[str, Any]]
"""A template and its values."""


class Bar(NamedTuple):
    name: str
    status: str
    seconds: float
    left: float
    width: float
    """Both in percent of the run's time."""


def board(workspace: Workspace, run: str | None = None) -> Page:
    """With no run named, the latest, under every card that is open."""
    latest = workspace.history.load(LATEST_RUN_KEY, str)
    report = workspace.report(workspace.run(run).id if run else latest)
    shown = [entry.card for entry in open_cards(workspace.history, report.run if run else None)]
    others = [each for each in workspace.unfinished() if each.id != report.run]
    return "board.html", {"report": report, "cards": shown, "others": others}


def report(workspace: Workspace, run: str) -> Page:
    return "report.html", {"report": _report(workspace, run)}


def timeline(workspace: Workspace, run: str) -> Page:
    found, history = workspace.run(run), workspace.history
    events = history.events_of(found.id, history.last_seq_before(found.started), _EVENTS)
    report = workspace.report(found.id)
    return "timeline.html", {"report": report, "bars": _bars(report), "events": events}


def log(workspace: Workspace, run: str, track: str) -> Page:
    found, facts = find_track(workspace, run, track)
    text = "".join(log_lines(workspace, found, track, facts, LOG_BYTES))
    return "log.html", {"report": workspace.report(found.id), "name": track, "log": text}


def diff(workspace: Workspace, run: str, track: str) -> Page:
    found, facts = find_track(workspace, run, track)
    patch = patch_of(workspace, found, facts, binary=False).rstrip(b"\n")
    lines = patch.split(b"\n", DIFF_LINES) if patch else []
    texts = [line[:_LONGEST_DIFF_LINE].decode(errors="replace") for line in lines[:DIFF_LINES]]
    return "diff.html", {
        "report": workspace.report(found.id),
        "name": track,
        "lines": [(text.removesuffix("\r"), DIFF_STYLES.get(text[:1], "")) for text in texts],
        "is_cut": len(lines) > DIFF_LINES or any(len(line) > _LONGEST_DIFF_LINE for line in lines),
    }


def runs(workspace: Workspace) -> Page:
    live, latest = workspace.live(), workspace.runs()[:_RUNS]
    rows = [(run.started, read_report(workspace.history, run.id, live)) for run in latest]
    return "runs.html", {"runs": rows}


def queue(workspace: Workspace) -> Page:
    """That of `dus queue`, and those of sessions that have something left."""
    history, live = workspace.history, workspace.live()
    names = {key.removeprefix(queue_key()) for key in history.raw_under(queue_key())}
    views = {name: read_queue(history, name, live.lent if live else ()) for name in names | {""}}
    shown = {
        name: view
        for name, view in sorted(views.items())
        if any(not (name and request.is_over) for request in view.requests)
    }
    return "queue.html", {"queues": shown, "waits": views[""].waits}


def cards(workspace: Workspace) -> Page:
    history = workspace.history
    return "cards.html", {
        "cards": [entry.card for entry in open_cards(history)],
        "suggestions": [offer.suggestion for offer in open_suggestions(history)],
        "notices": notices(history)[: -_NOTICES - 1 : -1],
    }


def card(workspace: Workspace, card: str) -> Page:
    shown = [entry.card for entry in open_cards(workspace.history) if entry.card.id == card]
    return "card.html", {"cards": shown, "name": card}


def _report(workspace: Workspace, run: str) -> Report:
    return workspace.report(workspace.run(run).id)


def _bars(report: Report) -> list[Bar]:
    spans = [(t, t.started, t.scorecard.seconds) for t in report.tracks if t.started]
    first = min((start for _, start, _ in spans), default=0)
    whole = max([0.1, *(start + seconds - first for _, start, seconds in spans)]) / 99
    return [
        Bar(track.name, track.status, seconds, (start - first) / whole, max(seconds / whole, 1))
        for track, start, seconds in spans
    ]


VIEWS: dict[str, Callable[..., Page]] = {
    "/": board,
    "/cards": cards,
    "/cards/{card}": card,
    "/queue": queue,
    "/runs": runs,
    "/runs/{run}": board,
    "/runs/{run}/report": report,
    "/runs/{run}/timeline": timeline,
    "/runs/{run}/tracks/{track}": log,
    "/runs/{run}/tracks/{track}/diff": diff,
}
