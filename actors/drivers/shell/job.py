"""A running command: its output, its signs of life, and its end."""

import contextlib
import os
import selectors
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from typing import IO

import psutil
from msgspec import Struct

from duscode.actors.drivers.sandbox import KILLED_CODES
from duscode.actors.drivers.shell.launch import STARTED, Launch
from duscode.actors.drivers.shell.output import Output
from duscode.protocol.errors import DuscodeError

Input = bytes | socket.socket
"""All that a command reads, or a socket that it keeps. Its peer sees the end when the job ends."""
OnActivity = Callable[[str | None], None]
"""Gets the latest line after output, and None after processor use or a part of a line."""
Launcher = Callable[[contextlib.ExitStack], tuple[Launch, Mapping[str, str]]]
"""Gives the launch and its environment. What it puts on the stack is held until the job ends."""

_CHUNK_BYTES = 1 << 16
_LINE_SECONDS = 0.25
_START_SECONDS = 60
_EXIT_SECONDS = 1
_KILLED = "it was killed from outside"


class Ran(Struct, frozen=True):
    exit_code: int | None
    """None if it timed out, was stopped, or could not start."""
    timed_out: bool
    seconds: float
    output: str
    """Masked. About the last 16 KB, from the start of a line."""
    problem: str = ""
    """Why it could not start or was cut short. This is no verdict on the command."""
    sandbox_hint: str = ""
    """Where a failure looks like the sandbox's doing: Duscode's rule, and the safe path."""
    blocked_service: str = ""
    """A loopback port or socket path that the failed output names and that is not let through."""

    @property
    def was_killed(self) -> bool:
        """From outside, as when memory runs out: its sandbox, or a process that it ended with."""
        return _KILLED in self.problem or self.exit_code == 128 + signal.SIGKILL


class Killed(RuntimeError):
    """Ends the actor as a crash does, so that the step is tried again within its restart limit."""


