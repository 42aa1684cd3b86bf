"""Clears the lock files of a git command of Duscode's that was killed, and no one else's."""

import contextlib
import fcntl
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

_WINDOW_SECONDS = 60
_PATIENCE_SECONDS = 1
"""As long as git itself waits for a lock on its packed refs."""


@contextlib.contextmanager
def mending(
    mark: Path, locks: Sequence[Path], before_clearing: Callable[[Path], None] = lambda _: None
) -> Iterator[int]:
    """Run git inside, and pass it the descriptor, so that the next attempt waits for its end.

    A lock is cleared only if the last attempt never ended, and the lock dates from that attempt.
    """
    with mark.open("a+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if (last := mark.stat()).st_size:
            for lock in locks:
                if _is_stale(lock, last.st_mtime):
                    before_clearing(lock)
                    lock.unlink(missing_ok=True)
        file.write(b".")
        yield file.fileno()
        file.truncate(0)
        fcntl.flock(file, fcntl.LOCK_UN)


def _is_stale(lock: Path, began: float) -> bool:
    try:
        while began <= (made := lock.stat().st_mtime) <= began + _WINDOW_SECONDS:
            if time.time() > made + _PATIENCE_SECONDS:
                return True
            time.sleep(0.02)
    except FileNotFoundError:
        pass
    return False
