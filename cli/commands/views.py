"""`dus status` and `dus report`."""

import os
from argparse import Namespace

from duscode.cli import pages
from duscode.cli.pages import queue as queue_pages
from duscode.cli.terminal import Line, show, show_json
from duscode.cli.workspace import NO_RUN_YET, Workspace
from duscode.protocol.queue.view import read_queue
from duscode.protocol.runs import LATEST_RUN_KEY
from duscode.protocol.settings import Settings
from duscode.protocol.wording import counted
from duscode.supervisor.load import usable_cores


def status(options: Namespace) -> int:
    workspace = Workspace()
    latest = workspace.history.load(LATEST_RUN_KEY, str)
    found = workspace.report(workspace.run(options.run).id if options.run else latest)
    if found.run and found.state == "running":
        found.notes += who_is_busy(workspace, workspace.terms(found.run).settings)
    if options.json:
        show_json(found)
        return 0
    lines: list[Line] = [[NO_RUN_YET]]
    if found.run:
        lines = [*pages.board(found), *([(note, "yellow")] for note in found.notes)]
    lines += queue_pages.beside_the_board(read_queue(workspace.history), found.run)
    if found.cards:
        lines.append([(f"{counted(len(found.cards), 'card')} open: `dus cards`", "red")])
    others = [run.id for run in workspace.unfinished() if run.id != found.run]
    show([*lines, *([f"Also unfinished: `dus status {other}`"] for other in others)])
    return 0


def report(options: Namespace) -> int:
    workspace = Workspace()
    found = workspace.report(workspace.run(options.run).id)
    if options.json:
        show_json(found)
    else:
        show(pages.report_page(found))
    return 0


def who_is_busy(workspace: Workspace, settings: Settings) -> list[str]:
    if os.getloadavg()[0] / usable_cores() <= settings.load.max_per_core:
        return []
    from duscode.supervisor.usage import heaviest

    live = workspace.live()
    ours = [process.pid for process in live.processes if process.pid] if live else []
    users = [
        f"{_end_of(use.folder)}: {use.program}, "
        f"{use.processes} process{'es' if use.processes > 1 else ''}, "
        f"{use.cores:.1f} cores{' (started by Dus)' if use.ours else ''}"
        for use in heaviest(ours)
    ]
    return [f"The machine is very busy. {'; '.join(users)}."] if users else []


def _end_of(folder: str, most: int = 36) -> str:
    return folder if len(folder) <= most else f"…{folder[1 - most :]}"
