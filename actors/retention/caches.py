"""What Duscode can make again, and what the ledger no longer needs."""

import contextlib
import datetime
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from duscode.actors.drivers.copies.pool import empty_pool, pooled
from duscode.actors.drivers.copies.private import remove_abandoned
from duscode.actors.drivers.copies.worktrees import Worktrees
from duscode.actors.drivers.environments.store import discard, unused
from duscode.actors.drivers.store.ledger import Ledger
from duscode.actors.retention.chore import Chore
from duscode.protocol.places import Places


def cache_chores(places: Places, worktrees: Worktrees, cut_off: float) -> Iterator[Chore]:
    def remove_idle_copies() -> None:
        empty_pool(places)
        worktrees.drop_spares()
        remove_abandoned(places)

    if pooled(places) or worktrees.spares():
        yield Chore("cache", "the spare and check copies that are not in use", remove_idle_copies)
    for folder in unused(places, cut_off):
        yield Chore("cache", f"the environment {folder}", partial(discard, folder))


def spending_chores(places: Places, unfinished: Collection[str], cut_off: float) -> Iterator[Chore]:
    """Only this project's: another may have a run that is unfinished."""
    if not Path(places.user_state, "ledger.sqlite").exists():
        return
    day = datetime.date.fromtimestamp(max(cut_off, 0)).isoformat()
    with contextlib.closing(Ledger(Path(places.user_state))) as ledger:
        for run in ledger.runs_charged_before(day):
            project, _, name = run.partition("/")
            if project == places.id and name not in unfinished:
                yield Chore("spending", f"the charges of {name}", partial(ledger.forget, run, day))
