from collections import Counter

from tests.support.simulation.queueing import QueueWorld


def test_no_schedule_of_a_queue_breaks_an_invariant_and_together_they_reach_every_turn():
    seen = Counter()
    for seed in range(60):
        seen += QueueWorld(seed).play().watch.seen
    topics = ("paused", "resumed", "removed", "answered", "mispredicted")
    others = ("side by side", "run.planned", "track.parked", "track.returned")
    assert [name for name in (*(f"queue.{t}" for t in topics), *others) if not seen[name]] == []
    assert seen["run.started"] > 60
