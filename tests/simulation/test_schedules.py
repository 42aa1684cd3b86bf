from collections import Counter

from tests.support.simulation.scenario import MISHAPS, Scenario
from tests.support.simulation.world import World, play_seed

CHOICES = {
    "track_failed": "fix merge drop",
    "secret": "allow send_back",
    "weakened_check": "allow send_back",
    "base_failing": "fix proceed stop",
    "service": "allow deny",
    "approval": "allow run always deny",
    "budget": "more stop",
    "no_sandbox": "always stop",
    "setup_failed": "retry stop",
    "review_failed": "retry skip",
    "check_blocked": "retry drop stop",
    "crashed": "retry drop stop",
    "in_the_way": "retry stop not_now",
    "merge": "merge not_now",
}


def test_no_schedule_breaks_an_invariant_and_together_they_reach_every_card():
    seen = Counter()
    for seed in range(400):
        seen += play_seed(seed).watch.seen
    answers = [f"{kind}: {choice}" for kind, ids in CHOICES.items() for choice in ids.split()]
    events = ["run.planned", "run.slowed", "card.withdrawn", "session.finished"]
    assert [name for name in (*MISHAPS, *answers, *events) if not seen[name]] == []


def test_a_seed_replays_exactly():
    first, second = (World(Scenario(7), schedule=3).play() for _ in range(2))
    assert (first.steps, first.kernel.states) == (second.steps, second.kernel.states)
