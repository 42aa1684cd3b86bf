"""Where a job runs: the same to the job whether it is this machine or a node of the fleet."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.shell.shell import Shell
from duscode.protocol.terms import Terms


class Workplace(NamedTuple):
    terms: Terms
    copy: Copy
    shell: Shell
    environment: Mapping[str, str]
    logs: Path
    restore: Callable[[], None] = lambda: None
    """After the copy is filled again: puts back the files that came with the job."""
