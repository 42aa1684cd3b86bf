"""`dus up`, `dus down` and `dus ps`."""

import contextlib
import signal
import time
from argparse import Namespace

from duscode.cli.terminal import say, show, show_json, table
from duscode.cli.workspace import Workspace
from duscode.protocol.bus import launching
from duscode.protocol.bus.history import JournalError
from duscode.protocol.bus.startup import STARTUP_KEY, Startup


def up(options: Namespace) -> int:
    from duscode.cli.client.local_ci import rouse
    from duscode.cli.client.steering import wake

    workspace = Workspace()
    # With an envFile, a restart needs no one to bring the keys.
    runs = workspace.unfinished() if workspace.settings.env_file else []
    pid = workspace.connect(with_local_ci=False).pid
    rouse(workspace)
    for run in runs:
        wake(workspace, run.id)
    say(f"The supervisor is up (pid {pid}).")
    return _stay(workspace) if options.foreground else 0


def down(_: Namespace) -> int:
    from duscode.protocol.bus.client import SupervisorGone

    workspace = Workspace()
    was_up = launching.is_running(workspace.places)
    try:
        _shut_down(workspace)
    except SupervisorGone:
        from duscode.supervisor.leftovers import end_leftovers

        end_leftovers(workspace.places)
    paused = False
    with contextlib.suppress(JournalError):  # Taking it down is the first step in mending that.
        paused = was_up and any(not run.stopped for run in workspace.unfinished())
    say("The supervisor is down." + (" `dus continue` carries on with the work." if paused else ""))
    return 0


def ps(options: Namespace) -> int:
    live = Workspace().live()
    processes = live.processes if live else []
    if options.json:
        show_json(processes)
    elif processes:
        heading = [(word, "dim") for word in ("NAME", "PID", "RESTARTS", "STATE", "DOING")]
        rows = [
            [
                p.name,
                str(p.pid or "-"),
                str(p.restarts),
                p.state,
                p.wait.why if p.wait else p.action,
            ]
            for p in processes
        ]
        show(table([heading, *rows]))
    else:
        show([["No supervisor is running for this project."]])
    return 0


def _shut_down(workspace: Workspace) -> None:
    from duscode.cli.client.local_ci import wind_down
    from duscode.protocol.shipping.local_ci import Halt

    wind_down(workspace, Halt("down"))
    workspace.client.shut_down()


def _stay(workspace: Workspace) -> int:
    """For systemd and the like: it ends when the supervisor does, and the other way round."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while workspace.live():
            time.sleep(0.25)
    except KeyboardInterrupt:
        _shut_down(workspace)
    startup = workspace.history.load(STARTUP_KEY, Startup)
    if startup and startup.ended == "down":
        return 0
    say(f"The supervisor stopped unexpectedly. See {launching.supervisor_log(workspace.places)}.")
    return 1
