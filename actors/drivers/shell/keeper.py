"""Runs one command where there is no process namespace, and leaves nothing of it behind.

A script, started as `python -I -S keeper.py LIFELINE[,HELD] LIBRARIES NAME=MARK PROGRAM...`. It
ends the command's whole tree when the command ends or the lifeline pipe closes, as it does when
Duscode is killed. HELD stays open until then. The command gets the mark, which the keeper lacks.
It starts once for every command, so psutil is loaded only if something may be left.
"""

import os
import select
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import psutil

_PR_SET_CHILD_SUBREAPER = 36
_LOOK_SECONDS = 1.0


def _adopt_orphans() -> bool:
    """Makes this process the parent of whatever the command abandons. Only Linux can."""
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _descendants() -> "set[psutil.Process]":
    import psutil

    return set(psutil.Process().children(recursive=True))


def _kill(processes: "set[psutil.Process]") -> None:
    """psutil compares start times, so a pid that was given to another process is left alone."""
    import contextlib

    import psutil

    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _reap(exit_codes: dict[int, int], command: int) -> bool:
    """Collects the children that have ended. False if no child is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                exit_codes[command] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def _wake_on_signals() -> int:
    """A pipe that receives the number of each signal."""
    wake, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return wake


def keep(lifeline: int, program: list[str], *, adopts: bool) -> int:
    """Returns the program's exit code as a shell gives it, once all its processes are gone."""
    wake = _wake_on_signals()
    restored = (signal.SIGPIPE, signal.SIGXFSZ)
    command = os.posix_spawn(program[0], program, os.environ, setpgroup=0, setsigdef=restored)
    exit_codes: dict[int, int] = {}
    seen: set[psutil.Process] = set()
    while not exit_codes:
        ready = select.select([lifeline, wake], [], [], None if adopts else _LOOK_SECONDS)[0]
        if not adopts:
            seen = {process for process in seen if process.is_running()} | _descendants()
        if lifeline in ready or (ready and set(os.read(wake, 4096)) != {signal.SIGCHLD}):
            break
        _reap(exit_codes, command)
    if not (adopts and exit_codes):
        # All at once: a shell that outlived its child would go on to its next step.
        _kill_group(command)
        _kill(seen)
    while _reap(exit_codes, command):
        _kill(_descendants())
        if select.select([wake], [], [], _LOOK_SECONDS)[0]:
            os.read(wake, 4096)
    code = exit_codes[command]
    return code if code >= 0 else 128 - code


def _kill_group(leader: int) -> None:
    import contextlib

    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    sys.path.append(sys.argv[2])
    descriptors = [int(number) for number in sys.argv[1].split(",")]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    os.environ.update([sys.argv[3].partition("=")[::2]])
    os._exit(keep(descriptors[0], sys.argv[4:], adopts=_adopt_orphans()))
