"""One turn of work for an agent, and the ways in which it can end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from duscode.actors.drivers.copies.copy import Copy
from duscode.protocol.findings import Finding
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.settings import Mode
from duscode.protocol.terms import Terms
from duscode.protocol.waits import Parking, Waited

if TYPE_CHECKING:
    from duscode.actors.agent.sitting import Sitting
    from duscode.actors.agent.team import Team
    from duscode.actors.drivers.shell.shell import Shell

Role = Literal["lead", "worker", "reviewer", "helper", "predictor", "scribe"]


@dataclass(frozen=True)
class Assignment:
    role: Role
    terms: Terms
    run: str
    track: TrackPlan
    """Its name labels approvals. Its files and `shared_files` are the scope."""
    shared_files: tuple[str, ...]
    copy: Copy
    shell: "Shell | None"
    """None for the reviewer, who runs nothing."""
    environment: Mapping[str, str] = field(repr=False)
    """The run's, with its keys."""
    model: str
    """As `provider:model`."""
    transcript: Path
    """One conversation, over all rounds of a track."""
    turn: str
    """Names this turn. A turn that the transcript knows is resumed; a new one adds `prompt`."""
    prompt: str
    team: "Team | None" = None
    sitting: "Sitting | None" = None
    """For Dus in a session."""
    leave: Callable[[], tuple[Mode, bool]] | None = None
    """The mode, and whether the plan's workers are approved. Both may change during a turn."""
    queued: bool = False
    """It serves a queued request, beside others of its role."""
    parks: bool = False
    """Whoever runs it catches `Parks`, and gives it this turn again once the wait is over."""
    waited: Waited | None = None
    setback: str = ""
    """The kind of setback that this round is to mend."""

    @property
    def is_dus(self) -> bool:
        """Whether the owner knows it as Dus, and not by its track's name."""
        return self.role == "lead" and not self.queued


class Parks(Exception):
    """The turn is set aside, where it is, until this wait is over."""

    def __init__(self, parking: Parking) -> None:
        super().__init__(parking.wait.why)
        self.parking = parking


class Replied(Struct, frozen=True, tag="replied"):
    """A plain reply: a worker's report, or the lead's answer."""

    text: str


class Planned(Struct, frozen=True, tag="planned"):
    plan: Plan


class Reviewed(Struct, frozen=True, tag="reviewed"):
    findings: tuple[Finding, ...]
    lessons: tuple[str, ...] = ()


class GaveUp(Struct, frozen=True, tag="gave_up"):
    """The agent could not do the work, or ran into one of its limits."""

    reason: str


class Halted(Struct, frozen=True, tag="halted"):
    """The owner chose to stop on a budget or provider card. The same turn can be resumed."""

    reason: str


Ending = Replied | Planned | Reviewed | GaveUp | Halted
