"""File locks that a killed holder frees."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

_LOOK_SECONDS = 0.02


def locked(path: Path) -> FileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path, poll_interval=0.002)


@contextlib.contextmanager
def one_of(
    paths: Sequence[Path | str], while_waiting: Callable[[], None] = lambda: None
) -> Iterator[int]:
    """Hold the first of these locks that is free, and give its index."""
    while True:
        for index, path in enumerate(paths):
            lock = locked(Path(path))
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield index
            finally:
                lock.release()
            return
        while_waiting()
        time.sleep(_LOOK_SECONDS)
