"""A message that keeps crashing its actor is set aside. Whatever the owner says, the run ends."""

from collections import Counter

import msgspec

from duscode.protocol.bus.addresses import CHECKER, INBOX, RUNNER
from duscode.protocol.bus.children import SetAside
from tests.support.simulation.scenario import BRANCH, Scenario
from tests.support.simulation.world import World

STEPS = {"Worked", "Inspected", "Check", "Checked", "Reviewed", "Landed", "SentBack"}


class Poisoned(World):
    def _step(self):
        kernel = self.kernel
        for name in (RUNNER, CHECKER):
            mail = kernel.children[name].mail
            sent = msgspec.json.decode(mail[0]) if mail else {}
            closes = sent.get("type") == "SessionClosed" and not self.run().finishing
            if (closes or sent.get("type") in STEPS) and self.mishap("poison"):
                self.watch.seen[sent["type"]] += 1
                kernel.post(INBOX, SetAside(name, mail.pop(0), "it crashes", self.steps))
        return super()._step()


def test_no_track_hangs_and_the_report_stays_true():
    seen = Counter()
    for seed in range(40):
        scenario = Scenario(seed, calm=True)
        scenario.mishaps["poison"] = 0.05
        world = Poisoned(scenario).play()
        assert world.run().head == world.git.refs[BRANCH]
        seen += world.watch.seen
    reached = [*STEPS, "SessionClosed", "set_aside: retry", "set_aside: discard"]
    assert [name for name in reached if not seen[name]] == []
