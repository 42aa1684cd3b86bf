"""Quick workers and slow checks, where each track that has not landed holds a copy."""

from duscode.actors.runner.pacing import LONGEST_BACKLOG
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.runs import Track, track_key
from tests.support.simulation.scenario import RUN, Scenario
from tests.support.simulation.world import World


class SlowChecks(World):
    most_copies = 0

    def _step(self):
        runnable = self.kernel.runnable()
        for child in sorted(runnable, key=lambda child: child.spec.kind == "check")[:1]:
            self.kernel.run(child, 1, crash=False)
            if child.spec.kind == "check":
                names = (planned.name for planned in self.scenario.plan.tracks)
                tracks = (self.kernel.load(track_key(RUN, name), Track) for name in names)
                copies = sum(bool(track.snapshot) and not track.is_over for track in tracks)
                self.most_copies = max(self.most_copies, copies)
        return bool(runnable)


def test_workers_wait_for_the_checks_and_candidates_go_first_so_copies_do_not_pile_up():
    scenario = Scenario(0, calm=True)
    scenario.lead, scenario.base, scenario.mishaps, scenario.fault_chance = None, "good", {}, 0
    names = [f"t{number}" for number in range(80)]
    scenario.plan = Plan(tuple(TrackPlan(name, name, (name,), command="work") for name in names))

    world = SlowChecks(scenario).play()

    assert list(world.watch.landed) == names
    assert LONGEST_BACKLOG <= world.most_copies <= LONGEST_BACKLOG + 12
