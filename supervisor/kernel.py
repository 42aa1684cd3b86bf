"""The supervisor's loop: drain what waits, commit it in one transaction, then forward."""

import os
import signal
import socket
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

import msgspec
import zmq

from duscode.protocol.bus.children import Process, run_and_track
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import (
    Boot,
    Commit,
    Delivery,
    Inbound,
    Lend,
    Progress,
    Prune,
    Ready,
    Receipt,
    Shutdown,
    Warm,
)
from duscode.protocol.bus.history import History
from duscode.protocol.bus.launching import installed_at, trim_log
from duscode.protocol.bus.startup import STARTUP_KEY, Startup
from duscode.supervisor.broker import Broker
from duscode.supervisor.child import Child
from duscode.supervisor.incarnation import birth_of
from duscode.supervisor.journal import Journal
from duscode.supervisor.launcher import Launcher
from duscode.supervisor.tree import Tree

LONGEST_TICK_SECONDS = 5.0


class Kernel:
    def __init__(self, boot: Boot, launcher: Launcher) -> None:
        self._boot = boot
        self._launcher = launcher
        self._journal = Journal(boot.places.journal)
        self._broker = Broker(boot.places)
        self._tree = Tree(boot, self._journal, launcher, self._announce)
        self._published: list[bytes] = []
        self._clients: list[bytes] = []
        self._ending: Literal["idle", "down", "handover"] | None = None
        self._next_timer = self._journal.next_timer()
        self._last_tick = self._last_needed = time.monotonic()
        self._tick_seconds = min(LONGEST_TICK_SECONDS, boot.idle_seconds / 4)
        self._signals, self._signalled = socket.socketpair()
        self.successor: Boot | None = None
        history = History(boot.places.journal)
        self._startup = Startup.after(history.load(STARTUP_KEY, Startup), installed_at())
        self._startup.pid, self._startup.born = os.getpid(), birth_of(os.getpid())
        with self._journal.transaction():
            self._tree.recover(history)
            scopes = {child.spec.scope for child in self._tree.children.values()}
            self._startup.unfinished = sorted(filter(None, scopes))
            self._journal.save({STARTUP_KEY: msgspec.json.encode(self._startup)})
            self._announce("supervisor", "supervisor.started", self._startup.sentence())
        history.close()

    def serve(self) -> None:
        """Returns when told to end, or when idle. No child outlives it."""
        self._signalled.setblocking(False)
        signal.set_wakeup_fd(self._signalled.fileno())
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        self._tree.poller.register(self._broker.socket, zmq.POLLIN)
        self._tree.poller.register(self._signals.fileno(), zmq.POLLIN)
        try:
            while not self._ending:
                self._step()
            self._startup.ended = self._ending
            with self._journal.transaction():
                self._journal.save({STARTUP_KEY: msgspec.json.encode(self._startup)})
                self._announce("supervisor", "supervisor.stopped", f"Stopped: {self._ending}.")
            self._forward()
        finally:
            self._broker.close()
            self._tree.close()
        self._journal.close()

    def _step(self) -> None:
        readable = [source for source, _ in self._tree.poller.poll(self._patience())]
        frames = list(self._broker.drain()) if self._broker.socket in readable else []
        durable = any(type(frame) is Commit and frame.durable for _, frame in frames)
        with self._journal.transaction(durable=durable):
            for sender, frame in frames:
                if child := self._tree.by_identity.get(sender):
                    self._from_actor(child, frame)
                elif sender.startswith(b"\0"):  # ZeroMQ's own names; a fenced actor has another.
                    self._from_client(sender, frame)
            for source in readable:
                if source == self._signals.fileno():
                    self._ending = "down"
                elif isinstance(source, int):
                    self._tree.listen(source)
            self._keep_time()
            due = [] if self._ending else self._tree.due()
        for child in due:
            self._start(child)
        self._forward()

    def _patience(self) -> int:
        """Milliseconds until the next thing that no socket announces."""
        seconds = self._last_tick + self._tick_seconds - time.monotonic()
        if (look := self._tree.next_look()) is not None:
            seconds = min(seconds, look)
        if self._next_timer is not None:
            seconds = min(seconds, self._next_timer - time.time())
        return max(int(seconds * 1000 + 0.999), 0)

    def _from_actor(self, child: Child, frame: Inbound | Exception) -> None:
        assert child.process
        child.watch.heard(time.time(), frame if isinstance(frame, Progress) else None)
        if isinstance(frame, Commit):
            child.process.commits += 1
            if not frame.acks or child.mailbox.acknowledge(frame.acks):
                if frame.acks:
                    self._tree.finished_a_message(child)
                self._tree.to_deliver[child] = None
                self._apply(child.spec.name, frame)
        elif isinstance(frame, Ready):
            child.process.connected = True
            self._tree.to_deliver[child] = None
        elif isinstance(frame, Exception):
            self._tree.crashed(child, f"it sent a malformed frame ({frame})")

    def _from_client(self, sender: bytes, frame: Inbound | Exception) -> None:
        self._last_needed = time.monotonic()
        self._clients.append(sender)
        match frame:
            case Commit():
                self._apply("client", frame)
            case Lend(scope, environment):
                self._tree.lend(scope, environment)
            case Warm(preload) if preload in self._boot.preloads and not self._is_outdated(preload):
                self._launcher.warm(preload)
            case Prune(before):
                self._journal.prune_events(before)
            case Shutdown(successor):
                self._end(successor)
            case Exception():
                self._announce("supervisor", "bus.malformed", f"Dropped a malformed frame: {frame}")

    def _apply(self, source: str, commit: Commit) -> None:
        for order in commit.orders:
            self._tree.obey(order)
        self._post(commit.mail)
        self._journal.save(commit.states)
        for event in commit.events:
            event.source, event.time = source, time.time()
            self._published.append(self._journal.add_event(event))
        if commit.timers:
            self._journal.add_timers(commit.timers)
            self._next_timer = self._journal.next_timer()

    def _post(self, mail: list[tuple[str, bytes]]) -> None:
        by_recipient = defaultdict(list)
        for recipient, body in mail:
            by_recipient[recipient].append(body)
        for recipient, bodies in by_recipient.items():
            self._tree.post(recipient, bodies)

    def _keep_time(self) -> None:
        if self._next_timer is not None and self._next_timer <= time.time():
            self._post(self._journal.take_timers(time.time()))
            self._next_timer = self._journal.next_timer()
        now = time.monotonic()
        if now - self._last_tick < self._tick_seconds:
            return
        # A tick that comes late means that everything was suspended, which is no one's silence.
        self._tree.watch(min(now - self._last_tick, self._tick_seconds * 1.5))
        self._last_tick = now
        trim_log(self._boot.places)
        children = self._tree.children.values()
        has_work = any(child.has_work and self._tree.may_run(child) for child in children)
        if has_work or time.time() < self._journal.awake_until():
            self._last_needed = now
        elif now - self._last_needed >= self._boot.idle_seconds and not self._clients:
            self._ending = "idle"
        self._set_tick(child for child in children if child.live)

    def _set_tick(self, children: Iterable[Child]) -> None:
        limits = (min(child.spec.quiet_seconds, child.spec.stall_seconds) for child in children)
        shortest = min([self._boot.idle_seconds, *limits])
        self._tick_seconds = max(min(LONGEST_TICK_SECONDS, shortest / 4), 0.02)

    def _start(self, child: Child) -> None:
        if self._is_outdated(child.spec.preload):
            self._end(self._boot)
        if not self._ending:
            self._tree.start(child)
            if min(child.spec.quiet_seconds, child.spec.stall_seconds) < self._tick_seconds * 4:
                self._set_tick([child])
                self._last_tick = time.monotonic()

    def _is_outdated(self, preload: str) -> bool:
        """Whether starting that fork server would run new code under an old supervisor."""
        return self._launcher.is_cold(preload) and installed_at() != self._startup.installed

    def _end(self, successor: Boot | None) -> None:
        self._ending = "handover" if successor else "down"
        self.successor = successor and msgspec.structs.replace(successor, lent=self._tree.lent)

    def _forward(self) -> None:
        for child in self._tree.to_deliver:
            if (process := child.live) and process.connected and (mail := child.mailbox.take()):
                self._broker.send(process.identity, Delivery(mail, process.commits))
        self._tree.to_deliver.clear()
        for event in self._published:
            self._broker.publish(event)
        self._published.clear()
        if self._clients:
            self._answer_clients()

    def _answer_clients(self) -> None:
        tree, pid = self._tree, os.getpid()
        shown = [c for c in tree.children.values() if tree.may_run(c) and (c.live or c.is_wanted)]
        shown += [child for child in tree.children.values() if child.record.failed]
        processes = [Process("supervisor", "supervisor", pid, 0, "working")]
        for preload, server in self._launcher.pids().items():
            processes.append(Process(f"fork_server:{preload}", "fork_server", server, 0, "idle"))
        processes += [child.describe() for child in dict.fromkeys([*shown, *tree.ending()])]
        installed, last_mail = self._startup.installed, self._journal.last_mail
        receipt = Receipt(pid, installed, last_mail, list(tree.lent), processes, self._boot.python)
        for client in self._clients:
            self._broker.send(client, receipt)
        self._clients.clear()

    def _announce(self, about: str, topic: str, text: str) -> None:
        run, track = run_and_track(about)
        event = Event(topic=topic, text=text, run=run, track=track)
        self._apply("supervisor", Commit(events=[event]))
