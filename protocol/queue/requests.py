"""The facts that the runner keeps of a run's queue."""

from msgspec import Struct

MOST_REQUESTS = 100
ANY_FILE = ("**",)
HELD_QUEUE_KEY = "held-queue"
"""Holds the id of the run whose queue is `behind` others."""


def queue_key(name: str = "") -> str:
    """Holds the id of the run that has this queue. `dus queue` has no name; a session's has."""
    return f"queue/{name}"


class Request(Struct, omit_defaults=True):
    """It starts as one track of Dus's, which a plan or an answer may replace."""

    text: str
    key: str
    """The client's, so that a repeated message adds nothing."""
    number: int = 0
    follows: bool = False
    """Its words say that it builds on the request before it."""
    touches: tuple[str, ...] | None = None
    """The predicted files, and those that it was seen to change. None until it is predicted."""
    series: tuple[str, ...] = ()
    """What it takes that only one can have at a time, such as migration numbers."""
    shared_files: tuple[str, ...] = ()
    """Those of its plan."""
    reply: str | None = None
    """Dus's answer, where the request needed no change."""


class Queue(Struct, omit_defaults=True):
    requests: list[Request] = []
    """In the order in which they start."""
    keys: list[str] = []
    """Of all that were ever added, the removed ones too. A request's number is its place here."""
    predicting: tuple[int, ...] = ()
    """The requests that the predictor is being asked about."""
    paused: str = ""
    """Why no further request starts, and what to do about it."""
    behind: tuple[str, ...] = ()
    """The runs that were continued with it. No further request starts while one is at work."""

    def numbered(self, number: int | None) -> Request | None:
        return next((request for request in self.requests if request.number == number), None)
