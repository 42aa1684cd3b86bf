"""The train's life: candidates are built on each other, checked at once, and landed in order.

Only the first in the order is ever landed or sent back, so timing cannot change the result.
"""

import itertools
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from duscode.actors.drivers.git.branches import InTheWay, Moved
from duscode.actors.guards.gate import judge
from duscode.actors.merge_train import questions
from duscode.actors.merge_train.candidate import Candidate
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, INBOX, RUNNER
from duscode.protocol.checks import Evidence, Refusal, Revision
from duscode.protocol.findings import GuardFinding
from duscode.protocol.inbox.cards import Answer, Question, card_id
from duscode.protocol.runs import Landing, Setback
from duscode.protocol.turn import Turn
from duscode.protocol.wording import failure_detail, failure_summary

ToTrainLife = m.Lineup | m.Checked | m.Answered | m.Retire | m.CloseSession


class Ground(Protocol):
    """All that the train needs of git. `land` looks at the branch first, so it bears repeating."""

    def tip(self, lineup: m.Lineup) -> Revision: ...

    def build(self, lineup: m.Lineup, parent: Revision, entry: m.Entry) -> Candidate: ...

    def land(
        self, lineup: m.Lineup, candidate: Candidate, evidence: Evidence
    ) -> Moved | InTheWay | None: ...


class Train(Struct):
    lineup: m.Lineup | None = None
    candidates: list[Candidate] = []
    landed: dict[str, m.Landed] = {}
    returned: dict[str, int] = {}
    """By ticket. Both are kept until a track retires: any lineup before that may be out of date."""
    built: int = 0
    card: str | None = None
    approved: str | None = None
    """The very commit that the owner said yes to."""


