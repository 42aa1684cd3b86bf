"""Tells the checks that use every core by themselves, of which fewer should run at once."""

import re
from collections.abc import Iterable

from duscode.actors.drivers.toolchains.project import Documents
from duscode.actors.drivers.toolchains.scripts import follow

_HEAVY = re.compile(
    r"(cargo|go|jest|vitest|playwright|gradle|mvn|bazel|dotnet)( |$)"
    r"|pytest.* (-n|--numprocesses)"
)
_CORES_A_HEAVY_CHECK = 4


def slots_for(checks: Iterable[str], documents: Documents, cores: int) -> int:
    """One for each core. Heavy checks keep two, since each also has stretches on one core."""
    steps = (step for command in checks for step in follow(documents, command).steps)
    if any(_HEAVY.match(" ".join(step.words)) for step in steps):
        return max(cores // _CORES_A_HEAVY_CHECK, min(cores, 2))
    return cores
