"""A session in the simulation: the real lifecycles, a scripted Dus, and an owner's few verbs."""

from collections import Counter
from random import Random

from msgspec.structs import replace

from duscode.cli.client.steering import working_scopes
from duscode.protocol import messages as m
from duscode.protocol import sessions as s
from duscode.protocol.bus.addresses import CHECKER, INBOX, RUNNER
from duscode.protocol.bus.children import ChildSpec, Spawn
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.report import open_cards
from duscode.protocol.runs import LEAD_TRACK, Run, Track, run_key, track_key
from duscode.protocol.terms import Tiers
from tests.support.simulation import parts
from tests.support.simulation.invariants import Broken, require
from tests.support.simulation.kernel import Kernel
from tests.support.simulation.repository import Repository
from tests.support.simulation.scenario import BRANCH, Scenario

SESSION = "session"


class Lead(parts.Worker):
    def do(self):
        self.world.jobs.append(self.job)
        self.world.scenario.lead = self.world.lead_does()
        worked = super().do()
        return replace(worked, notes_read=0)


class Train(parts.Train):
    accepts = parts.Train.accepts | s.TakeBranch

    def handle(self, message):
        if not isinstance(message, s.TakeBranch):
            super().handle(message)
        elif self.world.mishap("unable"):
            self.turn.tell(RUNNER, s.BranchTaken(message.run, problem="a rebase is under way"))
        else:
            self.turn.tell(RUNNER, s.BranchTaken(message.run, BRANCH, self.world.git.refs[BRANCH]))


class SessionWorld:
    """With no mishaps and no faults unless `stormy`. It is also its own watch."""

    def __init__(self, seed=0, *, stormy=False, mode="ask"):
        self.scenario, self.random = Scenario(seed, calm=not stormy), Random(seed)
        if not stormy:
            self.scenario.mishaps, self.scenario.fault_chance = {}, 0
        self._terms = replace(self.scenario.terms, mode=mode, models=Tiers(*["local:model"] * 4))
        self.watch, self.git = self, Repository(self)
        self.git.refs = {BRANCH: self.git.commit("base:0:good")}
        self.lead_does = lambda: "plans"
        self.jobs, self.events, self.landed, self._said = [], [], Counter(), 0
        cast = {**parts.PARTS, "lead": Lead, "merge_train": Train}
        self.kernel = Kernel(self.random, lambda c: cast[c.kind](self, c.name), self._committed)
        for name in (INBOX, RUNNER, CHECKER):
            self.kernel.obey(Spawn(ChildSpec(name, "", "permanent")))
        self.send(s.Open(s.Session(SESSION, "/folder", "/folder/.git", mode, 0, 0)))

    def terms(self):
        return self._terms

    def mishap(self, name):
        return self.random.random() < self.scenario.mishaps.get(name, 0)

    @property
    def session(self):
        return self.kernel.load(s.session_key(SESSION), s.Session)

    def runs(self):
        return self.kernel.scan(run_key(""), Run)

    def tracks(self, run=None):
        return self.kernel.scan(track_key(run) if run else "track/", Track)

    def cards(self):
        return [entry.card for entry in open_cards(self.kernel)]

    def send(self, message, to=RUNNER):
        for _ in range(1 + self.mishap("repeat")):
            self.kernel.post(to, message)

    def say(self, words):
        self._said += 1
        head = self.git.refs[BRANCH]
        run = Run(f"run-{self._said}", words, head, head, self.kernel.now, words)
        self.kernel.lent.add(run.id)
        self.send(s.Say(SESSION, run, self._terms))

    def answer(self, choice, text="", card=None):
        (card,) = [card] if card else self.cards()
        self.send(m.Reply(Answer(card.id, choice, text)), INBOX)

    def step(self):
        kernel = self.kernel
        if not kernel.children[RUNNER].mail:
            kernel.lent |= {scope for run in self.runs() for scope in working_scopes(run)}
        if children := kernel.runnable():
            (child,) = self.random.choices(children, [child.speed for child in children])
            kernel.run(child, self.random.choice((1, 1, 3)), crash=self.mishap("crash"))
        if self.mishap("crash_of_all"):
            kernel.crash()
            return True
        if not children and kernel.timers:
            kernel.pass_time(max(kernel.timers[0][0] - kernel.now, 0) + 1)
            return True
        return bool(children)

    def settle(self, until=lambda: False):
        for _ in range(20_000):
            if until() or not self.step():
                return self
        raise Broken("nothing loops for ever")

    def reviewing(self, snapshot):
        pass

    def landing(self, lineup, candidate, evidence):
        require(evidence.tree == candidate.revision.tree, "evidence is for the tree that lands")
        require(candidate.entry.track != LEAD_TRACK, "Dus's own edits never land by themselves")
        self.landed[lineup.run, candidate.entry.track] += 1
        require(max(self.landed.values()) == 1, "nothing lands twice")

    def _committed(self, commit):
        self.events += commit.events
        leads = [name for name in self.kernel.children if name.startswith("lead/")]
        require(len(leads) <= 1, "a conversation has one Dus at a time")