class TrainLife:
    def __init__(self, turn: Turn, name: str, ground: Ground) -> None:
        self._turn = turn
        self._name = name
        self._ground = ground
        self._train = turn.load(name, Train) or Train()

    def handle(self, message: ToTrainLife) -> None:
        train = self._train
        if not (train.lineup or isinstance(message, m.Lineup)):
            return
        match message:
            case m.CloseSession():
                self._keep(0)
                self._turn.save(self._name, None)
                return
            case m.Lineup():
                self._line_up(message)
                self._advance()
            case m.Checked():
                self._checked(message)
                self._advance()
            case m.Answered(answer=answer) if answer.card == train.card:
                train.card = None
                if answer.choice != "stop":
                    self._answered(answer)
                    self._advance()
            case m.Retire():
                self._forget(message.track)
        self._turn.save(self._name, train)

    @property
    def _lineup(self) -> m.Lineup:
        assert self._train.lineup
        return self._train.lineup

    def _line_up(self, lineup: m.Lineup) -> None:
        train = self._train
        same_suite = train.lineup and train.lineup.suite == lineup.suite
        train.lineup = lineup
        for entry in lineup.entries:
            # A new ticket for a track that has landed means that the runner never heard of it.
            if (told := train.landed.get(entry.track)) and told.ticket != entry.ticket:
                self._tell_landed(replace(told, ticket=entry.ticket))
        pairs = zip(train.candidates, self._waiting() if same_suite else (), strict=False)
        self._keep(len(list(itertools.takewhile(lambda pair: pair[0].entry == pair[1], pairs))))

    def _tell_landed(self, landed: m.Landed) -> None:
        self._train.landed[landed.track] = landed
        self._turn.tell(RUNNER, landed)

    def _checked(self, checked: m.Checked) -> None:
        """A train that starts afresh counts from one again, so the number alone proves nothing."""
        result = checked.verdict.result
        for candidate in self._train.candidates:
            asked = (candidate.number, candidate.revision and candidate.revision.tree)
            if asked == (checked.ticket, result.tree) and result.suite == self._lineup.suite:
                candidate.verdict = checked.verdict

    def _forget(self, track: str) -> None:
        entries = tuple(entry for entry in self._lineup.entries if entry.track != track)
        self._train.lineup = replace(self._lineup, entries=entries)
        self._train.landed.pop(track, None)
        self._train.returned.pop(track, None)

    def _advance(self) -> None:
        train = self._train
        self._extend()
        while train.candidates and not train.card and self._settle(train.candidates[0]):
            self._extend()

    def _waiting(self) -> list[m.Entry]:
        """Those behind one that went back wait for it: it keeps its place."""
        train = self._train
        left = (entry for entry in self._lineup.entries if entry.track not in train.landed)
        return list(itertools.takewhile(lambda e: train.returned.get(e.track) != e.ticket, left))

    def _extend(self) -> None:
        train, lineup = self._train, self._lineup
        for entry in self._waiting()[len(train.candidates) :]:
            # The tip is read only with no candidate in hand: one of those may have landed just
            # before a crash, and building on the tip would then merge its track twice.
            parent = train.candidates[-1].revision if train.candidates else self._ground.tip(lineup)
            if not parent:
                return
            candidate = self._ground.build(lineup, parent, entry)
            candidate.number = train.built = train.built + 1
            train.candidates.append(candidate)
            if candidate.revision:
                where = (lineup.run, entry.track, candidate.number, lineup.scope, self._name)
                trees = (candidate.revision, entry.against or parent)
                self._turn.tell(CHECKER, m.Check(*where, lineup.suite, *trees))

    def _settle(self, first: Candidate) -> bool:
        """Land it, send it back or ask about it. True if the train can go on at once."""
        lineup = self._lineup
        if first.conflict:
            return self._send_back(first, setback=first.conflict)
        if not first.verdict:
            return False
        session = lineup.ask is not None
        judged = judge(first.verdict, lineup.waivers, None if session else first.entry.track)
        if isinstance(judged, Refusal):
            return self._send_back(first, setback=_setback(first, judged, lineup), refusal=judged)
        weakened = tuple(f for f in first.verdict.weakened if f not in first.entry.allowed)
        if weakened and not session:
            return self._send_back(first, weakened=weakened)
        assert first.revision
        if session and self._train.approved != first.revision.commit:
            return self._ask(questions.merge(lineup, first, judged, self._train.approved))
        return self._land(first, judged)

    def _land(self, first: Candidate, evidence: Evidence) -> bool:
        train, lineup, entry = self._train, self._lineup, first.entry
        assert first.revision
        match self._ground.land(lineup, first, evidence):
            case Moved():
                self._keep(0)
            case InTheWay(reason):
                train.built += 1
                return self._ask(questions.in_the_way(lineup, first, reason, train.built))
            case None:
                landing = Landing(first.revision, evidence, first.joined, first.numbered)
                where = (lineup.run, entry.track, entry.ticket)
                self._tell_landed(m.Landed(*where, landing, first.number))
                del train.candidates[0]
        return True

    def _send_back(
        self,
        first: Candidate,
        setback: Setback | None = None,
        refusal: Refusal | None = None,
        weakened: tuple[GuardFinding, ...] = (),
    ) -> bool:
        run, entry = self._lineup.run, first.entry
        self._turn.tell(
            RUNNER, m.SentBack(run, entry.track, entry.ticket, setback, refusal, weakened)
        )
        self._train.returned[entry.track] = entry.ticket
        self._keep(0)
        return False

    def _ask(self, question: Question) -> bool:
        self._train.card = card_id(self._lineup.run, question.key)
        self._turn.tell(INBOX, m.Ask(question, self._name, self._lineup.run))
        return False

    def _answered(self, answer: Answer) -> None:
        first = self._train.candidates[0]
        if answer.choice == "merge" and first.revision:
            self._train.approved = first.revision.commit
        elif answer.choice == "not_now":
            self._send_back(first)

    def _keep(self, count: int) -> None:
        """Give up all candidates but the first `count`."""
        train, lineup = self._train, self._lineup
        for candidate in train.candidates[count:]:
            if candidate.revision and not candidate.verdict:
                where = (lineup.run, candidate.entry.track, candidate.number, lineup.scope)
                self._turn.tell(CHECKER, m.CancelCheck(*where, self._name))
        del train.candidates[count:]
        if train.card and not count:
            self._turn.tell(INBOX, m.Withdraw(train.card, self._name))
            train.card = None


def _setback(first: Candidate, refusal: Refusal, lineup: m.Lineup) -> Setback:
    failures = refusal.failures
    summary = f"merged onto {lineup.target}, {failure_summary(failures)}"
    return Setback("checks", summary, failure_detail(failures), failures, first.rebase)
