"""Dus's own checks of a pull request: on its head, and on what merging it would give."""

from collections.abc import Iterable

from msgspec import Struct

from duscode.protocol.checks import Revision, Suite, Verdict
from duscode.protocol.shipping.hosting import StatusState

_WORST_FIRST: tuple[StatusState, ...] = ("error", "failed", "pending", "passed")


class Status(Struct, frozen=True):
    name: str
    state: StatusState
    description: str


def worst_of(statuses: Iterable[Status]) -> StatusState:
    return min((status.state for status in statuses), key=_WORST_FIRST.index)


class Subject(Struct, frozen=True):
    """One head against one base. If either moves, it is another subject."""

    head: Revision
    base: Revision
    fork: Revision
    """Where the head left the base."""
    merged: Revision | None
    """The head itself if it holds the base. None where they conflict."""
    conflicts: tuple[str, ...] = ()
    altered: tuple[str, ...] = ()
    """The files through which it changes what the base's checks run."""

    @property
    def commits(self) -> tuple[str, str]:
        return (self.head.commit, self.base.commit)

    @property
    def adds_nothing(self) -> bool:
        return bool(self.merged and self.merged.tree == self.base.tree)

    @property
    def is_behind(self) -> bool:
        return self.fork != self.base


class Verification(Struct):
    subject: Subject
    suite: Suite
    ticket: int
    of_head: Verdict | None = None
    of_merge: Verdict | None = None

    @property
    def is_complete(self) -> bool:
        return bool(self.of_head and (self.of_merge or not self.subject.merged))

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for verdict in (self.of_head, self.of_merge) if verdict]

    @property
    def altered(self) -> list[str]:
        """With the files of tests that ran on the base, and no longer do once it is merged."""
        stopped = self.of_merge.weakened if self.of_merge else ()
        return [*dict.fromkeys([*self.subject.altered, *(f.path or "tests" for f in stopped)])]

    @property
    def is_clean(self) -> bool:
        """Both trees were checked, and nothing at all failed."""
        results = [verdict.result for verdict in self.verdicts]
        return len(results) == 2 and not any(r.problem or r.failures for r in results)
