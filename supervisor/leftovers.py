"""Ends what a dead or frozen supervisor left, by the pids and start times that it recorded."""

import time

from duscode.protocol.errors import DuscodeError
from duscode.protocol.history import History
from duscode.protocol.launching import is_running
from duscode.protocol.places import Places
from duscode.protocol.startup import STARTUP_KEY, Startup
from duscode.supervisor.incarnation import end_leftover
from duscode.supervisor.restarts import Record


def end_leftovers(places: Places) -> None:
    history = History(places.journal)
    startup = history.load(STARTUP_KEY, Startup)
    if not startup or startup.ended != "no":
        return
    children = [(record.pid, record.born) for record in history.scan("child/", Record)]
    for pid, born in [(startup.pid, startup.born), *children]:
        if pid:
            end_leftover(pid, born)
    deadline = time.monotonic() + 5
    while is_running(places):
        if time.monotonic() > deadline:
            raise DuscodeError("The supervisor does not end. Look for it with `ps`.")
        time.sleep(0.01)
