"""What one look shows."""

from typing import Literal, NamedTuple


class Sight(NamedTuple):
    state: Literal["pending", "ended", "failed"]
    summary: str
    """A clause, for the line that says that the track is back."""
    output: str = ""
    not_before: float = 0
