"""What the owner asks of shipping, and what shipping asks of a run."""

from typing import Literal

from msgspec import Struct

from duscode.protocol.checks import Revision

Goal = Literal["pr", "green", "merged"]


class Checkout(Struct, frozen=True):
    folder: str
    git_dir: str
    session: str | None = None
    """It knows which of the changes there are Dus's."""


class ShipOrder(Struct, frozen=True, omit_defaults=True):
    id: str
    """Names one command, so that a repeat of its message changes nothing."""
    until: Goal | None
    """None ships nothing."""
    verify: bool = False
    """Check the open pull request now, and post the results."""
    draft: bool = False
    key: str | None = None
    checkout: Checkout | None = None
    """Where the branch is checked out, and may have uncommitted changes."""
    others: Literal["ask", "commit", "leave"] = "leave"
    """What to do with the uncommitted changes that Dus did not make."""
    message: str = ""
    """For the commit and, by its first line, the pull request's title."""


class Errand(Struct, frozen=True, omit_defaults=True):
    """Marks a track that a pull request needs."""

    kind: Literal["fix", "comment", "merge", "edit"]
    detail: str = ""
    """Logs or comments. Its worker and reviewer read them, and no commit message holds them."""
    change: Revision | None = None
    """It is made already. A worker starts only if it cannot land as it is."""
    may_decline: bool = False
    """Changing nothing, and saying why, is an answer."""

    @property
    def brings(self) -> Revision | None:
        """Others' work that it merges in, and is therefore compared with."""
        return self.change if self.kind == "merge" else None
