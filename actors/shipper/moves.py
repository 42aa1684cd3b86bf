"""The few things that a shipment can do next: a step, an errand, a card, a wait, or its end."""

from functools import cached_property

from msgspec.structs import replace

from duscode.actors.verification.checking import Verifier
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX, RUNNER
from duscode.protocol.bus.children import ChildSpec, Remove, Spawn
from duscode.protocol.checks import Suite
from duscode.protocol.inbox.cards import Answer, Question, card_id
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import Run, Track, in_order, run_key, track_key
from duscode.protocol.shipping import shipment as s
from duscode.protocol.shipping import steps
from duscode.protocol.shipping.orders import Errand
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn

_CHILDREN = {
    "clerk": "duscode.actors.shipper.clerk.actor:Clerk",
    "log_reader": "duscode.actors.ci_watcher.actor:LogReader",
}
_LINGER_SECONDS = {"clerk": 120, "log_reader": 10}
_PERIOD_SECONDS = 3600
_WITH_A_CARD_OPEN = (steps.Gather, steps.Look, steps.Describe, steps.Respond, steps.PostStatuses)
_SYNCED = (steps.Push, steps.Merge)


class Moves:
    """Each move returns True, so that a stage can end with `return moves.wait(...)`."""

    def __init__(self, turn: Turn, run: Run, terms: Terms, shipment: s.Shipment) -> None:
        self.turn = turn
        self.run = run
        self.terms = terms
        self.shipment = shipment
        self.name = s.shipper_of(run.id)
        self.verifier = Verifier(turn, run.id, run.id, self.name)
        self.took_answer = False

    @property
    def sight(self) -> steps.Sight:
        assert self.shipment.sight
        return self.shipment.sight

    @property
    def suite(self) -> Suite:
        return self.terms.suite(self.run.epoch).with_also(self.sight.release_checks)

    @property
    def local_counts(self) -> bool:
        return self.terms.settings.local_ci.counts_for_merging or "count" in self.shipment.consents

    @cached_property
    def runs(self) -> list[Run]:
        """Those whose work this pull request holds, oldest first."""
        checkout, branch = self.shipment.order.checkout, self.run.branch
        session = self.run.session or (checkout.session if checkout else None)
        runs = sorted(self.turn.scan(run_key(""), Run), key=lambda run: run.started)
        runs = [r for r in runs if r.branch == branch or (session and r.session == session)]
        others = (self.turn.load(s.shipment_key(r.id), s.Shipment) for r in runs)
        ends = (n for n, other in enumerate(others) if other and other.state != "open")
        since = runs[max(ends, default=-1) + 1 :]  # Earlier ones were another pull request's.
        return [run for run in since if run.branch in (branch, None)] or [self.run]

    @cached_property
    def tracks(self) -> list[Track]:
        return [track for run in self.runs for track in self.tracks_of(run)]

    def tracks_of(self, run: Run) -> list[Track]:
        """Without those of an earlier pull request."""
        tracks = in_order(self.turn.scan(track_key(run.id), Track))
        return [track for track in tracks.values() if not track.is_shipped]

    def next_ticket(self) -> int:
        self.shipment.ticket += 1
        return self.shipment.ticket

    def do(self, step: steps.Step, doing: str = "") -> bool:
        kind = "log_reader" if isinstance(step, steps.Diagnose) else "clerk"
        spec = ChildSpec(
            f"{kind}/{self.run.id}",
            _CHILDREN[kind],
            parent=INBOX,
            scope=self.run.id,
            period=_PERIOD_SECONDS,
            linger_seconds=_LINGER_SECONDS[kind],
        )
        self.shipment.step = (self.next_ticket(), step)
        self.shipment.doing = doing or self.shipment.doing
        self.turn.order(Spawn(spec))
        self.turn.tell(spec.name, s.Do(self.run.id, *self.shipment.step))
        if not isinstance(step, _WITH_A_CARD_OPEN):
            self.withdraw()
        if isinstance(step, _SYNCED):
            self.turn.sync()
        return True

    def look(self) -> bool:
        self.shipment.stale, self.shipment.looked_at = False, self.turn.now
        sight, push = self.shipment.sight, self.shipment.last_push
        rules = sight.rules if sight and not sight.rules.unknown else None
        return self.do(steps.Look(self.shipment.number, rules, push.head if push else None))

    def errand(self, title: str, goal: str, errand: Errand, done: str = "") -> bool:
        name = f"dus-{errand.kind}-{self.next_ticket()}"
        plan = TrackPlan(name, goal, ("**",), title, done)
        self.shipment.errand, self.shipment.wanted = (name, errand), self.sight.local.head.tree
        self.turn.tell(RUNNER, s.RunErrand(self.run.id, plan, errand, self.sight.local.head))
        self.emit("ship.errand", f"{name}: {title}")
        return self.wait(f"{name}: {title}")

    def ask(self, question: Question) -> Answer | None:
        """The answer, once, if the owner has just given it to this very question.

        Otherwise its card is open. Any other move in between voids an answer.
        """
        shipment, asked = self.shipment, self.shipment.asked
        if asked and asked.about == question.key and asked.answer:
            shipment.asked, self.took_answer = None, True
            return asked.answer
        if not asked or asked.about != question.key:
            self.withdraw()
            key = f"ship/{self.next_ticket()}"  # The inbox would repeat an earlier answer.
            shipment.asked = s.Asked(question.key, card_id(self.run.id, key))
            self.turn.tell(INBOX, m.Ask(replace(question, key=key), self.name, self.run.id))
        assert shipment.asked
        shipment.doing = f"needs you, on card {shipment.asked.card}"
        return None

    def wait(self, why: str, until: float | None = None) -> bool:
        self.withdraw()
        if why != self.shipment.doing and not self.shipment.errand:
            self.emit("ship.waiting", f"{why[0].upper()}{why[1:]}")
        self.shipment.doing = why
        return self.wake_at(until)

    def wake_at(self, due: float | None) -> bool:
        """Look at the host again by then, whether or not the watcher has news."""
        shipment = self.shipment
        if due is not None and (shipment.alarm is None or due < shipment.alarm):
            shipment.alarm = due
            self.turn.tell_at(due, self.name, s.Stir(self.run.id, "alarm"))
            self.turn.keep_awake(self.name, due)
        return True

    def end(self, how: str, *, reached: bool, topic: str = "ship.ended") -> bool:
        shipment, turn = self.shipment, self.turn
        self.withdraw()
        if shipment.verification and not shipment.verification.is_complete:
            self.verifier.cancel(shipment.verification)
            shipment.verification = None
        shipment.over, shipment.reached, shipment.doing = True, reached, how
        shipment.step = shipment.errand = shipment.alarm = shipment.watch = None
        for kind in _CHILDREN:
            turn.order(Remove(f"{kind}/{self.run.id}"))
        turn.keep_awake(self.name, None)
        turn.tell(RUNNER, s.ShippingEnded(self.run.id, shipment.order.id))
        self.emit(topic, how)
        return True

    def withdraw(self) -> None:
        asked, self.shipment.asked = self.shipment.asked, None
        if asked and not asked.answer:
            self.turn.tell(INBOX, m.Withdraw(asked.card, self.name))

    def emit(self, topic: str, text: str) -> None:
        self.turn.emit(topic, text, self.run.id)
