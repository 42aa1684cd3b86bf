"""The process tree: starts children, watches them, and restarts them by their specs."""

import contextlib
import itertools
import os
import time
from collections.abc import Callable, Iterable

import msgspec
import zmq

from duscode.protocol.bus.children import (
    ActorFailed,
    ChildSpec,
    Order,
    Remove,
    Revive,
    Revoke,
    SetAside,
    Share,
    Spawn,
)
from duscode.protocol.bus.frames import Boot, Environment, encode_frame
from duscode.protocol.bus.history import History
from duscode.protocol.bus.launching import supervisor_log
from duscode.supervisor.child import Child
from duscode.supervisor.incarnation import Incarnation, birth_of, end_leftover
from duscode.supervisor.journal import Journal
from duscode.supervisor.launch import Launch
from duscode.supervisor.launcher import Launcher
from duscode.supervisor.mailbox import Mailbox
from duscode.supervisor.restarts import Record, Remedy, after_crash, restart_delay
from duscode.supervisor.stall_watch import Pace, StallWatch

Announce = Callable[[str, str, str], None]
"""Emits an event: the actor that it is about, the topic and the text."""


class Tree:
    """Methods that write to the journal are called inside the supervisor's transaction."""

    def __init__(
        self, boot: Boot, journal: Journal, launcher: Launcher, announce: Announce
    ) -> None:
        self._boot = boot
        self._journal = journal
        self._launcher = launcher
        self._announce = announce
        self._serials = itertools.count()
        self._by_lifeline: dict[int, Child] = {}
        self._ending: set[Child] = set()
        self._pending: dict[Child, None] = {}
        self.poller = zmq.Poller()
        self.children: dict[str, Child] = {}
        self.by_identity: dict[bytes, Child] = {}
        self.lent: dict[str, Environment] = dict(boot.lent)
        self.to_deliver: dict[Child, None] = {}

    def recover(self, history: History) -> None:
        counts = self._journal.mail_counts()
        current = {spec.name: spec for spec in self._boot.children}
        for record in history.scan("child/", Record):
            end_leftover(record.pid, record.born, self._boot.places.root)
            record.spec = current.get(record.spec.name, record.spec)
            self._adopt(record, counts.get(record.spec.name, 0))
        for spec in current.values():
            if spec.name not in self.children:
                self._adopt(Record(spec))

    def obey(self, order: Order) -> None:
        match order:
            case Spawn(spec) if spec.name not in self.children:
                self._adopt(Record(spec))
            case Spawn(ChildSpec(name=name)) | Revive(name):
                if (child := self.children.get(name)) and child.record.failed:
                    child.record.forgive()
                    self._save(child)
                    self._pending[child] = None
            case Remove(name) if name in self.children:
                child = self.children.pop(name)
                child.mailbox.discard()
                self._journal.save({f"child/{name}": None})
                self._pending.pop(child, None)
                self._fence(child)
            case Share(scope, to) if scope in self.lent:
                self.lend(to, self.lent[scope])
            case Revoke(scope):
                self.lent.pop(scope, None)
                for child in self.children.values():
                    if child.spec.scope == scope:
                        child.restart_at = None
                        self._fence(child)

    def lend(self, scope: str, environment: Environment) -> None:
        self.lent.setdefault(scope, environment)
        self._pending.update({c: None for c in self.children.values() if c.spec.scope == scope})

    def post(self, name: str, bodies: list[bytes]) -> None:
        """Mail for a child that was removed is dropped: no one awaits its answer."""
        if child := self.children.get(name):
            if not child.mailbox.waiting:
                child.watch.heard(time.time())
            child.mailbox.add(bodies)
            (self.to_deliver if child.live else self._pending)[child] = None

    def may_run(self, child: Child) -> bool:
        return child.spec.scope is None or child.spec.scope in self.lent

    def listen(self, lifeline: int) -> None:
        """A lifeline is readable: its process has started, is dying, or is dead."""
        child = self._by_lifeline[lifeline]
        process = child.process
        assert process
        process.listen()
        if process.dead:
            self.poller.unregister(lifeline)
            del self._by_lifeline[lifeline]
            if child.live:
                self.crashed(child, process.last_words)
        elif child.live and process.pid and child.record.pid != process.pid:
            child.record.pid, child.record.born = process.pid, birth_of(process.pid)
            self._save(child)

    def watch(self, seconds: float) -> None:
        """One tick of the stall watch."""
        self._launcher.reap()
        for child in list(self.children.values()):
            if not child.live:
                continue
            if not child.mailbox.waiting:
                self._let_go_if_idle(child, seconds)
                continue
            before, name = child.watch.pace, child.spec.name
            frozen = child.watch.wait is not None and child.live.is_stopped()
            pace = child.watch.tick(
                time.time(), seconds, frozen=frozen, started=child.live.connected
            )
            silent = f"no activity for {child.watch.silence:.0f} s"
            if pace is Pace.STALLED:
                log = supervisor_log(self._boot.places)
                self._announce(name, "actor.stalled", f"{name} has shown {silent}. Stack: {log}")
                with contextlib.suppress(OSError):
                    os.write(2, f"{time.ctime()}: {name} stalled, with {silent}\n".encode())
                if child.live.pid is None:
                    self._launcher.retire(child.spec.preload)
                child.live.dump_stack()
                self.crashed(child, f"it stalled, with {silent}")
            elif pace is Pace.QUIET and before is not Pace.QUIET:
                self._announce(name, "actor.quiet", f"{name} is quiet: {silent}")

    def due(self) -> list[Child]:
        """Count a start for each child that can start now. Pass them to `start` once committed."""
        self._bury()
        now, due = time.monotonic(), []
        ending = {child.spec.name for child in self._ending}
        for child in list(self._pending):
            if child.process and child.live:
                if not child.live.feed():
                    del self._pending[child]
            elif not (child.is_wanted and self.may_run(child)):
                del self._pending[child]
            elif child.spec.name not in ending and (child.restart_at or 0) <= now:
                child.record.starts += 1
                self._save(child)
                due.append(child)
        return due

    def start(self, child: Child) -> None:
        spec, boot = child.spec, self._boot
        identity = f"{os.getpid()}.{next(self._serials)}".encode()
        environment = self.lent[spec.scope] if spec.scope else boot.environment
        attempt = child.record.starts - 1
        launch = Launch(
            spec.name, spec.actor, identity, attempt, boot.places, boot.inbox, environment
        )
        process = child.process = Incarnation(identity, encode_frame(launch))
        child.restart_at, child.watch = None, StallWatch(spec)
        with process.far_end:
            self._launcher.launch(spec.preload, process.far_end)
        self.by_identity[identity] = self._by_lifeline[process.lifeline.fileno()] = child
        self.poller.register(process.lifeline.fileno(), zmq.POLLIN)
        if not process.feed():
            del self._pending[child]

    def next_look(self) -> float | None:
        """Seconds until a child needs attention that no socket will call for."""
        now = time.monotonic()
        if self._ending:
            latest = max(child.process.fenced_at or 0 for child in self._ending if child.process)
            return min((now - latest) / 2, 0.02)
        return min((max((c.restart_at or 0) - now, 0.005) for c in self._pending), default=None)

    def ending(self) -> Iterable[Child]:
        return self._ending

    def close(self) -> None:
        """End every child and wait for it. Writes nothing, so it works with a broken journal."""
        for child in self.children.values():
            self._fence(child)
        deadline = time.monotonic() + 10
        while self._ending and time.monotonic() < deadline:
            for lifeline in list(self._by_lifeline):
                self.listen(lifeline)
            self._bury()
            time.sleep(0.002)
        self._launcher.close()

    def _let_go_if_idle(self, child: Child, seconds: float) -> None:
        child.watch.silence += seconds
        if (linger := child.spec.linger_seconds) is not None and child.watch.silence > linger:
            self._fence(child)

    def _adopt(self, record: Record, waiting: int = 0) -> None:
        name = record.spec.name
        child = self.children[name] = Child(record, Mailbox(self._journal, name, waiting))
        self._pending[child] = None
        self._save(child)

    def _save(self, child: Child) -> None:
        self._journal.save({f"child/{child.spec.name}": msgspec.json.encode(child.record)})

    def _fence(self, child: Child, *, crashed: bool = False) -> None:
        if process := child.live:
            process.fence()
            del self.by_identity[process.identity]
            self._ending.add(child)
            child.watch.wait = None
            child.mailbox.rewind(singly=crashed and child.spec.set_aside)

    def _bury(self) -> None:
        self._launcher.reap_spawned()
        for child in list(self._ending):
            assert child.process
            if child.process.is_gone():
                if self._by_lifeline.get(child.process.lifeline.fileno()) is child:
                    self.poller.unregister(child.process.lifeline.fileno())
                    del self._by_lifeline[child.process.lifeline.fileno()]
                child.process.lifeline.close()
                child.process = None
                self._ending.remove(child)

    def finished_a_message(self, child: Child) -> None:
        if child.record.futile:
            child.record.strikes = child.record.futile = 0
            self._save(child)

    def _set_aside(self, child: Child, error: str) -> None:
        name, ((number, body),) = child.spec.name, child.mailbox.in_flight.items()
        child.mailbox.acknowledge([number])
        self._announce(name, "bus.set_aside", f"A message keeps crashing {name}: {error}")
        # A notice that crashes the inbox would otherwise be followed by notices without end.
        if not body.startswith(b'{"type":"SetAside"'):
            notice = SetAside(name, body, f"it keeps crashing that actor ({error})", time.time())
            self.post(self._boot.inbox, [msgspec.json.encode(notice)])

    def crashed(self, child: Child, words: str) -> None:
        name, now = child.spec.name, time.time()
        error = words or "its process was killed"
        remedy = after_crash(child.record, now, held=len(child.mailbox.in_flight))
        if remedy is Remedy.SET_ASIDE:
            self._set_aside(child, error)
        self._fence(child, crashed=True)
        self._save(child)
        if remedy is Remedy.GIVE_UP:
            assert child.spec.parent
            self._announce(name, "actor.failed", f"{name} keeps failing: {error}")
            self.post(child.spec.parent, [msgspec.json.encode(ActorFailed(name, error, now))])
        else:
            self._announce(name, "actor.restarted", f"{name} is restarted: {error}")
            child.restart_at = time.monotonic() + restart_delay(child.record)
            self._pending[child] = None
