"""What travels over the bus. The supervisor reads these, and never the messages inside them."""

import msgspec
from msgspec import Struct, field

from duscode.protocol.bus.children import ChildSpec, Order, Process
from duscode.protocol.bus.events import Event
from duscode.protocol.places import Places
from duscode.protocol.waits import Wait

MAX_FRAME_BYTES = 256 * 1024 * 1024
Environment = dict[bytes, bytes]
AWAKE = "awake/"
"""Each state under this key is a time, until which the supervisor does not end for being idle."""
WHEN_IDLE = "&"
"""Before a preload that no actor should wait for."""


class Boot(Struct, frozen=True):
    """All that a supervisor needs to start. It arrives on standard input, never on disk."""

    places: Places
    children: tuple[ChildSpec, ...]
    preloads: dict[str, tuple[str, ...]]
    """For each fork server, the modules to import and each `module:function WORD…` to call."""
    inbox: str
    """Who is told of messages that are set aside."""
    python: str
    environment: Environment
    """The kernel's own few variables. It holds no key."""
    idle_seconds: float = 60
    fork: bool = True
    lent: dict[str, Environment] = {}


class Frame(Struct, tag=True, omit_defaults=True):
    pass


class Commit(Frame):
    """One or more turns. All of it is journalled in one transaction, or none of it."""

    acks: list[int] = field(default_factory=list)
    mail: list[tuple[str, bytes]] = field(default_factory=list)
    timers: list[tuple[float, str, bytes]] = field(default_factory=list)
    states: dict[str, bytes | None] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    durable: bool = False
    """Sync to disk before anything is forwarded."""


class Ready(Frame):
    """An actor has connected."""


class Progress(Frame):
    """Proof that an actor is getting on. Not journalled."""

    action: str | None = None
    wait: Wait | None = None


class Lend(Frame):
    """Give a scope's children this environment, unless they have one. Kept in memory only."""

    scope: str
    environment: Environment


class Warm(Frame):
    """Start this fork server now, since an actor will soon need it."""

    preload: str


class Prune(Frame):
    """Drop the events from before this time."""

    before: float


class Ping(Frame):
    pass


class Shutdown(Frame):
    successor: Boot | None = None
    """Hand the lock and the lent environments to a supervisor started with this."""


Inbound = Commit | Ready | Progress | Lend | Warm | Prune | Ping | Shutdown


class Delivery(Struct, array_like=True):
    mail: list[tuple[int, bytes]]
    commits: int
    """How many of the actor's commits the journal holds."""


class Receipt(Struct):
    """The supervisor's reply to any frame from a client."""

    pid: int
    installed: float
    """When the code that it runs was installed."""
    last_mail: int
    """The id of the newest message in the journal."""
    lent: list[str]
    processes: list[Process]
    python: str = ""


encode_frame = msgspec.msgpack.Encoder().encode
