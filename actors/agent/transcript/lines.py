"""The lines of a transcript's file."""

import msgspec
from msgspec import Struct

from duscode.actors.agent.assignment import Ending
from duscode.actors.agent.limits.progress import Use

VERSION = 1


class Line(Struct, frozen=True, tag=str.lower, omit_defaults=True):
    """One line of the file."""


class Opened(Line, frozen=True):
    version: int


class Began(Line, frozen=True):
    turn: str
    prompt: str
    request: str = ""
    """In a session, the run. Its first turn starts a new request in the same conversation."""


class Paid(Struct, frozen=True):
    charge: int
    usd: float
    seconds: float


class Answered(Line, frozen=True):
    """The model's reply, in the model library's own format."""

    reply: msgspec.Raw
    paid: Paid


class Started(Line, frozen=True):
    """The first open call is about to change something, and must not be made twice."""


class Dozed(Line, frozen=True):
    """The first open call's command was ended in a long sleep, and goes on after a parked wait."""

    output: str


class Returned(Line, frozen=True):
    """The result of the first open call."""

    text: str
    failed: bool = False
    seconds: float = 0
    ending: Ending | None = None
    changed: tuple[str, ...] = ()


class Reminded(Line, frozen=True):
    text: str


class Told(Line, frozen=True):
    """Notes from the rest of the run, read between two steps."""

    notes: tuple[str, ...]


class Steered(Line, frozen=True):
    """It went in circles, and the owner has it go on."""

    text: str
    model: str = ""


class Restricted(Line, frozen=True):
    """A read-only skill, with this text, is in use until the turn ends."""

    text: str


class Briefed(Line, frozen=True):
    """An installed agent's session has been told what Dus knows, as this digest names it."""

    digest: str


class Compacted(Line, frozen=True):
    """From here on, this text stands for all that came before."""

    text: str
    paid: Paid | None = None


class Joined(Line, frozen=True):
    """An installed agent keeps the conversation itself, under this name."""

    session: str


class Requested(Line, frozen=True):
    """An installed agent calls one of Duscode's tools."""

    name: str
    arguments: str


class Decided(Line, frozen=True):
    """The owner has answered an installed agent's request for permission."""


class Reported(Line, frozen=True):
    """An installed agent's steps and time since the last report, and its prompt's whole cost."""

    paid: Paid
    steps: int = 0
    session_usd: float | None = None
    use: Use | None = None


class Faulted(Line, frozen=True):
    """An installed agent has failed in this way so many times in a row."""

    fault: str
    times: int


class Ended(Line, frozen=True):
    ending: Ending


OfInstalled = Joined | Briefed | Requested | Decided | Reported | Faulted
_OfBuiltIn = Answered | Dozed | Told | Compacted | Restricted
Record = Opened | Began | Started | Returned | Reminded | Steered | Ended | _OfBuiltIn | OfInstalled
