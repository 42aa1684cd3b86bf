"""What happened, for monitors and history. Nothing is ever recovered from an event."""

from msgspec import Struct


class Event(Struct, kw_only=True):
    seq: int = 0
    """Rises by one, in the order of commit."""
    time: float = 0.0
    """Seconds since the epoch."""
    topic: str
    """Dotted words, such as `track.merged`."""
    source: str = ""
    """The actor that emitted it."""
    run: str | None = None
    track: str | None = None
    text: str = ""
    """One line for people."""
