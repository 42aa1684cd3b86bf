import os
import signal

from docs.examples.counter import Add
from tests.support.bus import Bus


def test_the_example_actor_keeps_its_total_through_a_kill(tmp_path):
    with Bus(tmp_path) as bus:
        bus.spawn("counter", actor="docs.examples.counter:Counter")
        bus.client.tell("counter", Add(2))
        bus.texts("counter.", 1)
        os.kill(bus.process("counter").pid, signal.SIGKILL)
        bus.client.tell("counter", Add(3))
        assert bus.texts("counter.", 2) == ["The total is 2", "The total is 5"]
