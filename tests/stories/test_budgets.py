"""Three built-in workers under one cap, through the real `dus`."""

import re
import threading

import pytest

from tests.support.model_server import ModelServer, Reply, call
from tests.support.story import statuses, track


def test_three_workers_never_pass_the_runs_budget_together(story):
    together = threading.Barrier(3, timeout=120)

    def spender(request):
        if not request.step:
            together.wait()
        # Nearly all that a call reserves.
        return Reply(calls=[call("list_files", glob=f"{request.step}*")], usage=(1000, 8000))

    with ModelServer(spender) as server:
        story.settings(checks={"test": "true"}, **server.settings())
        tracks = [track(name, False) for name in "abc"]
        report = story.run(*tracks, flags=["--budget", "2"], expect=3).json

    assert statuses(report) == dict.fromkeys("abc", "needs_you")
    assert [card["kind"] for card in report["cards"]] == ["budget"]
    assert 1.8 < server.cost() <= 2
    assert report["cost_usd"] == pytest.approx(server.cost(), abs=1e-5)


def test_an_owner_who_takes_the_offer_of_more_never_sees_the_work_stop(story):
    def spender(request):
        if request.step == 6:
            (offer,) = re.findall(r"`dus (answer \w+ more)`", story.dus("notices").out)[:1]
            story.dus(*offer.split())
        step = Reply(calls=[call("list_files", glob=f"{request.step}*")], usage=(1000, 8000))
        return step if request.step < 9 else "It is a small project."

    with ModelServer(spender) as server:
        story.settings(taskBudgetUsd=1, **server.settings())
        report = story.dus("run", "Look around", "--mode", "auto", "--json").json

    assert (report["cards"], report["cost_usd"] > 1) == ([], True)
