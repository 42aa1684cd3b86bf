"""One thing that can be removed."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from duscode.protocol.errors import DuscodeError

Kind = Literal["copy", "session", "branch", "logs", "record", "events", "spending", "cache"]


class Outcome(Struct, frozen=True):
    kind: Kind
    what: str
    action: Literal["removed", "would_remove", "kept", "failed"]
    reason: str = ""


class Chore(NamedTuple):
    kind: Kind
    what: str
    remove: Callable[[], object] | None
    """None for something that stays."""
    reason: str = ""

    def do(self, *, dry_run: bool) -> Outcome:
        """A chore that fails hinders no other."""
        if not self.remove:
            return Outcome(self.kind, self.what, "kept", self.reason)
        if dry_run:
            return Outcome(self.kind, self.what, "would_remove", self.reason)
        try:
            self.remove()
        except (DuscodeError, OSError) as error:
            return Outcome(self.kind, self.what, "failed", str(error))
        return Outcome(self.kind, self.what, "removed", self.reason)
