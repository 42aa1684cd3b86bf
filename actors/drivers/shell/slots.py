"""A number, a range of ports and a scratch folder that no other live shell of this user has."""

import fcntl
import os
from pathlib import Path

from duscode.actors.drivers.shell.launch import end_marked
from duscode.actors.drivers.store.folders import remove
from duscode.protocol.errors import DuscodeError

FIRST_PORT = 20_000
PORTS_EACH = 40
SLOTS = 300
"""The last port stays below 32768, where the system's own choice of ports begins."""


class Slot:
    """Held by a file lock, so a killed holder frees it. The next holder clears what it left."""

    def __init__(self, user_runtime: Path) -> None:
        user_runtime.mkdir(mode=0o700, exist_ok=True)
        if user_runtime.lstat().st_uid != os.getuid():
            raise DuscodeError(f"{user_runtime} belongs to another user. Have it removed.")
        slots = user_runtime.resolve() / "shells"
        slots.mkdir(mode=0o700, exist_ok=True)
        self.number, self._lock = _lock_first_free(slots)
        self.port_base = FIRST_PORT + self.number * PORTS_EACH
        self.folder = slots / str(self.number)
        self.tmp = self.folder / "tmp"
        if self.folder.exists():
            end_marked(self.tmp)
            remove(self.folder)
        self.tmp.mkdir(parents=True)

    def release(self) -> None:
        try:
            remove(self.folder)
        finally:
            os.close(self._lock)


def _lock_first_free(slots: Path) -> tuple[int, int]:
    for number in range(SLOTS):
        lock = os.open(slots / f"{number}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
        else:
            return number, lock
    raise DuscodeError(
        f"All {SLOTS} command slots are in use. Lower workers.maxConcurrent or checkSlots."
    )
