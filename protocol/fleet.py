"""What is known of the fleet: the machines that run checks and commands for this one."""

from msgspec import Struct

from duscode.protocol.messages import OfRun
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn

FLEET_KEY = "fleet"


class FleetRoom(Struct, frozen=True):
    slots: int = 0
    problem: str = ""
    """Why work runs on this machine instead."""

    @property
    def note(self) -> str:
        return self.problem and f"Work runs on this machine, because {self.problem}."


class FleetSeen(OfRun, frozen=True):
    """To the checker, from a child that has just looked at the fleet."""

    scope: str
    room: FleetRoom


def check_slots(turn: Turn, terms: Terms) -> int:
    """How many checks can run at once: on the fleet while it has room, or else here."""
    room = turn.load(FLEET_KEY, FleetRoom) if terms.settings.fleet.scheduler else None
    return room.slots if room and room.slots else terms.check_slots
