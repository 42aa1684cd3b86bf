"""Small sensors that each say whether the machine is strained, and why, with the figures."""

import contextlib
import math
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CGROUPS = Path("/sys/fs/cgroup")
LOW_MEMORY_BYTES = 512 * 2**20
LOW_DISK_BYTES = 1024 * 2**20
STARVED_PERCENT = 80.0
_FEWEST_PERIODS = 20
EASING = 0.8
"""A strain ends only this far inside its limit, so that the count of workers does not flap."""


class Strain(NamedTuple):
    share: float
    """The part of the usual work that the machine can take."""
    reason: str


class Readings(NamedTuple):
    cores: float
    load: float
    starved: float | None
    """Under a CPU limit: the percentage of recent time in which work waited for a core."""
    free_memory: int
    free_disk: int
    host_cores: int | None = None
    """Under a CPU limit, the load average is the host's, and is shared among the host's cores."""
    periods: tuple[int, int] = (0, 0)
    """How many of the limit's periods have passed, and in how many the container was held."""


class LoadWatch:
    def __init__(self, folder: Path, cgroups: Path = CGROUPS) -> None:
        self._folder = folder
        self._cgroups = cgroups
        self._strained = False
        self._periods: tuple[int, int] | None = None
        self._held: float | None = None

    def strain(self, max_per_core: float) -> Strain | None:
        now = read(self._folder, self._cgroups)
        if now.starved is None:
            now = now._replace(starved=self._held_lately(now.periods))
        worst = worst_strain(now, max_per_core, easing=self._strained)
        self._strained = worst is not None
        return worst

    def _held_lately(self, periods: tuple[int, int]) -> float | None:
        """Stands in for the pressure file, which cgroup v1 lacks."""
        before = self._periods = self._periods or periods
        if (passed := periods[0] - before[0]) >= _FEWEST_PERIODS:
            self._held, self._periods = 100 * (periods[1] - before[1]) / passed, periods
        return self._held


def worst_strain(readings: Readings, max_per_core: float, *, easing: bool) -> Strain | None:
    return min(_strains(readings, max_per_core, EASING if easing else 1.0), default=None)


def _strains(now: Readings, max_per_core: float, ease: float) -> Iterator[Strain]:
    cores = now.host_cores or now.cores
    if (per_core := now.load / cores) > max_per_core * ease:
        figures = f"{now.load:.1f} on {cores:g} cores, {per_core:.1f} per core"
        reason = f"the machine is busy (load {figures}; load.maxPerCore is {max_per_core:g})"
        yield Strain(max_per_core / per_core, reason)
    if now.starved is not None and now.starved > STARVED_PERCENT * ease:
        figures = f"work waits {now.starved:.0f}% of the time for its {now.cores:g} cores"
        yield Strain(0.5, f"the container is at its CPU limit ({figures})")
    if now.free_memory < LOW_MEMORY_BYTES / ease:
        yield Strain(0, f"memory is low ({now.free_memory // 2**20} MB free)")
    if now.free_disk < LOW_DISK_BYTES / ease:
        yield Strain(0, f"the disk is nearly full ({now.free_disk // 2**20} MB free)")


def read(folder: Path, cgroups: Path = CGROUPS) -> Readings:
    import psutil  # Not at the top: the command line needs `usable_cores` and a quick start.

    quota = _cpu_quota(cgroups)
    pressure = re.search(r"some avg10=([\d.]+)", _control(cgroups, "cpu.pressure"))
    starved = float(pressure[1]) if quota and pressure else None
    counts = _control(cgroups, "cpu.stat") or _control(cgroups, "cpu/cpu.stat")
    held = re.search(r"nr_periods (\d+)\s+nr_throttled (\d+)", counts)
    memory = min(psutil.virtual_memory().available, _memory_left(cgroups))
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    cores = min(_affinity(), quota or math.inf)
    return Readings(
        cores,
        os.getloadavg()[0],
        starved,
        int(memory),
        shutil.disk_usage(existing).free,
        os.cpu_count() if quota else None,
        (int(held[1]), int(held[2])) if held else (0, 0),
    )


def usable_cores(cgroups: Path = CGROUPS) -> int:
    return math.ceil(min(_affinity(), _cpu_quota(cgroups) or math.inf))


def _affinity() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _cpu_quota(cgroups: Path) -> float | None:
    """In cores, from cgroup v2 or v1."""
    first_version = (_control(cgroups, f"cpu/cpu.cfs_{part}_us") for part in ("quota", "period"))
    match _control(cgroups, "cpu.max").split() or list(first_version):
        case [quota, period] if quota.isdigit() and period.isdigit():
            return int(quota) / int(period)
    return None


def _memory_left(cgroups: Path) -> float:
    """Under the container's limit. Cached files that nothing uses count as free."""
    for limit, used, stat in (
        ("memory.max", "memory.current", "memory.stat"),
        ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
    ):
        figures = _control(cgroups, limit), _control(cgroups, used)
        if all(figure.isdigit() for figure in figures):
            cached = re.findall(r"inactive_file (\d+)", _control(cgroups, stat))
            return int(figures[0]) - int(figures[1]) + int(cached[-1] if cached else 0)
    return math.inf


def _control(cgroups: Path, name: str) -> str:
    """A control file of this process's own group, or else of the container's root."""
    own = ""
    with contextlib.suppress(OSError):
        own = "".join(re.findall(r"(?m)^0::/(.*)", Path("/proc/self/cgroup").read_text()))
    for path in (cgroups / own / name, cgroups / name):
        with contextlib.suppress(OSError):
            return path.read_text().strip()
    return ""
