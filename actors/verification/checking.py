"""Has the checker verify a subject. No I/O: the results come back as `Checked` messages."""

from typing import NamedTuple

from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER
from duscode.protocol.checks import Revision, Suite
from duscode.protocol.shipping.verification import Subject, Verification
from duscode.protocol.turn import Turn

_HEAD, _MERGE = "(head)", "(merge result)"


class Verifier(NamedTuple):
    turn: Turn
    run: str
    """Its terms govern the checks, and its folder keeps their logs."""
    scope: str
    reply_to: str

    def begin(
        self,
        subject: Subject,
        suite: Suite,
        ticket: int,
        baseline: Revision | None = None,
        *,
        head_stands: bool = False,
    ) -> Verification:
        """A head that holds its base is its own merge result, and is checked once.

        The head's failures are compared with `baseline`, or else with where it left the base.
        With `head_stands`, a head that has failed is not run again.
        """
        wanted = [(_HEAD, subject.head, baseline or subject.fork)]
        if subject.merged and subject.merged != subject.head:
            wanted.append((_MERGE, subject.merged, subject.base))
        for part, revision, against in wanted:
            where = (self.run, part, ticket, self.scope, self.reply_to)
            stands = head_stands and part == _HEAD
            self.turn.tell(CHECKER, m.Check(*where, suite, revision, against, stands))
        return Verification(subject, suite, ticket)

    def record(self, verification: Verification, checked: m.Checked) -> None:
        """An answer to an earlier verification changes nothing."""
        if checked.ticket != verification.ticket:
            return
        if checked.track == _HEAD:
            verification.of_head = checked.verdict
        if checked.track == _MERGE or verification.subject.merged == verification.subject.head:
            verification.of_merge = checked.verdict

    def cancel(self, verification: Verification) -> None:
        for part in () if verification.is_complete else (_HEAD, _MERGE):
            where = (self.run, part, verification.ticket, self.scope, self.reply_to)
            self.turn.tell(CHECKER, m.CancelCheck(*where))
