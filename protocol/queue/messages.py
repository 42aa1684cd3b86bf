"""The messages of the queue and of parked waits."""

from typing import Literal

from msgspec import Struct

from duscode.protocol.messages import Job, Message, OfRun, OfTrack, Start
from duscode.protocol.queue.requests import Request
from duscode.protocol.waits import Parking

# To the runner, from clients.


class Enqueue(Message, frozen=True):
    """Afterwards `queue_key(name)` holds the run that took the requests. Lend that one."""

    requests: tuple[Request, ...]
    start: Start | None = None
    """The run to open for them, unless the queue's latest is no longer `start.replaces`."""
    join: str | None = None
    """The run that takes them, where none is opened. One that has ended is opened again."""
    name: str = ""
    paused: str = ""


class MoveRequest(OfRun, frozen=True):
    number: int
    position: int
    """Among the requests that have not started, from one."""


class RemoveRequests(OfRun, frozen=True):
    numbers: tuple[int, ...]


class PauseQueue(OfRun, frozen=True):
    reason: str
    """Why, and what to do. The empty one resumes it."""


class EndWait(OfRun, frozen=True):
    """Resume now, or Stop waiting."""

    track: str
    """Empty for the run's pull request."""
    how: Literal["resumed", "abandoned"]


# To the predictor, and its answer.


class Predict(Message, frozen=True):
    job: Job
    """Its track pays for the call."""
    commit: str
    requests: tuple[Request, ...]
    """All that are unfinished, in order."""
    asked: tuple[int, ...]


class Prediction(Struct, frozen=True):
    request: int
    files: tuple[str, ...] = ()
    migration: bool = False
    dependencies: bool = False
    builds_on: tuple[int, ...] = ()


class Predicted(OfRun, frozen=True):
    """A request that was asked about and is left out may touch anything."""

    asked: tuple[int, ...]
    predictions: tuple[Prediction, ...] = ()
    usd: float = 0


# Of a parked wait: from the worker, the runner's timer, the look of a poller, and its answer.


class Parked(OfTrack, frozen=True):
    parking: Parking


class WaitDue(OfTrack, frozen=True):
    pass


class Look(OfTrack, frozen=True):
    parking: Parking


class Looked(OfTrack, frozen=True):
    state: Literal["pending", "ended", "failed"]
    summary: str
    output: str = ""
    not_before: float = 0
    """A host's own limit on the next look."""
