"""Keeps the newest runs, with the results and the logs that they name."""

from pathlib import Path

from duscode.protocol.bus.addresses import LOCAL_CI_SCOPE
from duscode.protocol.checks import CheckResult, result_key
from duscode.protocol.shipping.local_ci import ENTRIES, MOST_ENTRIES, Entry, entry_key
from duscode.protocol.turn import Turn

_RESULTS = f"result/{LOCAL_CI_SCOPE}/"


def record(turn: Turn, entry: Entry) -> None:
    entry.ended = turn.now
    turn.save(entry_key(entry.number), entry)


def trim(turn: Turn, tip: str) -> tuple[str, ...]:
    """Returns the folders of logs that stay. Only between runs, when the checker reads none.

    The tip's run stays at any age, since failures are compared with it.
    """
    entries = sorted(turn.scan(ENTRIES, Entry), key=lambda entry: -entry.number)
    of_tip = next((entry for entry in entries if entry.target.key == tip and entry.of_head), None)
    kept: set[str] = set()
    for place, entry in enumerate(entries):
        if place < MOST_ENTRIES or entry is of_tip:
            kept.update(*map(_folders, entry.results))
        else:
            turn.save(entry_key(entry.number), None)
    for result in turn.scan(_RESULTS, CheckResult):
        if not _folders(result) & kept:
            turn.save(result_key(LOCAL_CI_SCOPE, result.suite, result.tree), None)
    return tuple(sorted(kept))


def _folders(result: CheckResult) -> set[str]:
    return {Path(outcome.log).parent.name for outcome in result.outcomes}
