"""The same world with a queue: requests come and go, are mispredicted, and park on waits.

To replay a failure: `QueueWorld(SEED).play()`.
"""

from msgspec.structs import replace

from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.queue import messages as q
from duscode.protocol.queue.requests import Request
from duscode.protocol.queue.view import is_paused_and_idle, read_queue
from duscode.protocol.runs import Run, Track, parked_key, track_key
from duscode.protocol.settings import Queue
from duscode.protocol.terms import Tiers
from duscode.protocol.waits import Parking, Wait
from tests.support.simulation.invariants import Watch, require
from tests.support.simulation.kernel import Part
from tests.support.simulation.owner import Owner
from tests.support.simulation.parts import PARTS, Worker
from tests.support.simulation.scenario import BRANCH, RUN, Scenario
from tests.support.simulation.world import World

_FILES = ("a.py", "b.py", "c.py", "d.py", "e.py", "pyproject.toml")


class Predictor(Part):
    accepts = q.Predict

    def handle(self, asked):
        random = self.world.random
        found = [
            q.Prediction(r.number, (random.choice(_FILES),), builds_on=(random.randint(0, 9),))
            for r in asked.requests
            if random.random() < 0.7
        ]
        self.turn.tell(RUNNER, q.Predicted(asked.job.run, asked.asked, tuple(found)))


class Poller(Part):
    accepts = q.Look

    def handle(self, look):
        state = self.world.random.choice(("pending", "pending", "ended", "failed"))
        self.turn.tell(RUNNER, q.Looked(look.run, look.track, look.ticket, state, "seen"))


class QueuedWorker(Worker):
    def do(self):
        track, random, now = self.job.track, self.world.random, self.turn.now
        if self.world.mishap("parks"):
            wait = Wait("command", "it", now + random.uniform(0, 40), now + 60)
            return q.Parked(*self.ticket, Parking(wait, every=random.choice((0, 10))))
        worked = super().do()
        snapshot = replace(worked.snapshot, changed=(random.choice(_FILES),))
        if track.engine != "lead" or track.round or random.random() < 0.7:
            return replace(worked, snapshot=snapshot)
        first = TrackPlan(f"x{track.request}", "X", (random.choice(_FILES),), one_at_a_time=True)
        second = TrackPlan(f"y{track.request}", "Y", ("y.py",), waits_for=(first.name,))
        plan = random.choice((None, Plan((second, first))))
        return replace(worked, snapshot=replace(snapshot, change=snapshot.base), plan=plan)


class QueueOwner(Owner):
    _added = 0

    def start(self):
        base = self._world.git.refs[BRANCH]
        run = Run(RUN, "Queue", base, base, self._kernel.now, branch=BRANCH)
        start = m.Start(run, self._world.scenario.terms)
        self._send(RUNNER, q.Enqueue(self._requests(self._random.randint(1, 4)), start))

    def meddle(self):
        random, number = self._random, self._random.randint(1, self._added)
        tracks = [track.name for track in self._kernel.scan(track_key(RUN), Track)]
        orders = (
            q.MoveRequest(RUN, number, random.randint(1, 3)),
            q.RemoveRequests(RUN, (number,)),
            q.PauseQueue(RUN, "Paused."),
            q.EndWait(RUN, random.choice(tracks or [""]), "resumed"),
        )
        if random.random() < 0.2:
            super().meddle()
        elif random.random() < 0.5 or not self._add():
            self._send(RUNNER, random.choice(orders))

    def answer(self):
        paused = is_paused_and_idle(self._kernel, RUN) and not self._world.run().ended
        return super().answer() or (paused and not self.resume())

    def finish(self):
        return self._world.run().ended and self._random.random() < 0.3 and self._add()

    def _add(self):
        if room := self._added < 8:
            self._send(RUNNER, q.Enqueue(self._requests(1), join=RUN))
        return room

    def _requests(self, count):
        random, made = self._random, []
        for _ in range(count):
            self._added += 1
            touches = random.choice((None, (random.choice(_FILES),)))
            follows = random.random() < 0.2
            made.append(Request("", str(self._added), follows=follows, touches=touches))
        return tuple(made)


class QueueWatch(Watch):
    def _track_changed(self, track):
        before = self._tracks.get(track.name)
        if track.request and track.phase == "working" and not (before and before.started):
            self._require_its_turn(track)
        super()._track_changed(replace(track, round=track.round - len(track.free_rounds)))
        require(not (track.parking and track.phase != "waiting"), "a parked track has no worker")

    def _require_its_turn(self, track):
        """Judged by the stored facts, after the turn that started it."""
        kernel, terms = self._world.kernel, self._world.terms()
        queue = self._world.run().queue
        beside = [
            other
            for other in kernel.scan(track_key(RUN), Track)
            if other.phase == "working" and other.request not in (track.request, None)
        ]
        if not terms.settings.queue.parallel:
            require(not beside, "in order, a request starts alone")
        self.seen["side by side"] += bool(beside)
        own = queue.numbered(track.request)
        for other in beside if own and track.engine == "lead" else ():
            theirs = queue.numbered(other.request)
            files = theirs.touches if theirs and other.engine == "lead" else other.plan.files
            apart = own.touches and files and "**" not in (*own.touches, *files)
            require(apart and own.touches[0] != files[0], "only independent requests overlap")

    def _require_in_order(self, track):
        """A request that waits its turn gives up its place."""

    def at_rest(self):
        kernel = self._world.kernel
        require(not kernel.raw_under(parked_key(RUN)), "waits go on")
        if not is_paused_and_idle(kernel, RUN):
            super().at_rest()

    def at_the_end(self):
        super().at_the_end()
        kernel = self._world.kernel
        require(all(each.is_over for each in read_queue(kernel).requests), "every request ends")
        require(not kernel.raw_under(parked_key(RUN)), "nothing keeps the supervisor up")


class QueueWorld(World):
    owner_kind, watch_kind = QueueOwner, QueueWatch

    def __init__(self, seed):
        scenario = Scenario(seed, tracks=8)
        settings = replace(scenario.terms.settings, queue=Queue(parallel=seed % 4 > 0))
        scenario.terms = replace(scenario.terms, settings=settings, models=Tiers(*["a:b"] * 4))
        scenario.lead = None
        scenario.mishaps |= {"parks": 0.25, "meddling": 0.03}
        scenario.faults += ["conflicts", "nothing"]
        super().__init__(scenario)

    def _part(self, spec):
        own = {
            "predictor": Predictor,
            "poller": Poller,
            "lead": QueuedWorker,
            "worker": QueuedWorker,
        }
        return (PARTS | own)[spec.kind](self, spec.name)
