"""One seeded schedule of one scenario, from the run's start to `dus finish`.

To replay a failure: `World(Scenario(SEED), SCHEDULE).play()`.
"""

from random import Random

from duscode.protocol.bus.addresses import CHECKER, INBOX, RUNNER
from duscode.protocol.bus.children import ChildSpec, Spawn
from duscode.protocol.runs import Run, run_key, terms_key
from duscode.protocol.terms import Terms
from tests.support.simulation.invariants import Watch, require
from tests.support.simulation.kernel import Kernel
from tests.support.simulation.owner import Owner
from tests.support.simulation.parts import PARTS
from tests.support.simulation.repository import Repository, pieces
from tests.support.simulation.scenario import BRANCH, DEFAULT_BRANCH, RUN, Scenario

_STEPS_FOR_A_TRACK = 1500
_STORM_STEPS = 600
"""After these nothing more goes wrong, so a run that does not end is in a loop."""


class World:
    owner_kind, watch_kind = Owner, Watch

    def __init__(self, scenario, schedule=0):
        self.scenario, self.steps = scenario, 0
        self.random = Random(f"schedule {scenario.seed} {schedule}")
        self.watch = self.watch_kind(self)
        self.kernel = Kernel(self.random, self._part, self.watch.committed)
        self.git = Repository(self)
        base = self.git.commit(f"base:0:{scenario.base}")
        self.git.refs = {BRANCH: base, DEFAULT_BRANCH: base}
        self._owner = self.owner_kind(self)
        self._eagerness = 0 if scenario.calm else self.random.choice((0, 0.05, 0.3))
        for name in (INBOX, RUNNER, CHECKER):
            parent = None if name == INBOX else INBOX
            self.kernel.obey(Spawn(ChildSpec(name, "", "permanent", parent=parent)))

    def run(self):
        return self.kernel.load(run_key(RUN), Run)

    def terms(self):
        return self.kernel.load(terms_key(RUN), Terms)

    def mishap(self, name):
        chance = self.scenario.mishaps.get(name)
        happens = bool(chance) and self.steps < _STORM_STEPS and self.random.random() < chance
        self.watch.seen[name] += happens
        return happens

    def play(self):
        """Raises `Broken` at the first invariant that does not hold."""
        try:
            self._owner.start()
            while self._step() or self._wake():
                self.steps += 1
                most = _STEPS_FOR_A_TRACK * (len(self.scenario.plan.tracks) + 1)
                require(self.steps < most, "nothing loops for ever")
            self.watch.at_the_end()
        except Exception as error:
            error.add_note(f"In scenario {self.scenario.seed}, at step {self.steps}.")
            raise
        return self

    def result(self):
        """What landed, in order. Whether a conflict arises depends on when a worker started."""
        traits = {piece.track: piece.trait for piece in pieces(self.git.refs[BRANCH].tree)}
        return [(name, traits[name].replace("conflicts", "good")) for name in self.watch.landed]

    def _part(self, spec):
        return PARTS[spec.kind](self, spec.name)

    def _step(self):
        kernel, random = self.kernel, self.random
        if not (children := kernel.runnable()):
            return False
        (child,) = random.choices(children, [child.speed for child in children])
        past_the_limit = child.spec.parent and self.mishap("past_the_limit")
        kernel.run(child, random.choice((1, 1, 3)), crash=past_the_limit or self.mishap("crash"))
        if past_the_limit:
            kernel.give_up_on(child)
        kernel.pass_time(random.random())
        if self.mishap("crash_of_all"):
            kernel.crash()
        if run_key(RUN) in kernel.states:
            self._owner_steps_in()
        return True

    def _owner_steps_in(self):
        if self.mishap("meddling"):
            self._owner.meddle()
        if self.random.random() < self._eagerness:
            self._owner.answer()
            if not self.kernel.children[RUNNER].mail:
                self._owner.lend()

    def _wake(self):
        """Nothing can run. False if nothing ever will."""
        kernel, owner = self.kernel, self._owner
        if kernel.children[RUNNER].failed:
            return owner.answer()
        if owner.lend():
            return True
        if kernel.timers:
            kernel.pass_time(max(kernel.timers[0][0] - kernel.now, 0) + 1)
            return True
        self.watch.at_rest()
        if self.run().stopped and self.random.random() < 0.7:
            owner.resume()
            return True
        return owner.answer() or owner.finish() or bool(self.run().stopped)


def play_seed(seed):
    """One schedule. Every fifth scenario is calm, and must also end as an undisturbed one does."""
    world = World(Scenario(seed, calm=seed % 5 == 0)).play()
    if world.scenario.calm:
        undisturbed = Scenario(seed, calm=True)
        undisturbed.mishaps = {}
        same = World(undisturbed, schedule=1).play().result() == world.result()
        require(same, f"with no card, the result does not depend on the schedule ({seed})")
    return world
