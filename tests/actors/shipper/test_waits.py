"""A pull request's waits, as the queue shows and ends them."""

from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.queue.messages import EndWait
from duscode.protocol.queue.view import read_queue


def test_the_queue_shows_what_it_waits_for_and_the_owner_can_look_now_or_stop(yard):
    def waits():
        shown = read_queue(yard.kernel).waits
        return [(each.track, each.wait.what, each.wait.next_look - yard.clock()) for each in shown]

    def end_wait(how):
        yard.kernel.post(RUNNER, EndWait(yard.run, "", how))
        return yard.settle()

    yard.hub.rulesets.append({"type": "merge_queue"})
    yard.with_ci()
    yard.ship()
    ((name, what, seconds),) = waits()
    assert (name, what, 0 < seconds <= 60) == ("pr-1", "ci", True)
    yard.hub.job("feature", "test", "passed")
    yard.card("merge_queue")
    assert waits() == []
    yard.answer("merge_queue", "wait")
    assert waits() == [("pr-1", "merge_queue", 300)]

    report = end_wait("abandoned")
    assert (report.state, report.pull_request.state, waits()) == ("ended", "open", [])
    yard.ship()
    yard.answer("merge_queue", "wait")
    yard.hub.merge(1)
    assert end_wait("resumed").pull_request.state == "merged"
