"""Ends what a dead or frozen supervisor left, by the pids and start times that it recorded."""

import contextlib
import os
import time

from duscode.protocol.bus.history import History, JournalError
from duscode.protocol.bus.launching import remove_runtime, take_lock
from duscode.protocol.bus.startup import STARTUP_KEY, Startup
from duscode.protocol.errors import DuscodeError
from duscode.protocol.places import Places
from duscode.supervisor.incarnation import end_leftover
from duscode.supervisor.restarts import Record


def end_leftovers(places: Places) -> None:
    """With a journal that cannot be read, the lifelines alone end the actors."""
    with contextlib.suppress(JournalError), contextlib.closing(History(places.journal)) as history:
        startup = history.load(STARTUP_KEY, Startup)
        if startup and startup.ended == "no":
            records: list[Startup | Record] = [startup, *history.scan("child/", Record)]
            for record in records:
                end_leftover(record.pid, record.born, places.root)
    deadline = time.monotonic() + 5
    while (lock := take_lock(places)) is None:
        if time.monotonic() > deadline:
            raise DuscodeError("The supervisor does not end. Look for it with `ps`.")
        time.sleep(0.01)
    remove_runtime(places)
    os.close(lock)
