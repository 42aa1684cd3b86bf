"""The board, the report, a card and a plan, as lines for a terminal."""

import time
from collections import Counter
from collections.abc import Iterator

from duscode.cli import queue_pages, ship_pages
from duscode.cli.terminal import Line, Span, safe_output, table
from duscode.protocol.bus.events import Event
from duscode.protocol.inbox.cards import Card
from duscode.protocol.plan import Plan
from duscode.protocol.report import Report, TrackReport
from duscode.protocol.wording import check_line, counted, listed, one_line, plan_lines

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
_DETAIL_LINES = 24
_TIMELINE_CELLS = 40


def event_line(event: Event) -> Line:
    clock = time.strftime("%H:%M:%S", time.localtime(event.time))
    return [(f"{clock} ", "dim"), (event.text, _EVENT_STYLES.get(event.topic, ""))]


def board(report: Report, tracks: list[TrackReport] | None = None) -> list[Line]:
    rows = track_rows(report.tracks if tracks is None else tracks)
    ci = ship_pages.ci_rows(report, opened=tracks is None)
    return [_heading(report), *rows, *ci, [(totals(report), "dim")]]


def totals(report: Report) -> str:
    counts = Counter(track.status.replace("_", " ") for track in report.tracks)
    parts = [f"{count} {status}" for status, count in counts.items()]
    return ", ".join([*parts, dollars(report.cost_usd)])


