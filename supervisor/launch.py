"""What one incarnation of an actor is told as it starts."""

import struct

from msgspec import Struct

from duscode.protocol.bus.frames import Environment
from duscode.protocol.places import Places

NUMBER = struct.Struct("!I")
"""The launch's length on the way down the lifeline, and the pid on the way up."""
FENCE: list[int] = []
"""In an actor's process, its lifeline. No successor starts while any process holds it open."""


class Launch(Struct, frozen=True):
    name: str
    actor: str
    identity: bytes
    attempt: int
    """How often this child has been started before."""
    places: Places
    inbox: str
    environment: Environment
