"""A candidate: what a branch would become if one more change landed on it."""

from msgspec import Struct

from duscode.protocol.checks import Revision, Verdict
from duscode.protocol.findings import GuardFinding
from duscode.protocol.messages import Entry
from duscode.protocol.runs import Rebase, Setback


class Candidate(Struct):
    entry: Entry
    parent: Revision
    rebase: Rebase
    """The merged files before numbering, from which a fix would start."""
    revision: Revision | None = None
    conflict: Setback | None = None
    """Set in place of `revision`."""
    joined: tuple[str, ...] = ()
    numbered: tuple[str, ...] = ()
    findings: tuple[GuardFinding, ...] = ()
    """For a whole session, which may hold commits that no track made."""
    extent: str = ""
    number: int = 0
    verdict: Verdict | None = None
