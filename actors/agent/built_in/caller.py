"""Gets a reply from a model whatever happens: pays for it, waits, falls back or asks the owner."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from genai_prices import Usage
from pydantic_ai.messages import ModelResponse

from duscode.actors.agent.assignment import Assignment
from duscode.actors.agent.built_in.provider_card import advising_a_stop, provider_card
from duscode.actors.agent.built_in.tokens import tokens_in_message
from duscode.actors.agent.desk import Desk
from duscode.actors.agent.limits.budget import Budget
from duscode.actors.agent.limits.holds import wait_out
from duscode.actors.agent.transcript.lines import Paid
from duscode.actors.drivers.models.client import ModelClient, Request
from duscode.actors.drivers.models.endpoints import Endpoint, find_endpoint
from duscode.actors.drivers.models.failures import ModelFailure, Trouble
from duscode.actors.drivers.models.prices import cost_of, most_for, stand_in_for
from duscode.actors.drivers.store.ledger import Hold, Ledger
from duscode.actors.guards.masking import Masker

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60
# Tries before the owner is asked: about two hours of rate limits, or a quarter hour of outage.
PATIENCE = {
    Trouble.RATE_LIMIT: 120,
    Trouble.DAILY_QUOTA: 3,
    Trouble.OUTAGE: 20,
    Trouble.UNREACHABLE: 20,
    Trouble.CUT: 8,
}
# A server that has never answered is more likely a wrong address than an outage.
PATIENCE_WITH_A_STRANGER = 6
CREDIT_RECHECK_SECONDS = 300


class Overflow(Exception):
    """The request is more than the model can take in."""


class Caller:
    def __init__(
        self, assignment: Assignment, desk: Desk, ledger: Ledger, masker: Masker, budget: Budget
    ) -> None:
        self._assignment, self._desk, self._ledger = assignment, desk, ledger
        self._masker, self._budget = masker, budget
        self._client = ModelClient(assignment.environment)
        self._no_credit: dict[str, float] = {}
        self._on_fallback = self._overruled = False

    def close(self) -> None:
        self._client.close()

    def context_window(self, model: str) -> int | None:
        return self._client.context_window(self._endpoint(model))

    @contextmanager
    def reply(self, model: str, request: Request) -> Iterator[tuple[ModelResponse, Paid]]:
        """Record the reply in the block; it is settled after. Raises `Overflow` or `Stopped`."""
        tiers = self._assignment.terms.models
        names = dict.fromkeys(filter(None, (model, tiers.fallback if tiers else None)))
        endpoints = [self._endpoint(name) for name in names]
        tries: Counter[tuple[str, bool]] = Counter()
        while True:
            endpoint = self._first_free(endpoints)
            try:
                reply, paid = self._call(endpoint, request)
                break
            except ModelFailure as failure:
                if request.listener:
                    request.listener.end_reply(cut_off=True)
                if failure.trouble is Trouble.OVERFLOW:
                    raise Overflow(self._masker.mask(str(failure))) from None
                # Each try at a daily quota costs a day, so those are counted apart.
                kind = endpoint.name, failure.trouble is Trouble.DAILY_QUOTA
                tries[kind] += 1
                if not self._wait_out(failure, endpoint, endpoints, tries[kind], request):
                    self._ask_owner(failure, endpoint)
                    tries.clear()
        yield reply, paid  # Before all else, since a reply that is lost is paid for again.
        self._budget.settle(paid.charge, paid.usd)
        self._note_switch(endpoint, endpoints[0])
        if request.listener:
            request.listener.end_reply()

    def _endpoint(self, model: str) -> Endpoint:
        return find_endpoint(model, self._assignment.terms.settings, self._assignment.environment)

    def _call(self, endpoint: Endpoint, request: Request) -> tuple[ModelResponse, Paid]:
        priced = self._priced(endpoint)
        most = most_for(priced, request.input_tokens, request.output_limit) or 0
        charge = self._budget.reserve(most)
        began = time.monotonic()
        try:
            # No wait is declared: each piece of the reply is activity, and silence is a stall.
            reply = self._client.call(endpoint, request, self._desk.show)
        except BaseException as error:
            billed = error.billed if isinstance(error, ModelFailure) else True
            self._budget.settle(charge, most if billed else 0, exact=not billed)
            raise
        guess = Usage(input_tokens=request.input_tokens, output_tokens=tokens_in_message(reply))
        usd = cost_of(priced, reply.usage if reply.usage.input_tokens else guess)
        return reply, Paid(charge, usd or 0, time.monotonic() - began)

    def _priced(self, endpoint: Endpoint) -> Endpoint:
        """The model at whose price its calls count. A bill must not escape the caps."""
        if most_for(endpoint, 1, 1) is not None:
            return endpoint
        stand_in = stand_in_for(endpoint)
        self._budget.note_unpriced(endpoint, stand_in)
        return stand_in or endpoint

    def _first_free(self, endpoints: list[Endpoint]) -> Endpoint:
        """The first model that nothing holds back. Waits until there is one."""
        while True:
            holds = []
            for endpoint in self._with_credit(endpoints):
                hold = self._ledger.held(endpoint.url) or self._ledger.held(_subject(endpoint))
                if not hold:
                    return endpoint
                holds.append(hold)
            wait_out(min(holds), self._desk, self._assignment, 2 * LONGEST_PAUSE_SECONDS)

    def _with_credit(self, endpoints: list[Endpoint]) -> list[Endpoint]:
        return [each for each in endpoints if self._no_credit.get(each.name, 0) < time.time()]

    def _wait_out(
        self,
        failure: ModelFailure,
        endpoint: Endpoint,
        endpoints: list[Endpoint],
        tries: int,
        request: Request,
    ) -> bool:
        """Put a hold on what failed. False where only the owner can help."""
        trouble = failure.trouble
        why = f"{endpoint.name} {trouble.value}"
        self._desk.log(f"{why}: {self._masker.mask(str(failure))}")
        if self._assignment.role == "predictor":
            return False  # Its tries would hold back the very work that it is meant to speed up.
        if trouble is Trouble.NO_CREDIT:
            self._no_credit[endpoint.name] = time.time() + CREDIT_RECHECK_SECONDS
            return bool(self._with_credit(endpoints)) and not self._is_in_doubt
        has_answered = any(isinstance(message, ModelResponse) for message in request.messages)
        stranger = trouble is Trouble.UNREACHABLE and not has_answered
        if tries >= (PATIENCE_WITH_A_STRANGER if stranger else PATIENCE.get(trouble, 0)):
            return False
        pause = min(FIRST_PAUSE_SECONDS * 2 ** (tries - 1), LONGEST_PAUSE_SECONDS)
        pause = max(pause * random.uniform(1, 1.25), failure.retry_after or 0)
        subject = endpoint.url if trouble is Trouble.RATE_LIMIT else _subject(endpoint)
        self._ledger.hold(subject, Hold(time.time() + pause, why))
        return True

    @property
    def _is_in_doubt(self) -> bool:
        """Whether the work is not worth other money without the owner's word."""
        return not (self._budget.is_going_well or self._overruled)

    def _ask_owner(self, failure: ModelFailure, endpoint: Endpoint) -> None:
        said = self._masker.mask(str(failure))
        card = provider_card(self._budget.run, endpoint, failure.trouble, said)
        if in_doubt := failure.trouble is Trouble.NO_CREDIT and self._is_in_doubt:
            card = advising_a_stop(card, self._assignment.track.name)
        self._budget.cards.go_on_or_stop(card, recurs=True)
        self._overruled |= in_doubt
        self._no_credit.clear()

    def _note_switch(self, used: Endpoint, first: Endpoint) -> None:
        if self._on_fallback != (used is not first):
            self._on_fallback = used is not first
            state = (
                f"cannot be used for now, so {used.name} stands in"
                if self._on_fallback
                else "is back"
            )
            topic = "fallback" if self._on_fallback else "fallback_left"
            self._desk.notice(topic, f"{first.name} {state}.")


def _subject(endpoint: Endpoint) -> str:
    """A rate limit holds a whole provider. An overload may be one model's alone."""
    return f"{endpoint.url} {endpoint.model}"
