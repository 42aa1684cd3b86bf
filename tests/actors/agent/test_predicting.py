"""The predictor's turn is short, and holds nothing else up."""

from duscode.actors.agent.assignment import GaveUp, Halted, Replied
from tests.support.fake_agent import FakeAgent
from tests.support.model_server import Failure, call


def test_a_model_that_sets_to_work_changes_nothing_and_is_cut_short(studio):
    studio.server.script = lambda _: call("write_file", path="a.txt", content="")
    assert isinstance(studio.run(role="predictor"), GaveUp)
    assert (len(studio.server.requests), studio.file("a.txt").exists()) == (3, False)


def test_a_failing_provider_is_tried_once_and_put_on_no_hold(studio):
    studio.desk.answers = ["stop"]
    failure = Failure("overloaded", retry_after=1)
    assert isinstance(studio.run(failure, role="predictor"), Halted)
    assert studio.run("Done.") == Replied("Done.")
    assert "rate_limit" not in [wait.what for wait in studio.desk.waits]


def test_an_installed_agent_can_predict(studio):
    agent = FakeAgent(studio.site.home)
    studio.settings = {"engine": "fake", **agent.settings}
    agent.script([["say", "[]"]])
    assert studio.run(role="predictor") == Replied("[]")