class Job:
    """A command that has been started. Its output is logged whether or not anyone waits."""

    def __init__(
        self,
        launcher: Launcher,
        output: Output,
        *,
        stdin: Input,
        on_activity: OnActivity | None,
        look_seconds: float,
        explain: Callable[[Ran], Ran],
    ) -> None:
        self._output = output
        self._on_activity = on_activity
        self._look_seconds = look_seconds
        self._explain = explain
        self._began = time.monotonic()
        self._lock = threading.Lock()
        self._running: tuple[Launch, int] | None = None
        self._cut_short = ""
        self._timed_out = False
        self._ran: Ran | None = None
        self._shown_length = 0
        self._cpu_seconds = 0.0
        self._started, self._news, self._done = (threading.Event() for _ in range(3))
        # Linux ends a sandbox when the thread that started it ends, so each job has its own.
        threading.Thread(target=self._attend, args=(launcher, stdin), daemon=True).start()
        if not self._started.wait(_START_SECONDS):
            self._cut(f"The command did not start within {_START_SECONDS} s.")

    @property
    def output(self) -> str:
        """The end of the masked output so far."""
        return self._output.tail

    @property
    def ended(self) -> bool:
        return self._done.is_set()

    def only_sleeps(self, command: str) -> bool:
        """Whether the shell of this command waits in a `sleep`, with nothing running beside it."""
        if not (running := self._running):
            return False
        with contextlib.suppress(psutil.Error):
            family = psutil.Process(running[1]).children(recursive=True)
            parents = {process.ppid() for process in family}
            ends = [p for p in family if p.pid not in parents and p.status() != "zombie"]
            if len(ends) == 1 and ends[0].cmdline()[:1] == ["sleep"]:
                return command in psutil.Process(ends[0].ppid()).cmdline()
        return False

    def poll(self, seconds: float = 0) -> Ran | None:
        """Waits up to `seconds`, reporting activity. None if the command is still running."""
        deadline = time.monotonic() + seconds
        while not self._done.is_set() and (left := deadline - time.monotonic()) > 0:
            if self._on_activity is None:
                self._done.wait(left)
            elif self._news.wait(min(left, self._look_seconds)):
                self._news.clear()
                if not self._report_output() and not self.ended:
                    self._on_activity(None)
                self._done.wait(min(left, self._look_seconds, _LINE_SECONDS))
            elif self._used_cpu():
                self._on_activity(None)
        self._report_output()
        return self._ran

    def wait(self, timeout: float) -> Ran:
        """Waits for the command, and ends it as timed out if that takes over `timeout` seconds."""
        try:
            if ran := self.poll(timeout):
                return ran
            self._timed_out = True
        finally:
            ended = self.stop()
        return ended

    def stop(self) -> Ran:
        """Ends the command, and returns once nothing of it is left. Any thread may call it."""
        self._cut("The command was stopped.")
        self._done.wait()
        assert self._ran is not None
        return self._ran

    def _cut(self, reason: str) -> None:
        with self._lock:
            if self._running and not self._cut_short:
                self._cut_short = reason
                launch, pid = self._running
                launch.end(pid)

    def _report_output(self) -> bool:
        """False if there is nothing new to show, as while a line is unfinished."""
        if not self._on_activity or self._shown_length == self._output.length:
            return False
        self._shown_length = self._output.length
        self._on_activity(self._output.last_line)
        return True

    def _used_cpu(self) -> bool:
        before, total = self._cpu_seconds, 0.0
        if running := self._running:
            with contextlib.suppress(psutil.Error):
                for process in psutil.Process(running[1]).children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        total += sum(process.cpu_times()[:4])
        self._cpu_seconds = total
        return total != before

    def _attend(self, launcher: Launcher, stdin: Input) -> None:
        code, problem = None, "The command could not be run."
        try:
            with contextlib.ExitStack() as held:
                held.callback(self._output.close)
                source = _opened(stdin)
                held.callback(source.close)
                code, problem = self._run(*launcher(held), source.fileno()), ""
        except (OSError, ValueError, DuscodeError) as error:
            problem = f"The command could not be run: {error}"
        finally:
            try:
                self._ran = self._result(code, problem)
            finally:
                for event in (self._done, self._started, self._news):
                    event.set()

    def _result(self, code: int | None, problem: str) -> Ran:
        seconds, tail = time.monotonic() - self._began, self._output.tail
        if self._cut_short and self._timed_out:
            return self._explain(Ran(None, True, seconds, tail))
        if problem := self._cut_short or problem:
            return self._explain(Ran(None, False, seconds, tail, problem))
        return self._explain(Ran(code, False, seconds, tail))

    def _run(self, launch: Launch, environment: Mapping[str, str], stdin: int) -> int:
        process = subprocess.Popen(
            launch.program,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            env=environment,
            pass_fds=launch.descriptors,
            start_new_session=True,
        )
        with process:
            self._running = (launch, process.pid)
            try:
                early = self._pump(process)
            except OSError:
                self._cut("The command's output could not be logged.")
                raise
            finally:
                with self._lock:
                    self._running = None
        if process.returncode < 0:
            launch.end_what_it_left(process.pid)
        if not self._started.is_set():
            silent = f"{_KILLED}." if process.returncode in KILLED_CODES else "it ended at once."
            raise DuscodeError(early.decode(errors="replace").strip() or silent)
        if process.returncode < 0:
            raise DuscodeError(f"{_KILLED}, by signal {-process.returncode}.")
        return process.returncode

    def _pump(self, process: "subprocess.Popen[bytes]") -> bytes:
        """Returns what came before the command started."""
        assert process.stdout is not None
        early = b""
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            # A process that got away from the keeper may hold the pipe open, and write, for ever.
            while (ready := selector.select(_EXIT_SECONDS)) or process.poll() is None:
                if (process.poll() or 0) < 0:
                    break
                if not ready:
                    continue
                if not (chunk := os.read(process.stdout.fileno(), _CHUNK_BYTES)):
                    break
                if not self._started.is_set():
                    early, started, chunk = (early + chunk).partition(STARTED)
                    if started:
                        self._started.set()
                if chunk:
                    self._output.feed(chunk)
                    self._news.set()
        return early


def _opened(stdin: Input) -> IO[bytes] | socket.socket:
    if isinstance(stdin, socket.socket):
        return stdin
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(stdin)
    file.seek(0)
    return file
