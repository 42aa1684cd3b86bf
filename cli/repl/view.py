"""What is known of the session, as the screen shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

from duscode.cli.repl.drawing.board import MARKS
from duscode.cli.terminal import Line
from duscode.protocol.inbox.cards import Card
from duscode.protocol.report import Report
from duscode.protocol.settings import Mode

SUGGESTION = "suggestion"
"""The kind of a card that stands for a suggestion, which waits until the owner turns to it."""


@dataclass(frozen=True)
class View:
    reports: Sequence[Report] = ()
    """The runs that are on the board."""
    cards: Sequence[Card] = ()
    writing: Sequence[Line] = ()
    """The end of a reply that is still arriving."""
    doing: str = ""
    """What Dus is at. It is empty between turns."""
    since: float = 0.0
    extras: Sequence[Line] = ()
    """Rows under the board, such as messages that wait their turn."""
    title: str = ""
    branch: str = ""
    cost: str = ""
    mode: Mode | None = None

    @property
    def is_lively(self) -> bool:
        """Something on the screen turns."""
        running = (report for report in self.reports if report.state == "running")
        return bool(self.doing) or any(t.status not in MARKS for r in running for t in r.tracks)
