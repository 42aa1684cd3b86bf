"""What starts one command, and how everything that it started is ended."""

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil
from msgspec import Struct

from duscode.supervisor.launch import FENCE

STARTED = b"\x06"
"""Written just before the command runs. What comes earlier is the sandbox's, not the command's."""

# If Duscode died while the sandbox was being built, the write fails and the command never runs.
# The `exit` keeps this shell alive as the sandbox's first process, which collects orphans.
_ANNOUNCE = r'printf "\006" && cd "$1" && /bin/sh -c -- "$2"; exit $?'


class Launch(Struct, frozen=True):
    program: Sequence[str]
    end: Callable[[int], None]
    """Given the program's pid, ends the command. The program exits once nothing is left."""
    descriptors: tuple[int, ...] = ()


def shell_program(folder: Path, command: str) -> list[str]:
    return ["/bin/sh", "-c", _ANNOUNCE, "sh", str(folder), command]


def kept(program: Sequence[str], held: contextlib.ExitStack) -> Launch:
    """The program under a keeper, whose lifeline stays open as long as `held`."""
    theirs, ours = os.pipe()
    held.callback(os.close, theirs)
    lifeline = held.enter_context(os.fdopen(ours, "wb"))
    keeper = Path(__file__).with_name("keeper.py")
    libraries = Path(psutil.__file__).parents[1]
    descriptors = (theirs, *FENCE)
    numbers = ",".join(map(str, descriptors))
    arguments = [sys.executable, "-I", "-S", str(keeper), numbers, str(libraries), *program]
    return Launch(arguments, lambda _: lifeline.close(), descriptors)


def end_session(leader: int) -> None:
    """End what a killed keeper left. Its number is given to no other while a member lives."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader:
                process.kill()
