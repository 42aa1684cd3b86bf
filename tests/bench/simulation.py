"""Plays many seeded schedules, then compares what a track costs in small and large plans.

python -m tests.bench.simulation [SCHEDULES [FIRST_SEED]]
"""

import sys
import time
from collections import Counter
from unittest.mock import patch

from duscode.protocol.plan import Plan, TrackPlan
from tests.support.simulation.invariants import Watch
from tests.support.simulation.kernel import Kernel
from tests.support.simulation.scenario import Scenario
from tests.support.simulation.world import World, play_seed

_REAL = ("runner", "inbox", "checker", "merge_train")


def play(seeds):
    broken, steps = Counter(), 0
    for seed in seeds:
        try:
            steps += play_seed(seed).steps
        except Exception as error:
            print(f"seed {seed}: {error!r}", flush=True)
            broken[repr(error)] += 1
    print(f"{len(seeds)} schedules, {steps} steps, {broken.total()} with a broken invariant")
    return broken


def seconds_deciding(tracks):
    """Processor time in the real lifecycles and their codec, for a plan in which all goes well."""
    scenario = Scenario(0, calm=True)
    scenario.lead, scenario.mishaps, scenario.fault_chance = None, {}, 0
    scenario.plan = Plan(tuple(TrackPlan(f"t{n}", "Build it", (f"t{n}",)) for n in range(tracks)))
    spent, run = [], Kernel.run

    def timed(kernel, child, *turns, **crash):
        start = time.process_time()
        run(kernel, child, *turns, **crash)
        spent.append((time.process_time() - start) * (child.spec.kind in _REAL))

    with (
        patch.object(Kernel, "run", timed),
        patch.multiple(Watch, committed=_nothing, landing=_nothing, at_the_end=_nothing),
        patch.multiple(Watch, reviewing=_nothing, at_rest=_nothing),
        # Real tree ids are short and of one length. These list their pieces.
        patch("tests.support.simulation.parts.tree_of", _short_tree),
        patch("tests.support.simulation.repository.tree_of", _short_tree),
    ):
        assert World(scenario).play().run().ended
    return sum(spent)


def _nothing(*_):
    pass


def _short_tree(pieces):
    return f"all:{hash(frozenset(pieces))}:good"


def main(count=10_000, first=0):
    broken = play(range(first, first + count))
    small = min(seconds_deciding(10) for _ in range(5))
    for tracks, runs in ((100, 3), (1000, 1)):
        seconds = min(seconds_deciding(tracks) for _ in range(runs))
        each = f"{seconds / tracks * 1000:.1f} ms a track"
        print(f"{tracks} tracks cost {seconds / small:.1f}x what 10 do ({each})")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
