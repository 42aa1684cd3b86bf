"""Who is using the machine, by folder. It only looks: nothing here signals a process."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 0.25
_LEAST_CORES = 0.1


class Usage(NamedTuple):
    folder: str
    program: str
    processes: int
    cores: float
    ours: bool


def heaviest(our_pids: Collection[int], most: int = 4) -> list[Usage]:
    """A process is ours if it descends from one of `our_pids`."""
    processes = list(psutil.process_iter(["name", "ppid"]))
    parents = {process.pid: process.info["ppid"] for process in processes}
    before = {process.pid: _cpu_seconds(process) for process in processes}
    started = time.monotonic()
    time.sleep(_SAMPLE_SECONDS)
    groups: dict[tuple[str, str, bool], list[float]] = defaultdict(list)
    for process in processes:
        cores = (_cpu_seconds(process) - before[process.pid]) / (time.monotonic() - started)
        if cores > 0:
            ours = _descends(process.pid, our_pids, parents)
            groups[_folder(process), process.info["name"], ours].append(cores)
    found = [Usage(f, name, len(c), sum(c), ours) for (f, name, ours), c in groups.items()]
    return sorted((u for u in found if u.cores >= _LEAST_CORES), key=lambda u: -u.cores)[:most]


def _cpu_seconds(process: psutil.Process) -> float:
    with contextlib.suppress(psutil.Error):
        return float(sum(process.cpu_times()[:2]))
    return 0.0


def _folder(process: psutil.Process) -> str:
    with contextlib.suppress(psutil.Error):
        return process.cwd() or "?"
    return "another user's folder"


def _descends(pid: int, ancestors: Collection[int], parents: dict[int, int]) -> bool:
    for _ in parents:
        if pid in ancestors or not pid:
            break
        pid = parents.get(pid, 0)
    return pid in ancestors
