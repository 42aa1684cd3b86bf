"""The Linux back end: namespaces of its own for files, processes and the network."""

import contextlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from duscode.actors.drivers.sandbox import ISOLATION, find_bubblewrap
from duscode.actors.drivers.sandbox.bounds import Bounds, lineage
from duscode.actors.drivers.sandbox.mounts import Mount, mounts_for
from duscode.actors.drivers.sandbox.overlay import Draft
from duscode.actors.drivers.shell.launch import MARK, Launch, new_mark
from duscode.actors.drivers.store.folders import real
from duscode.protocol.errors import DuscodeError


def launch(
    program: Sequence[str], bounds: Bounds, held: contextlib.ExitStack, *, path: str
) -> Launch:
    """The program within the bounds. `path` is where bubblewrap is looked for."""
    if not (bubblewrap := find_bubblewrap(path)):
        raise DuscodeError("`bwrap` is no longer on the PATH. `dus doctor` says how to get it.")
    mounts = mounts_for(bounds)
    arguments = [bubblewrap, *ISOLATION, *(["--share-net"] if bounds.network else [])]
    # If bubblewrap is killed while it builds the sandbox, the command does not die with it.
    mark = new_mark(bounds.tmp)
    arguments += ["--setenv", MARK, mark, *_arguments(mounts, bounds.draft)]
    if bounds.network or not bounds.ports:
        return Launch([*arguments, "--", *program], _end, mark)
    # asyncio is slow to load, and most projects let no port through.
    from duscode.actors.drivers.sandbox.relay import Relay

    channel = held.enter_context(contextlib.closing(Relay())).channel.fileno()
    script = Path(__file__).with_name("listen.py").read_text()
    ports = ",".join(map(str, sorted(set(bounds.ports))))
    listen = [str(real(sys.executable)), "-I", "-S", "-c", script, str(channel), ports]
    return Launch([*arguments, "--", *listen, *program], _end, mark, (channel,))


def _arguments(mounts: dict[Path, Mount], draft: Draft | None) -> list[str]:
    """A folder that stays empty is closed by its mode, which is quicker than a second mount."""
    filled = {parent for place in mounts for parent in lineage(place)[1:]}
    first, last = [], []
    for place, (option, source) in mounts.items():
        if draft and place == draft.folder:
            first += draft.arguments
        elif draft and option == "--bind-try" and _is_drafted(place, draft, mounts):
            continue
        elif source:
            first += [option, source, str(place)]
        elif place in filled:
            first += [option, str(place)]
            last += ["--remount-ro", str(place)]
        else:
            first += ["--perms", "0555", option, str(place)]
    return first + last


def _is_drafted(place: Path, draft: Draft, mounts: dict[Path, Mount]) -> bool:
    """Whether the draft makes it writable already. A mount of its own would go round the draft."""
    between = (each for each in lineage(place) if draft.folder in each.parents and each in mounts)
    return draft.folder in place.parents and all(mounts[p].option == "--bind-try" for p in between)


def _end(pid: int) -> None:
    """Kills the sandbox's first process. Linux ends all the others before bubblewrap hears."""
    with contextlib.suppress(psutil.NoSuchProcess):
        bubblewrap = psutil.Process(pid)
        if bubblewrap.ppid() == os.getpid():
            for process in bubblewrap.children() or [bubblewrap]:
                process.kill()
