"""`dus clean`."""

import itertools
import time
from argparse import Namespace

from duscode.actors.drivers.copies.worktrees import Worktrees
from duscode.actors.drivers.store.locks import locked
from duscode.actors.retention.caches import cache_chores, spending_chores
from duscode.actors.retention.chore import Outcome
from duscode.actors.retention.local_ci import local_ci_chores
from duscode.actors.retention.runs import EndedRuns
from duscode.actors.retention.sessions import session_chores
from duscode.cli.terminal import show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.launching import trim_log

_VERBS = {
    "removed": ("Removed", "green"),
    "would_remove": ("Would remove", "green"),
    "kept": ("Kept", "dim"),
    "failed": ("Could not remove", "red"),
}


def clean(options: Namespace) -> int:
    workspace, cut_off = Workspace(), time.time() - options.older_than
    places = workspace.places
    worktrees = Worktrees(places, workspace.settings.worktrees.root)
    with locked(places.state / "locks" / "clean"):
        runs = EndedRuns(places, workspace.history, worktrees, workspace.send, cut_off)
        chores = itertools.chain(
            session_chores(
                places, workspace.history, worktrees, workspace.send, cut_off, runs.unfinished
            ),
            runs.chores(),
            local_ci_chores(places, workspace.history, workspace.send, cut_off),
            cache_chores(places, worktrees, cut_off),
            spending_chores(places, runs.unfinished, cut_off),
        )
        outcomes: list[Outcome] = []
        for chore in chores:
            outcomes.append(done := chore.do(dry_run=options.dry_run))
            if not options.json:  # At once, since large copies take a while.
                reason = f": {done.reason}" if done.reason else ""
                show([[_VERBS[done.action], f" {done.what}", reason]])
        if not options.dry_run:
            trim_log(places)
    if options.json:
        show_json(outcomes)
    elif not outcomes:
        show([["There is nothing to remove."]])
    return int(any(each.action == "failed" for each in outcomes))
