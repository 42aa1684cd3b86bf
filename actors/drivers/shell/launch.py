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
MARK = "DUS_COMMAND"
"""In its environment, this finds a process that has left its session and lost what would end it."""


class Launch(Struct, frozen=True):
    program: Sequence[str]
    end: Callable[[int], None]
    """Given the program's pid, ends the command. The program exits once nothing is left."""
    mark: str
    descriptors: tuple[int, ...] = ()

    def end_what_it_left(self, pid: int) -> None:
        """For a killed program. Its session's number is given to no other while a member lives."""
        _end_all(lambda each: os.getsid(each.pid) == pid or _mark_of(each) == self.mark)


def new_mark(scratch: Path) -> str:
    """A name below the `scratch` folder of the command's shell."""
    return _stem(scratch) + os.urandom(8).hex()


def _stem(scratch: Path) -> str:
    """A Duscode that runs in a sandbox has other slots at the same paths, so the inode is in it."""
    return f"{scratch}/{scratch.parent.stat().st_ino}/"


def shell_program(folder: Path, command: str) -> list[str]:
    return ["/bin/sh", "-c", _ANNOUNCE, "sh", str(folder), command]


def kept(program: Sequence[str], held: contextlib.ExitStack, scratch: Path) -> Launch:
    """The program under a keeper, whose lifeline stays open as long as `held`."""
    theirs, ours = os.pipe()
    held.callback(os.close, theirs)
    lifeline = held.enter_context(os.fdopen(ours, "wb"))
    keeper = Path(__file__).with_name("keeper.py")
    libraries = Path(psutil.__file__).parents[1]
    descriptors = (theirs, *FENCE)
    numbers = ",".join(map(str, descriptors))
    mark = new_mark(scratch)
    keeping = [sys.executable, "-I", "-S", str(keeper), numbers, str(libraries), f"{MARK}={mark}"]
    return Launch([*keeping, *program], lambda _: lifeline.close(), mark, descriptors)


def end_marked(scratch: Path) -> None:
    """End whatever the commands of a killed shell left, if their keepers were killed too."""
    stem = _stem(scratch)
    _end_all(lambda process: _mark_of(process).startswith(stem))


def _mark_of(process: psutil.Process) -> str:
    return process.environ().get(MARK, "")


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
