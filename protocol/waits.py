"""The one way to say that something is being waited for."""

from typing import Literal

from msgspec import Struct


class Wait(Struct, frozen=True, omit_defaults=True):
    """Read by the board, which shows it, and by the stall watch, which does not count it."""

    what: Literal["card", "job", "slot", "model", "rate_limit", "budget", "track", "restart"]
    why: str
    next_look: float | None = None
    """When it is looked at again, in seconds since the epoch."""
    deadline: float | None = None
    """After this time the wait no longer explains a silence."""
