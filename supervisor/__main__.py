"""Starts a supervisor: `python -m duscode.supervisor LOCK PROJECT`, with its boot on stdin."""

import contextlib
import os
import resource
import sqlite3
import sys

import msgspec

from duscode.protocol.bus.frames import Boot
from duscode.protocol.bus.history import explain
from duscode.protocol.bus.launching import failure_file, launch, remove_runtime
from duscode.protocol.errors import DuscodeError
from duscode.supervisor.launcher import Launcher


def supervise(boot: Boot, lock: int) -> int:
    """Serve until the end, holding the lock. Returns the exit code."""
    launcher = Launcher(boot)
    launcher.warm("plain")
    # Imported only now, so that the fork server loads at the same time.
    from duscode.supervisor.kernel import Kernel

    try:
        kernel = Kernel(boot, launcher)
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)  # Tells whoever started it that the sockets are bound.
        kernel.serve()
    except (sqlite3.Error, DuscodeError) as error:
        launcher.close()
        reason = explain(boot.places.journal, error) if isinstance(error, sqlite3.Error) else error
        with contextlib.suppress(OSError):
            failure_file(boot.places).write_text(str(reason))
        with contextlib.suppress(OSError):
            print(reason, file=sys.stderr)
        return 1
    if kernel.successor:
        launch(kernel.successor, lock)
    else:
        remove_runtime(boot.places)
    return 0


def _allow_many_children() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 4096 if hard == resource.RLIM_INFINITY else min(hard, 4096)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


if __name__ == "__main__":
    _allow_many_children()
    os._exit(
        supervise(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Boot), int(sys.argv[1]))
    )