def track_rows(tracks: list[TrackReport]) -> list[Line]:
    rows: list[Line] = [
        [
            track.name,
            _status(track),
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


def report_page(report: Report) -> Iterator[Line]:
    yield _heading(report)
    if report.branch and report.base and report.head:
        commits = f"{report.base[:8]}..{report.head[:8]}"
        yield [f"Branch {report.branch}, {commits}. Cost {dollars(report.cost_usd)}."]
    yield from ([(note, "yellow")] for note in report.notes)
    if report.known_failures:
        yield [(f"Already failing on the base: {listed(report.known_failures, 20)}", "yellow")]
    if report.reply:
        yield from (
            [],
            ["Dus says:" if report.tracks else "Dus changed nothing, and says:"],
            [report.reply],
        )
    yield from queue_pages.replies(report.queue)
    if report.plan and not report.session:
        yield from ([], *plan_page(report.plan))
    for heading, tracks in sections(report):
        yield from ([], [(heading, "bold")])
        yield from (line for track in tracks for line in track_page(track))
    if report.docs:
        yield []
        yield [("Docs updated: ", "bold"), listed(report.docs, 20)]
    if report.tracks:
        yield from ([], [("Scorecards", "bold")], *table([SCORES, *map(scores, report.tracks)]))
    if len(report.tracks) > 1:
        yield from _timeline(report.tracks)
    if report.shipping:
        yield from ([], *ship_pages.page(report))
    for card in report.cards:
        yield []
        yield from card_page(card, brief=True)
    if not report.shipping and any(track.status == "merged" for track in report.tracks):
        yield from ([], [next_step(report)])


def sections(report: Report) -> list[tuple[str, list[TrackReport]]]:
    merged = [track for track in report.tracks if track.status == "merged"]
    kept = [track for track in report.tracks if track.uncommitted]
    left = [track for track in report.tracks if track.status != "merged" and not track.uncommitted]
    parts = {"What works now": merged, "Edited, and not committed": kept, "What is left": left}
    return [(heading, tracks) for heading, tracks in parts.items() if tracks]


def card_page(card: Card, *, brief: bool = False, keys: bool = False) -> Iterator[Line]:
    """An approval always shows all of what it approves, unless it is only being listed."""
    yield [(f"Card {card.id}", "bold"), (f"  {card.kind}  {card.run or ''}", "dim")]
    yield [card.question]
    detail = card.detail if card.kind == "approval" else safe_output(card.detail)
    lines = detail.rstrip().split("\n") if detail else []
    if brief and len(lines) > _DETAIL_LINES:
        left_out = f"[{len(lines) - _DETAIL_LINES} more lines: `dus cards` shows all]"
        lines = [left_out, *lines[-_DETAIL_LINES:]]
    yield from ((("  │ ", "dim"), line) for line in lines)
    for number, choice in enumerate(card.choices, 1):
        how = f"[{number}]" if keys else f"dus answer {card.id} {choice.id}"
        mark = " (recommended)" if choice.id == card.recommended else ""
        yield [f"  {how}".ljust(6 if keys else 33), choice.label, (mark, "green")]


def plan_page(plan: Plan) -> Iterator[Line]:
    yield [(f"Plan: {plan.title}" if plan.title else "Plan", "bold")]
    yield from ([line] for line in plan_lines(plan))
    yield ["Plan mode changed nothing. Use `--mode auto` or `--mode ask` to carry it out."]


def track_page(track: TrackReport) -> Iterator[Line]:
    verdict: Span = ("Verified", "green") if track.verified else ("Not verified", "yellow")
    head: Line = (
        [f"  {track.name}  ", f"{track.commit[:8]}  ", verdict]
        if track.commit
        else [f"  {track.name}  ", verdict if track.uncommitted else _status(track)]
    )
    yield [*head, f": {track.reason}" if track.reason else ""]
    facts = [
        one_line(track.title),
        *map(check_line, track.checks),
        *_review(track),
        track.known_failures and f"known failures, not its own: {listed(track.known_failures, 10)}",
        track.flaky and f"flaky, passed on a second run: {listed(track.flaky, 10)}",
        *(f"allowed by you: {found.path}: {found.message}" for found in track.allowed),
        track.joined and f"kept both sides' additions in {', '.join(track.joined)}",
        *track.numbered,
        track.ignored
        and f"ignored by git, so kept only in {track.ignored_folder}: {listed(track.ignored)}",
        track.commit and f"try it: {track.try_it or f'dus diff {track.name}'}",
        track.folder and f"its work is kept on {track.branch}, in {track.folder}",
    ]
    yield from ([f"      {fact}"] for fact in facts if fact)


def _review(track: TrackReport) -> list[str]:
    if not track.review:
        return ["not reviewed"] * bool(track.commit or track.uncommitted)
    findings = [f"{f.severity}: {one_line(f.message)}" for f in track.review.findings]
    return [f"reviewed by {track.review.model}: {counted(len(findings), 'finding')}", *findings]


SCORES = [
    (name, "dim") for name in ("  track", "first review", "rework", "cost", "time", "found by")
]


def scores(track: TrackReport) -> list[str]:
    card = track.scorecard
    first = {True: "passed", False: "failed", None: "none"}[card.passed_first_review]
    found_by = ", ".join(problem.found_by for problem in card.problems) or "-"
    rounds, cost = str(card.rework_rounds), dollars(card.cost_usd)
    return [f"  {track.name}", first, rounds, cost, duration(card.seconds), found_by]


def _timeline(tracks: list[TrackReport]) -> list[Line]:
    """A bar for each track, from its start until it landed or stopped."""
    spans = [(t, t.started, t.started + t.scorecard.seconds) for t in tracks if t.started]
    if not spans:
        return []
    first = min(start for _, start, _ in spans)
    whole = max(max(end for _, _, end in spans) - first, 0.1)
    name_width = max(len(track.name) for track, _, _ in spans)
    lines: list[Line] = [[], [("Timeline", "bold"), (f"  {duration(whole)} in all", "dim")]]
    for track, start, end in spans:
        left = min(int((start - first) / whole * _TIMELINE_CELLS), _TIMELINE_CELLS - 1)
        right = max(round((end - first) / whole * _TIMELINE_CELLS), left + 1)
        before, after = "·" * left, "·" * (_TIMELINE_CELLS - right) + "  "
        bar = ("━" * (right - left), _status(track)[1])
        name = f"  {track.name:<{name_width}}  "
        lines.append([name, (before, "dim"), bar, (after, "dim"), _status(track)])
    return lines


def next_step(report: Report) -> str:
    finish = report.finish
    if finish and finish.commit:
        return f"Merged into {finish.target} as {finish.commit[:8]}."
    where = f"The result is in {report.folder}\n" if report.folder else ""
    return f"{where}`dus finish {report.run}` merges it into the default branch."


def _heading(report: Report) -> Line:
    return [(report.title, "bold"), f"  run {report.run}, {STATES[report.state]}"]


def _status(track: TrackReport) -> Span:
    return (track.status.replace("_", " ").capitalize(), _STYLES.get(track.status, "cyan"))


def doing(track: TrackReport) -> str:
    if track.commit:
        proof = "verified" if track.verified else f"not verified: {track.reason}"
        return f"{track.commit[:8]}, {proof}"
    return track.reason or track.action


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:.2f}"


def ago(moment: float | None) -> str:
    return f"{duration(max(time.time() - moment, 0))} ago" if moment else ""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
