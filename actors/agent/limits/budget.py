"""Keeps every model call within its task's, its run's and the day's cap."""

import contextlib
import datetime
import time

import msgspec

from duscode.actors.agent.assignment import Assignment
from duscode.actors.agent.desk import Desk
from duscode.actors.agent.limits.progress import is_going_well, what_is_left
from duscode.actors.agent.limits.shared_cards import STOP, SharedCards
from duscode.actors.agent.transcript.state import Transcript
from duscode.actors.drivers.models.endpoints import Endpoint
from duscode.actors.drivers.store.ledger import Cap, Ledger, Refusal, run_account
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.inbox.notices import Lapsed, Suggestion, id_of
from duscode.protocol.scope import Scope
from duscode.protocol.waits import Wait

OFFER_AT = 0.75
"""The share of a cap, spent or reserved, at which work that goes well is offered more."""
_SMALLEST_RAISE_USD = 1
_LOOK_AGAIN_SECONDS = 0.05


class Budget:
    """The money of one conversation, with that of its helpers."""

    def __init__(
        self, assignment: Assignment, desk: Desk, ledger: Ledger, transcript: Transcript
    ) -> None:
        self._transcript = transcript
        self._assignment, self._desk, self._ledger = assignment, desk, ledger
        # A session's conversation lasts over many runs, each with its own cost.
        of_run = f"#{assignment.run}" if assignment.sitting else ""
        self._conversation = f"{assignment.transcript}{of_run}"
        self._offered: set[str] = set()
        self.run = run_account(assignment.terms.places, assignment.run)
        self.cards = SharedCards(ledger, desk)

    def reserve(self, usd: float) -> int:
        """Blocks until the money is set aside, and returns the charge to settle."""
        while isinstance(outcome := self._reserve_when_free(usd), Refusal):
            self._ask_for_more(outcome.cap)
        self._offer_more_in_time()
        return outcome

    def withdraw_offers(self) -> None:
        while self._offered:
            self._desk.suggest(Lapsed(self._offered.pop()))

    def settle(self, charge: int, usd: float, *, exact: bool = True) -> None:
        self._ledger.settle(self._conversation, charge, usd, exact=exact)
        self._desk.spent(self._ledger.spent(self._conversation))

    @property
    def is_going_well(self) -> bool:
        return is_going_well(self._transcript.turn.uses_since_steering)

    def note_unpriced(self, endpoint: Endpoint, stand_in: Endpoint | None) -> None:
        """Says once for a run how the model's calls are counted."""
        if not self._ledger.end_round(f"unpriced:{self.run}:{endpoint.name}", 0):
            return
        counted = f"at that of {stand_in.name}" if stand_in else "as $0 and no budget limits them"
        advice = (
            f"Give its price under `providers.{endpoint.provider}.prices` in your settings."
            if endpoint.provider in self._assignment.terms.settings.providers
            else "A newer Duscode may know it."
        )
        text = f"The price of {endpoint.name} is not known, so its calls count {counted}. {advice}"
        self._desk.notice("cost", text)

    def _reserve_when_free(self, usd: float) -> int | Refusal:
        with contextlib.ExitStack() as waits:
            declared = False
            while True:
                outcome = self._ledger.reserve(self._conversation, self._caps(), usd)
                if not (isinstance(outcome, Refusal) and outcome.passing):
                    return outcome
                if not declared:
                    why = f"other calls hold what is left of the {outcome.cap.kind}'s budget"
                    waits.enter_context(self._desk.waiting(Wait("budget", why)))
                    declared = True
                time.sleep(_LOOK_AGAIN_SECONDS)

    def _caps(self) -> tuple[Cap, Cap, Cap]:
        terms = self._assignment.terms
        settings = terms.settings
        if self._assignment.is_dus:
            task = Cap("task", self.run, settings.task_budget_usd)
        else:
            own = settings.workers.per_task_usd
            name = f"{self.run}/{self._assignment.track.name}"
            task = Cap("task", name, settings.task_budget_usd if own is None else own)
        day = Cap("day", datetime.date.today().isoformat(), settings.daily_budget_usd)
        return Cap("run", self.run, terms.budget_usd), task, day

    def _ask_for_more(self, cap: Cap) -> None:
        self.withdraw_offers()
        raised = self._raised(cap)
        choices = (
            Choice("more", f"Raise it to {_dollars(raised.usd)} and go on"),
            STOP,
        )
        outlook = self._outlook(cap) if self._can_judge(cap) else ""
        question = Question(
            key=_key(cap),
            kind="budget",
            question=f"{self._whose(cap)} has reached its budget of {_dollars(cap.usd)}: "
            f"the next model call could cost more than is left. {outlook}".rstrip(),
            choices=choices[::-1] if outlook and not self.is_going_well else choices,
            across_runs=cap.kind == "day",
        )
        self.cards.go_on_or_stop(question, recurs=False)
        self._ledger.raise_cap(raised)

    def _offer_more_in_time(self) -> None:
        """The work goes on meanwhile, so an owner who takes the offer never sees it stop."""
        has_begun = bool(self._transcript.turn.uses)
        for cap, spent, promised in map(self._ledger.standing, self._caps() if has_begun else ()):
            name = id_of(_key(cap))
            is_near = spent and promised >= OFFER_AT * cap.usd
            if is_near and name not in self._offered and self.is_going_well:
                self._offered.add(name)
                self._desk.suggest(self._offer(cap, spent))

    def _offer(self, cap: Cap, spent: float) -> Suggestion:
        raised = self._raised(cap)
        return Suggestion(
            _key(cap),
            "budget",
            f"{self._whose(cap)} has spent {_dollars(round(spent, 2))} of its budget of "
            f"{_dollars(cap.usd)}. {self._outlook(cap)} To raise the budget before the work has to "
            f"wait: `dus answer {id_of(_key(cap))} more`",
            (Choice("more", f"Raise it to {_dollars(raised.usd)}"), Choice("not_now", "Not now")),
            subject=msgspec.json.encode(raised).decode(),
            run=self._assignment.run,
        )

    def _raised(self, cap: Cap) -> Cap:
        step = next(base.usd for base in self._caps() if base.kind == cap.kind)
        return cap._replace(usd=cap.usd + max(step, _SMALLEST_RAISE_USD))

    def _whose(self, cap: Cap) -> str:
        owner = "Dus" if self._assignment.is_dus else self._assignment.track.name
        return {"task": f"The task of {owner}", "run": "This run", "day": "Today's work"}[cap.kind]

    def _can_judge(self, cap: Cap) -> bool:
        """One agent's progress says little about a cap that others share."""
        is_own = cap.kind == "task" or self._assignment.is_dus
        return is_own and bool(self._transcript.turn.uses)

    def _outlook(self, cap: Cap) -> str:
        if not self.is_going_well:
            return "It keeps repeating itself, so more money is unlikely to help."
        who = "It" if self._can_judge(cap) else f"The track {self._assignment.track.name}"
        if self._assignment.role == "reviewer":
            return f"{who} is built, and only its review is left."
        uses = self._transcript.turn.uses
        changed = {path for use in uses for path in use.changed}
        named = self._assignment.track.files if self._assignment.role == "worker" else ()
        untouched = [entry for entry in named if not any(map(Scope((entry,)).allows, changed))]
        left = what_is_left(uses, untouched, self._ledger.spent(self._conversation))
        return f"{who} is going well. {left}"


def _key(cap: Cap) -> str:
    return f"budget:{cap.key}:{cap.usd:.6f}"


def _dollars(usd: float) -> str:
    return f"${usd:.2f}" if round(usd, 2) == round(usd, 6) else f"${usd:.4f}"
