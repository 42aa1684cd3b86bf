"""One process of one child, held by a lifeline that each end sees close when the other dies."""

import contextlib
import os
import signal
import socket
import time

import psutil

from duscode.supervisor.launch import NUMBER

GRACE_SECONDS = 0.5


def birth_of(pid: int) -> float:
    """A process's start time, counted from boot so that setting the clock does not move it."""
    try:
        return float(psutil.Process(pid).create_time() - psutil.boot_time())
    except psutil.Error:
        return -1.0


def signal_group(pid: int, number: int) -> bool:
    """Whether the group that this actor led still has a member."""
    try:
        os.killpg(pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def end_leftover(pid: int, born: float) -> None:
    """End an actor that outlived its supervisor, if that pid is still that process."""
    if born >= 0 and abs(birth_of(pid) - born) < 0.02:
        signal_group(pid, signal.SIGKILL)


class Incarnation:
    def __init__(self, identity: bytes, launch: bytes) -> None:
        self.identity = identity
        self.lifeline, self.far_end = socket.socketpair()
        self.lifeline.setblocking(False)
        self.pid: int | None = None
        self.connected = False
        self.commits = 0
        self.dead = False
        self.fenced_at: float | None = None
        """Since then nothing that it sends counts."""
        self._unsent = NUMBER.pack(len(launch)) + launch
        self._words = b""
        self.feed()

    @property
    def last_words(self) -> str:
        return self._words.decode(errors="replace")

    def feed(self) -> bool:
        """Send more of the launch, which a large environment makes too big for one write."""
        if self._unsent and self.fenced_at is None:
            with contextlib.suppress(OSError):
                self._unsent = self._unsent[self.lifeline.send(self._unsent) :]
        return bool(self._unsent)

    def listen(self) -> None:
        """Read what the lifeline holds: the pid, last words, or its end."""
        try:
            received = self.lifeline.recv(4096)
        except BlockingIOError:
            return
        except ConnectionError:
            received = b""
        self.dead = not received
        if received and self.pid is None:
            self.pid = NUMBER.unpack_from(received)[0]
            received = received[NUMBER.size :]
        self._words += received

    def is_stopped(self) -> bool:
        try:
            return bool(self.pid and psutil.Process(self.pid).status() == psutil.STATUS_STOPPED)
        except psutil.Error:
            return False

    def dump_stack(self) -> None:
        """Have it write every thread's stack to the supervisor's log."""
        if self.pid and self.connected and not self.dead:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGUSR1)
                os.kill(self.pid, signal.SIGCONT)
                time.sleep(0.02)

    def fence(self) -> None:
        """Stop listening to it and ask its whole group to end."""
        if self.fenced_at is None:
            self.fenced_at = time.monotonic()
            with contextlib.suppress(OSError):
                self.lifeline.shutdown(socket.SHUT_WR)
            if self.pid:
                signal_group(self.pid, signal.SIGTERM)

    def is_gone(self) -> bool:
        """Once fenced: whether nothing of it can act any more. Kills what outstays the grace."""
        assert self.fenced_at is not None
        overdue = time.monotonic() - self.fenced_at > GRACE_SECONDS
        if self.pid is None:
            return self.dead or overdue
        remains = signal_group(self.pid, signal.SIGKILL if overdue else 0)
        return self.dead and (overdue or not remains)
