"""A supervised actor: its record, its mail and, while it runs, its process."""

from typing import Any

from duscode.protocol.bus.children import Process
from duscode.supervisor.incarnation import Incarnation
from duscode.supervisor.mailbox import Mailbox
from duscode.supervisor.restarts import Record
from duscode.supervisor.stall_watch import Pace, StallWatch


class Child:
    def __init__(self, record: Record, mailbox: Mailbox) -> None:
        self.record = record
        self.spec = record.spec
        self.mailbox = mailbox
        self.watch = StallWatch(record.spec)
        self.process: Incarnation | None = None
        self.restart_at: float | None = None
        """On the monotonic clock, after a crash."""

    @property
    def live(self) -> Incarnation | None:
        """Its process, unless that is fenced."""
        return self.process if self.process and self.process.fenced_at is None else None

    @property
    def is_wanted(self) -> bool:
        needed = self.spec.restart == "permanent" or self.mailbox.waiting
        return bool(needed or self.restart_at is not None) and not self.record.failed

    @property
    def has_work(self) -> bool:
        """An open card alone is no work: its asker resumes from the journal."""
        on_card = self.watch.wait is not None and self.watch.wait.what == "card"
        return bool(self.mailbox.waiting) and not on_card and not self.record.failed

    def describe(self) -> Process:
        state: Any = "idle"
        if self.record.failed:
            state = "failed"
        elif not self.live:
            state = "restarting"
        elif not self.live.connected:
            state = "starting"
        elif self.mailbox.waiting:
            state = Pace.QUIET.value if self.watch.pace is Pace.STALLED else self.watch.pace.value
        return Process(
            name=self.spec.name,
            kind=self.spec.kind,
            pid=self.process.pid if self.process else None,
            restarts=self.record.restarts,
            state=state,
            scope=self.spec.scope,
            action=self.watch.action,
            last_activity=self.watch.last_activity,
            wait=self.watch.wait,
        )
