"""What starts one command, and how everything that it started is ended."""

import contextlib
import functools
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
_MARK = "DUS_COMMAND"
"""In its environment, this finds a process that has left its session and lost its keeper."""


class Launch(Struct, frozen=True):
    program: Sequence[str]
    end: Callable[[int], None]
    """Given the program's pid, ends the command. The program exits once nothing is left."""
    descriptors: tuple[int, ...] = ()
    if_killed: Callable[[int], None] = lambda _: None
    """Given the pid of a program that was killed, ends what it left."""


def shell_program(folder: Path, command: str) -> list[str]:
    return ["/bin/sh", "-c", _ANNOUNCE, "sh", str(folder), command]


def kept(program: Sequence[str], held: contextlib.ExitStack, scratch: Path) -> Launch:
    """The program under a keeper, whose lifeline stays open as long as `held`.

    Its processes are marked with a name below the `scratch` folder of their shell.
    """
    theirs, ours = os.pipe()
    held.callback(os.close, theirs)
    lifeline = held.enter_context(os.fdopen(ours, "wb"))
    keeper = Path(__file__).with_name("keeper.py")
    libraries = Path(psutil.__file__).parents[1]
    descriptors = (theirs, *FENCE)
    numbers = ",".join(map(str, descriptors))
    mark = f"{scratch}/{os.urandom(8).hex()}"
    keeping = [sys.executable, "-I", "-S", str(keeper), numbers, str(libraries), f"{_MARK}={mark}"]
    if_killed = functools.partial(_end_what_was_kept, mark)
    return Launch([*keeping, *program], lambda _: lifeline.close(), descriptors, if_killed)


def end_marked(scratch: Path) -> None:
    """End whatever the commands of a killed shell left, if their keepers were killed too."""
    _end_all(lambda process: _mark_of(process).startswith(f"{scratch}/"))


def _end_what_was_kept(mark: str, keeper: int) -> None:
    """The keeper's session number is given to no other while a member lives."""
    _end_all(lambda process: os.getsid(process.pid) == keeper or _mark_of(process) == mark)


def _mark_of(process: psutil.Process) -> str:
    return process.environ().get(_MARK, "")


def _end_all(is_ours: Callable[[psutil.Process], bool]) -> None:
    """Again until none is new, since one may start another meanwhile."""
    ended: set[psutil.Process] = set()
    before = -1
    while before < len(ended):
        before = len(ended)
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process not in ended and is_ours(process):
                    process.kill()
                    ended.add(process)
