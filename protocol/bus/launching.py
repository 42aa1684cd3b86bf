"""Finds a project's supervisor, or starts it. Whoever holds the lock is the supervisor."""

import contextlib
import fcntl
import os
import stat
import subprocess
from pathlib import Path

import msgspec
from msgspec.structs import replace

from duscode.protocol.bus.frames import Boot, encode_frame
from duscode.protocol.errors import DuscodeError
from duscode.protocol.places import Places

MAX_LOG_BYTES = 2 * 2**20
_PACKAGES = Path(__file__).parents[2]


def bus_address(places: Places) -> str:
    return f"ipc://{places.runtime}/bus"


def events_address(places: Places) -> str:
    return f"ipc://{places.runtime}/events"


def failure_file(places: Places) -> Path:
    """Where a supervisor that cannot go on leaves its reason: apart from the journal's disk."""
    return places.runtime / "failure"


def failure(places: Places) -> str:
    """Why the last supervisor could not go on, if it said."""
    with contextlib.suppress(FileNotFoundError):
        return failure_file(places).read_text()
    return ""


def supervisor_log(places: Places) -> Path:
    return places.state / "supervisor.log"


def trim_log(places: Places) -> None:
    """Keep the log's end once it passes its limit. In place, since every actor has it open."""
    path = supervisor_log(places)
    with contextlib.suppress(OSError):
        if path.stat().st_size > MAX_LOG_BYTES:
            with path.open("r+b") as log:
                log.seek(-MAX_LOG_BYTES // 2, os.SEEK_END)
                end = log.read().partition(b"\n")[2]
                log.seek(0)
                log.write(end)
                log.truncate()


def installed_at() -> float:
    """When Duscode's code last changed on disk."""
    folders = (_PACKAGES / name for name in ("protocol", "supervisor", "actors"))
    return max(path.stat().st_mtime for folder in folders for path in folder.rglob("*.py"))


def _require_private(places: Places) -> None:
    """Refuses a folder that another user could have prepared."""
    facts = places.user_runtime.lstat()
    if not stat.S_ISDIR(facts.st_mode) or facts.st_uid != os.getuid() or facts.st_mode & 0o077:
        raise DuscodeError(
            f"{places.user_runtime} is not a private folder of yours, so Duscode will not keep "
            "its sockets there. Remove it and try again."
        )


def take_lock(places: Places) -> int | None:
    """The lock's descriptor, or None if someone holds it.

    The runtime folder itself is locked, which also keeps systemd's cleaning of /tmp away from it.
    """
    while True:
        places.user_runtime.mkdir(mode=0o700, exist_ok=True)
        _require_private(places)
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as opened:
            with contextlib.suppress(FileExistsError):
                places.runtime.mkdir(mode=0o700)
            descriptor = os.open(places.runtime, os.O_RDONLY)
            opened.callback(os.close, descriptor)
            if not try_lock(descriptor, fcntl.LOCK_EX):
                return None
            # The last holder may have removed this folder between the open and the lock.
            if os.path.samestat(os.fstat(descriptor), places.runtime.stat()):
                opened.pop_all()
                return descriptor


def try_lock(descriptor: int, how: int = fcntl.LOCK_SH) -> bool:
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def remove_runtime(places: Places) -> None:
    """Only for the lock's holder, as the last thing that it does."""
    with contextlib.suppress(OSError):
        for path in places.runtime.iterdir():
            path.unlink()
        places.runtime.rmdir()


def is_running(places: Places) -> bool:
    try:
        descriptor = os.open(places.runtime, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        _require_private(places)
        return not try_lock(descriptor)
    finally:
        os.close(descriptor)


def as_served(places: Places) -> Places:
    """With the running supervisor's folders, since cron lacks a terminal's XDG variables."""
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        if is_running(places):
            served = msgspec.json.decode((places.runtime / "places").read_bytes(), type=Places)
            if served.state.exists():
                return replace(places, user_state=served.user_state, user_data=served.user_data)
    return places


def launch(boot: Boot, lock: int) -> subprocess.Popen[bytes]:
    """Start a supervisor that inherits the lock. Its stdout closes once it is serving, or dead."""
    places = boot.places
    Path(places.user_state).mkdir(mode=0o700, parents=True, exist_ok=True)
    places.state.mkdir(parents=True, exist_ok=True)
    failure_file(places).unlink(missing_ok=True)
    (places.runtime / "places").write_bytes(msgspec.json.encode(places))
    trim_log(places)
    with supervisor_log(places).open("ab") as log:
        process = subprocess.Popen(
            [boot.python, "-P", "-m", "duscode.supervisor", str(lock), places.root],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            pass_fds=[lock],
            cwd="/",
            env=boot.environment,
            start_new_session=True,
        )
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(encode_frame(boot))
    return process
