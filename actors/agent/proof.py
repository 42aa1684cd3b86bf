"""Proves that a model or an agent works, by having it review an empty change."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from duscode.actors.agent.assignment import Assignment, GaveUp, Halted, Reviewed
from duscode.actors.agent.engine import run_agent
from duscode.actors.drivers.copies.pool import clean_copy
from duscode.protocol.errors import DuscodeError
from duscode.protocol.inbox.cards import Answer, Question
from duscode.protocol.inbox.notices import Lapsed, Suggestion
from duscode.protocol.plan import TrackPlan
from duscode.protocol.terms import Terms
from duscode.protocol.waits import Wait

_PROMPT = (
    "This only tests the connection, and there is no change to review. Read nothing. "
    "Call submit_review now, with an empty list of findings."
)


class Proof(NamedTuple):
    problem: str
    """Empty if it answered and called a tool."""
    usd: float


def prove(terms: Terms, model: str, commit: str, environment: Mapping[str, str]) -> Proof:
    """A real call, which counts against the day's budget. It waits for no limit and no owner."""
    desk, track = _Impatient(), TrackPlan("doctor", "", ())
    with tempfile.TemporaryDirectory() as folder, clean_copy(terms.places, commit) as copy:
        run, transcript = Path(folder).name, Path(folder, "proof.jsonl")
        given = Assignment(
            "reviewer",
            terms,
            run,
            track,
            (),
            copy,
            None,
            environment,
            model,
            transcript,
            "0",
            _PROMPT,
        )
        try:
            ending = run_agent(given, desk)
        except DuscodeError as error:
            return Proof(str(error), desk.usd)
    reason = ending.reason if isinstance(ending, GaveUp | Halted) else "It gave no review."
    return Proof("" if isinstance(ending, Reviewed) else reason, desk.usd)


class _Impatient:
    def __init__(self) -> None:
        self.usd, self._last_logged = 0.0, ""

    def show(self, action: str | None = None) -> None:
        pass

    @contextlib.contextmanager
    def waiting(self, wait: Wait) -> Iterator[None]:
        if wait.what == "rate_limit":
            raise DuscodeError(self._last_logged or wait.why)
        yield

    def log(self, text: str) -> None:
        self._last_logged = text

    def notice(self, topic: str, text: str) -> None:
        pass

    def ask(self, question: Question) -> Answer:
        raise DuscodeError(self._last_logged or question.question)

    def suggest(self, offer: Suggestion | Lapsed) -> None:
        pass

    def spent(self, usd: float) -> None:
        self.usd = usd
