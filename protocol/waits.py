"""The one way to say that something is being waited for."""

from typing import Literal

from msgspec import Struct

Outside = Literal["time", "command", "ci", "review", "merge_queue", "rate_limit"]
"""What a track can be parked on."""


class Wait(Struct, frozen=True, omit_defaults=True):
    """Read by the board, which shows it, and by the stall watch, which does not count it."""

    what: Literal["card", "job", "slot", "budget", "track", "restart"] | Outside
    why: str
    next_look: float | None = None
    """When it is looked at again, in seconds since the epoch."""
    deadline: float | None = None
    """After this time the wait no longer explains a silence, and a parked one has failed."""


class Parking(Struct, frozen=True, omit_defaults=True):
    """A wait for which a track gives up its worker, and how to look at it."""

    wait: Wait
    call: int | None = None
    """The number of the agent's tool call, which stays open until the wait is over."""
    command: str = ""
    copy: tuple[str, str] = ("", "")
    """Where the command runs: the track's folder, and its git directory."""
    in_place: bool = False
    """That folder is a session's, where a file that no command may read can appear at any time."""
    network: bool = False
    pull_request: int | None = None
    every: float = 0
    """Seconds between looks. With none, the wait is over at its next look."""
    output: str = ""
    """What the latest look showed."""


class Waited(Struct, frozen=True, omit_defaults=True):
    """How a parked wait came to its end."""

    parking: Parking
    how: Literal["ended", "failed", "resumed", "abandoned"]
    """The last two are the owner's Resume now and Stop waiting."""
    summary: str = ""
