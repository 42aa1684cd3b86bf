"""The feedback list: the steps that Duscode's own rules blocked. It stays on this machine."""

import hashlib

from msgspec import Struct

from duscode.protocol.turn import Turn

FEEDBACK = "feedback/"


class Blocked(Struct, frozen=True):
    time: float
    run: str
    track: str | None
    text: str


def note_blocked(turn: Turn, step: Blocked) -> None:
    """A step that is blocked again in the same track is listed once."""
    digest = hashlib.sha256(f"{step.track}\0{step.text}".encode()).hexdigest()[:16]
    turn.save(f"{FEEDBACK}{step.run}/{digest}", step)
