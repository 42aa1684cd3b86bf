"""One process of one child, held by a lifeline that each end sees close when the other dies."""

import contextlib
import os
import signal
import socket
import time

import psutil

from duscode.supervisor.launch import NUMBER

GRACE_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 4.0


def birth_of(pid: int) -> float:
    """A process's start time, counted from boot so that setting the clock does not move it."""
    try:
        return float(psutil.Process(pid).create_time() - psutil.boot_time())
    except psutil.Error:
        return -1.0


def is_still(pid: int, born: float) -> bool:
    """Whether the pid is still that of the process for which `birth_of` gave this."""
    return born >= 0 and abs(birth_of(pid) - born) < 0.02


def signal_group(pid: int, number: int) -> bool:
    """Whether the group that this actor led still has a member."""
    try:
        os.killpg(pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def end_leftover(pid: int | None, born: float, project: str) -> None:
    """End an actor that outlived its supervisor, if that pid is still that process."""
    if pid and is_still(pid, born):
        with contextlib.suppress(psutil.Error):
            # After a reboot, a stranger can have both the pid and the start time.
            words = psutil.Process(pid).cmdline()
            if project in words and any(word.startswith(__package__) for word in words):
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
        self._dumping = False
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
        """Have it write every thread's stack to the supervisor's log, and die. Then fence it."""
        if self.pid and self.connected and not self.dead:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGUSR1)
                os.kill(self.pid, signal.SIGCONT)
                self._dumping = True

    def fence(self) -> None:
        """Stop listening to it and ask its whole group to end."""
        self.fenced_at = time.monotonic()
        if not self._dumping:
            with contextlib.suppress(OSError):
                self.lifeline.shutdown(socket.SHUT_WR)
            if self.pid:
                signal_group(self.pid, signal.SIGTERM)

    def is_gone(self) -> bool:
        """Once fenced: whether nothing of it can act any more. Kills what outstays the grace."""
        assert self.fenced_at is not None
        waited = time.monotonic() - self.fenced_at
        if self._dumping:
            if self.dead or waited > LONGEST_WAIT_SECONDS:
                self._dumping = False
                self.fence()
            return False
        overdue = waited > GRACE_SECONDS
        if self.pid is None:
            return self.dead or overdue
        remains = signal_group(self.pid, signal.SIGKILL if overdue else 0)
        # A command's keeper holds the lifeline until it has ended the command's whole tree.
        return (self.dead or waited > LONGEST_WAIT_SECONDS) and (overdue or not remains)
