"""How an actor is supervised, as data, and what can be asked of the supervisor about it."""

from typing import Literal

from msgspec import Struct

from duscode.protocol.waits import Wait


class ChildSpec(Struct, frozen=True, omit_defaults=True):
    name: str
    """Its address: `kind`, or `kind/run/…` for an actor that serves one run."""
    actor: str
    """`module:Class`."""
    restart: Literal["permanent", "transient"] = "transient"
    """A permanent child starts with the supervisor, a transient one when it has mail."""
    set_aside: bool = False
    """It serves many runs, so one message that keeps crashing it is taken out of its way."""
    parent: str | None = None
    """Told when the restart limit is passed. With no parent there is no limit."""
    scope: str | None = None
    """It runs only while a client has lent an environment under this name."""
    preload: str = "plain"
    """The fork server that starts it."""
    intensity: int = 5
    period: float = 60
    """The limit: more than `intensity` crashes within `period` seconds."""
    quiet_seconds: float = 300
    stall_seconds: float = 600
    linger_seconds: float | None = None
    """A transient child with no mail for this long ends, and gives its memory back."""

    @property
    def kind(self) -> str:
        return self.name.partition("/")[0]


def run_and_track(name: str) -> tuple[str | None, str | None]:
    """The run that an address serves, and the track of `kind/run/track/ticket`."""
    parts = name.split("/")
    of_track = parts[0] in ("lead", "worker", "reviewer", "poller") and len(parts) == 4
    return (parts[1] if len(parts) > 1 else None, parts[2] if of_track else None)


class Spawn(Struct, frozen=True, tag=True):
    """Add a child. One that exists is left as it is, or revived if it had failed."""

    spec: ChildSpec


class Revive(Struct, frozen=True, tag=True):
    """Give a child that passed its restart limit a new start."""

    name: str


class Remove(Struct, frozen=True, tag=True):
    """End a child for good, and drop its mail."""

    name: str


class Revoke(Struct, frozen=True, tag=True):
    """Forget a lent environment. Its children end, and carry on when it is lent again."""

    scope: str


class Share(Struct, frozen=True, tag=True):
    """Lend one scope's environment to another, unless that has one."""

    scope: str
    to: str


Order = Spawn | Revive | Remove | Revoke | Share


class ActorFailed(Struct, frozen=True, tag=True):
    """To a parent: its child passed the restart limit. The child's mail is kept."""

    name: str
    error: str
    at: float


class SetAside(Struct, frozen=True, tag=True):
    """To the inbox: a message could not be read, or kept crashing its actor."""

    name: str
    body: bytes
    error: str
    at: float


class Process(Struct, frozen=True):
    """One row of `dus ps`."""

    name: str
    kind: str
    pid: int | None
    restarts: int
    state: Literal["starting", "idle", "working", "waiting", "quiet", "restarting", "failed"]
    scope: str | None = None
    action: str = ""
    last_activity: float | None = None
    wait: Wait | None = None
