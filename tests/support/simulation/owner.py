"""An owner who does what the `dus` commands allow, at any moment."""

from msgspec.structs import replace

from duscode.cli.client.steering import working_scopes
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX, RUNNER, finishing_scope
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.report import open_cards
from duscode.protocol.runs import Run
from tests.support.simulation.scenario import BRANCH, DEFAULT_BRANCH, RUN


class Owner:
    def __init__(self, world):
        self._world, self._kernel, self._random = world, world.kernel, world.random
        self._finishes = 0

    def start(self):
        scenario, base = self._world.scenario, self._world.git.refs[BRANCH]
        run = Run(RUN, "A run", base, base, self._kernel.now, "Do it", branch=BRANCH)
        run.deadline = self._deadline()
        self._kernel.lent.add(RUN)
        self._send(RUNNER, m.Start(run, scenario.terms, None if scenario.lead else scenario.plan))

    def meddle(self):
        acts = (self._stop, self.resume, self._amend, self._commit, self.finish, self._wait)
        self._random.choice(acts)()

    def answer(self):
        """Any choice of any open card. False if there is none."""
        if not (entries := open_cards(self._kernel)):
            return False
        card = self._random.choice(entries).card
        if card.run and "meddling" in self._world.scenario.mishaps and self._random.random() < 0.2:
            self._amend()
        choice = self._random.choice(card.choices).id
        self._world.watch.answering(card, choice)
        self._send(INBOX, m.Reply(Answer(card.id, choice)))
        return True

    def resume(self):
        self._send(RUNNER, m.Resume(RUN, self._world.terms(), self._deadline()))

    def lend(self):
        """As a client does once the runner has read what it sent. True if that woke anything."""
        scopes = set(working_scopes(self._world.run())) - self._kernel.lent
        self._kernel.lent |= scopes
        return bool(scopes)

    def finish(self):
        git, run = self._world.git, self._world.run()
        head = git.refs[BRANCH]
        merged = head.commit in git.ancestors(git.refs[DEFAULT_BRANCH].commit)
        if merged or self._finishes >= 3 or not (run.ended or run.stopped):
            return False
        self._finishes += 1
        self._kernel.lent.add(finishing_scope(RUN))
        self._send(RUNNER, m.Finish(RUN, DEFAULT_BRANCH, head))
        return True

    def _stop(self):
        self._world.watch.stops_asked += 1
        self._send(RUNNER, m.Stop(RUN, "you ran `dus stop`"))

    def _amend(self):
        terms = replace(self._world.terms(), environment=str(self._random.randrange(3)))
        self._send(RUNNER, m.Amend(RUN, terms))

    def _commit(self):
        self._world.git.owner_commits(self._random.choice((BRANCH, DEFAULT_BRANCH)))

    def _wait(self):
        self._kernel.pass_time(3600)

    def _deadline(self):
        if "meddling" not in self._world.scenario.mishaps or self._random.random() < 0.7:
            return None
        self._world.watch.stops_asked += 1
        return self._kernel.now + self._random.uniform(1, 60)

    def _send(self, name, message):
        for _ in range(1 + self._world.mishap("repeat")):
            self._kernel.post(name, message)
