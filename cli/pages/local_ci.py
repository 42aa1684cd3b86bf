"""Local CI's standing and its history, for people and as JSON."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from duscode.actors.local_ci import agenda
from duscode.cli.terminal import Line, Span, table
from duscode.protocol.bus.history import History
from duscode.protocol.checks import CheckOutcome
from duscode.protocol.inbox.cards import Card
from duscode.protocol.report import open_cards
from duscode.protocol.settings import LocalCi
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.shipping.hosting import StatusState
from duscode.protocol.shipping.verification import Status, worst_of
from duscode.protocol.wording import check_line, counted, listed

Result = StatusState | Literal["running", "waiting", "needs_you", "not_allowed", "not_finished"]
_COLOURS = {"passed": "green", "failed": "red", "error": "red", "needs_you": "yellow"}


class Row(Struct):
    commit: str
    pull_request: int | None
    label: str
    title: str
    result: Result
    run: int | None = None
    summary: str = ""


class Standing(Struct):
    enabled: bool
    pull_requests: bool
    counts_for_merging: bool
    keep: bool
    running: bool
    looked_at: float | None
    held_up: str | None
    checks: dict[str, str]
    results: list[Row]
    cards: list[Card]


class Logged(Struct, kw_only=True):
    run: int
    result: Result
    commit: str
    branch: str
    pull_request: int | None
    title: str
    base: str | None
    started: float
    ended: float | None
    platform: str
    runtimes: dict[str, str]
    setup: str | None
    checks: tuple[CheckOutcome, ...]
    merge_result_checks: tuple[CheckOutcome, ...]
    statuses: tuple[Status, ...]
    summary: str
    logs: list[str]


def standing(history: History, settings: LocalCi, *, running: bool) -> Standing:
    with history.snapshot():
        state = history.load(ci.LOCAL_CI_KEY, ci.LocalCiState) or ci.LocalCiState()
        survey = state.survey
        targets = [ci.Target(survey.tip), *survey.pulls] if survey else []
        rows = [_row(history, state, target) for target in targets]
        cards = [e.card for e in open_cards(history) if e.card.id in state.open_cards]
    chosen = (settings.enabled, settings.pull_requests, settings.counts_for_merging, settings.keep)
    checks = survey.suite.checks if survey else {}
    return Standing(*chosen, running, state.looked_at, state.setback or None, checks, rows, cards)


def standing_page(now: Standing) -> Iterator[Line]:
    what = "the default branch" + (" and pull requests" if now.pull_requests else "")
    counts = "counts for merging" if now.counts_for_merging else "only reports"
    until = "" if now.keep else " It turns itself off when hosted CI passes again."
    if now.enabled:
        yield [("Local CI is on", "bold"), f" for {what}, and {counts}.{until}"]
    else:
        yield [("Local CI is off", "bold"), ". `dus local-ci on` turns it on."]
    if now.enabled and not now.running:
        yield [("It is not running. `dus up` starts it.", "yellow")]
    if now.looked_at:
        yield [(f"Checks: {listed([*now.checks], 10)}. Looked at {_when(now.looked_at)}.", "dim")]
    yield from table([[r.label, _coloured(r.result), (r.title, "dim")] for r in now.results])
    for row in now.results:
        if row.result in ("failed", "error"):
            yield [f"{row.label}: {row.summary} (`dus local-ci log {row.run}`)"]
    if now.held_up:
        how = "" if now.held_up.startswith(ci.SKIPPED) else "cut short: "
        yield [(f"The last pass was {how}", "yellow"), now.held_up]
    if now.cards:
        yield [(f"{counted(len(now.cards), 'card')} to answer: see `dus cards`.", "yellow")]


def logged(entry: ci.Entry) -> Logged:
    head, merge = (result.outcomes if result else () for result in (entry.of_head, entry.of_merge))
    return Logged(
        run=entry.number,
        result=_result(entry),
        commit=entry.target.commit,
        branch=entry.branch,
        pull_request=entry.target.number,
        title=entry.target.title,
        base=entry.base,
        started=entry.started,
        ended=entry.ended,
        platform=entry.platform,
        runtimes=entry.runtimes,
        setup=entry.suite.setup,
        checks=head,
        merge_result_checks=merge,
        statuses=entry.statuses,
        summary=entry.summary,
        logs=[str(log) for outcomes in (head, merge) for log in logs_of(outcomes)],
    )


def history_page(entries: Sequence[ci.Entry]) -> Iterator[Line]:
    for entry in entries:
        yield _heading(entry)
        for part, outcomes in parts(entry):
            yield from ([(f"    {part}, {check_line(each)}", "dim")] for each in outcomes)
        if _result(entry) != "passed" and entry.summary:
            yield [f"    {entry.summary}"]
    kept = f"The last {ci.MOST_ENTRIES} runs are kept. `dus local-ci log RUN` shows one's output."
    yield [(kept, "dim")] if entries else ["Local CI has checked nothing here yet."]


def entry_page(entry: ci.Entry) -> Iterator[Line]:
    runtimes = ", ".join(f"{name} {version}" for name, version in entry.runtimes.items())
    facts = {
        "Commit": entry.target.commit,
        "Merged onto": entry.base and f"{entry.branch} at {entry.base}",
        "Platform": entry.platform,
        "Runtime": runtimes,
        "Set-up": entry.suite.setup,
        **{status.name: status.description for status in entry.statuses},
        "Remark": entry.remark,
    }
    yield _heading(entry)
    yield from table([[(name, "dim"), value] for name, value in facts.items() if value])
    for part, outcomes in parts(entry):
        for outcome in outcomes:
            yield [f"{part}, {check_line(outcome)}"]
            yield from ([f"  fails: {test}"] for test in outcome.failed_tests)
            yield from ([f"  flaky: {test}"] for test in outcome.flaky)
            if outcome.sandbox_hint:
                yield [f"  {outcome.sandbox_hint}"]


def parts(entry: ci.Entry) -> list[tuple[str, tuple[CheckOutcome, ...]]]:
    named = (("head" if entry.base else "commit", entry.of_head), ("merge result", entry.of_merge))
    return [(name, result.outcomes) for name, result in named if result]


def logs_of(outcomes: Sequence[CheckOutcome]) -> list[Path]:
    """In the order that they were written, with the set-up's and any second try's."""
    found = Path(outcomes[0].log).parent.glob("[0-9]*-*.log") if outcomes else ()
    return sorted(found, key=lambda log: int(log.name.partition("-")[0]))


def _row(history: History, state: ci.LocalCiState, target: ci.Target) -> Row:
    assert state.survey
    row = Row(
        target.commit, target.number, target.label(state.survey.branch), target.title, "waiting"
    )
    if state.checking and state.checking.entry.target.key == target.key:
        row.result, row.run = "running", state.checking.entry.number
    elif settled := agenda.standing(state, target):
        entry = history.load(ci.entry_key(settled.entry), ci.Entry)
        row.result, row.run = settled.state, settled.entry
        row.summary = entry.summary if entry else ""
    elif (consent := state.consents.get(target.key)) and consent.card and not consent.given:
        row.result = "needs_you" if consent.given is None else "not_allowed"
    return row


def _heading(entry: ci.Entry) -> Line:
    onto = f" onto {entry.base[:8]}" if entry.base else ""
    start = f"{entry.number}  {_when(entry.started)}  {entry.label}{onto}  "
    return [start, _coloured(_result(entry)), (f"  {entry.target.title}", "dim")]


def _result(entry: ci.Entry) -> Result:
    if entry.statuses:
        return worst_of(entry.statuses)
    return "not_finished" if entry.ended else "running"


def _coloured(result: Result) -> Span:
    return (result.replace("_", " "), _COLOURS.get(result, "dim"))


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
