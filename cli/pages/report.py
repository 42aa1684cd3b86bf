"""The report of a run, and a plan, as lines for a terminal."""

from collections.abc import Iterator

from duscode.cli.pages import queue as queue_pages
from duscode.cli.pages import shipping as ship_pages
from duscode.cli.pages.cards import card_page
from duscode.cli.pages.figures import dollars, duration
from duscode.cli.pages.progress import heading_of, status_of
from duscode.cli.terminal import Line, Span, table
from duscode.protocol.plan import Plan
from duscode.protocol.report import Report
from duscode.protocol.track_report import TrackReport
from duscode.protocol.wording import check_line, counted, listed, not_kept, one_line, plan_lines

_TIMELINE_CELLS = 40

SCORES = [
    (name, "dim") for name in ("  track", "first review", "rework", "cost", "time", "found by")
]


def report_page(report: Report) -> Iterator[Line]:
    yield heading_of(report)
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


def plan_page(plan: Plan) -> Iterator[Line]:
    yield [(f"Plan: {plan.title}" if plan.title else "Plan", "bold")]
    yield from ([line] for line in plan_lines(plan))
    yield ["Plan mode changed nothing. Use `--mode auto` or `--mode ask` to carry it out."]


def track_page(track: TrackReport) -> Iterator[Line]:
    verdict: Span = ("Verified", "green") if track.verified else ("Not verified", "yellow")
    head: Line = (
        [f"  {track.name}  ", f"{track.commit[:8]}  ", verdict]
        if track.commit
        else [f"  {track.name}  ", verdict if track.uncommitted else status_of(track)]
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
        track.not_kept and not_kept(track.not_kept),
        track.commit and f"try it: {track.try_it or f'dus diff {track.name}'}",
        track.folder and f"its work is kept on {track.branch}, in {track.folder}",
    ]
    yield from ([f"      {fact}"] for fact in facts if fact)


def _review(track: TrackReport) -> list[str]:
    if not track.review:
        return ["not reviewed"] if track.commit or track.uncommitted else []
    findings = [f"{f.severity}: {one_line(f.message)}" for f in track.review.findings]
    return [f"reviewed by {track.review.model}: {counted(len(findings), 'finding')}", *findings]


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
        bar = ("━" * (right - left), status_of(track)[1])
        name = f"  {track.name:<{name_width}}  "
        lines.append([name, (before, "dim"), bar, (after, "dim"), status_of(track)])
    return lines


def next_step(report: Report) -> str:
    if merge := report.delivery:
        commit = f" as {merge.commit[:8]}" if merge.commit else ""
        by = f", by pull request {merge.pull_request}" if merge.pull_request else ""
        return f"Merged into {merge.target}{commit}{by}."
    where = f"The result is in {report.folder}\n" if report.folder else ""
    return f"{where}`dus finish {report.run}` merges it into the default branch."
