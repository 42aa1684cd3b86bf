"""Calls that park a track, and what they give once it is back."""

import dataclasses
import time

import pytest
from msgspec.structs import replace

from duscode.actors.agent.assignment import Parks, Replied
from duscode.actors.agent.engine import run_agent
from duscode.actors.agent.tools.sleeps import long_sleep
from duscode.protocol.waits import Waited
from tests.support.fake_agent import FakeAgent
from tests.support.model_server import Failure, call, in_order


def turn(studio, waited=None, **options):
    assignment = dataclasses.replace(studio.assignment(**options), parks=True, waited=waited)
    with assignment.shell:
        try:
            return run_agent(assignment, studio.desk)
        except Parks as parks:
            return parks.parking


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("sleep 60", (60, "", "")),
        (" sleep 1.5h && curl x; ls\n", (5400, "", "curl x; ls")),
        ("sleep 300\r\nls", None),
        ("until test -f a; do sleep 30; done; cat a", (30, "test -f a", "cat a")),
        ("while ! curl x | grep up\ndo\n  sleep 1m\ndone", (60, "curl x | grep up", "")),
        ("./deploy 'a&b' 2>&1 && sleep 5m && ls", (300, "", "ls")),
        ("cd x && make; until a; do sleep 30; done; b", (30, "cd x; a", "cd x; b")),
        ("V=1; sleep 600; echo $V", None),
        ("make && cd x && sleep 600; ls", None),
        (". env; sleep 600; ls", None),
        ("echo 'a; sleep 600; b'", None),
        ("cat <<E\nsleep 600\nE", None),
        ("for n in 1 2; do a; sleep 600; done", None),
        ("sleep 59", None),
        ("sleep 600 &", None),
        ("sleep 600 || true", None),
        ("./serve & sleep 600", None),
        ("until test -f a; do sleep 1; done", None),
        ("while ! a && b; do sleep 30; done", None),
    ],
)
def test_which_sleeps_become_waits(command, found):
    assert (sleep := long_sleep(command)) is found or sleep[:3] == found


@pytest.mark.parametrize(
    ("how", "runs"), [("ended", True), ("resumed", True), ("abandoned", False)]
)
def test_what_follows_a_long_sleep_runs_on_the_return_unless_the_owner_stopped_it(
    studio, how, runs
):
    studio.server.script = in_order(
        call("run_command", command="sleep 10m; echo up | tee x"), "Ok."
    )
    parking = turn(studio)
    assert parking.wait.next_look == pytest.approx(time.time() + 600, abs=100)
    assert turn(studio).call == parking.call  # As after a crash before the runner heard of it.
    assert (len(studio.server.requests), studio.file("x").exists()) == (1, False)

    assert turn(studio, Waited(parking, how)) == Replied("Ok.")
    assert studio.file("x").exists() is runs
    assert studio.server.requests[1].results[0].endswith("up" if runs else "what is left.")


def test_a_sleep_in_mid_command_is_parked_and_nothing_is_run_or_asked_twice(studio):
    command = "echo one | tee -a x && sleep 10m && echo two | tee -a x"
    studio.server.script = in_order(call("run_command", command=command), "Ok.")
    studio.desk.answers = ["allow"] * 9
    parking = turn(studio, mode="ask")
    assert (turn(studio, mode="ask").call, studio.file("x").read_text()) == (parking.call, "one\n")

    assert turn(studio, Waited(parking, "ended", "it is time"), mode="ask") == Replied("Ok.")
    assert studio.file("x").read_text() == "one\ntwo\n"
    (result,) = studio.server.requests[1].results
    assert result == "one\nThe wait is over: it is time.\nExit code 0.\ntwo"
    assert len({card.key for card in studio.desk.cards}) == 1


@pytest.mark.parametrize(
    ("before", "result"),
    [
        ("false", "Exit code 1"),
        ("sh -c 'tail -f /dev/null &'", "Exit code 0.\nafter"),
        ("sh -c 'sleep 0.2; true'", None),
    ],
)
def test_it_is_parked_only_once_it_is_reached_and_runs_alone(studio, monkeypatch, before, result):
    monkeypatch.setattr("duscode.actors.agent.tools.sleeps.LONG_SECONDS", 0.1)
    monkeypatch.setattr("duscode.actors.agent.tools.commands._LOOK_SECONDS", 0.02)
    command = f"{before} && touch reached && sleep {0.3 if result else 600} && echo after"
    studio.server.script = in_order(call("run_command", command=command), "Ok.")
    assert (turn(studio) == Replied("Ok.")) is bool(result)
    assert studio.file("reached").exists() is (before != "false")
    assert not result or studio.server.requests[1].results[0].startswith(result)


def test_a_polled_command_needs_the_yes_of_any_command_and_each_call_has_its_own_wait(studio):
    look = call("wait_for", what="command", command="./status")
    studio.server.script = in_order(look, [look, look], "Ok.")
    studio.desk.answers = ["deny", "allow", "allow"]
    first = turn(studio, mode="ask")
    assert "denied" in studio.server.requests[1].results[0]
    assert (first.command, first.every, first.network) == ("./status", 60, False)
    assert "again and again" in studio.desk.cards[0].question

    second = turn(studio, Waited(replace(first, output="502"), "failed", "too late"), mode="ask")
    turn(studio, Waited(replace(second, output="200"), "ended", "it exited 0"), mode="ask")
    failed, ended = studio.server.requests[2].results
    assert ("failed: too late" in failed, "\n502" in failed, ended[-4:]) == (True, True, "\n200")


@pytest.mark.parametrize(("what", "every"), [("ci", 30), ("review", 300), ("merge_queue", 300)])
def test_each_wait_on_a_pull_request_has_its_own_schedule_and_needs_no_yes(studio, what, every):
    studio.server.script = in_order(call("wait_for", what=what, pull_request=7))
    parking = turn(studio, mode="ask")
    assert (parking.wait.what, parking.pull_request, parking.every) == (what, 7, every)


def test_bad_waits_are_errors_that_the_model_can_act_on(studio):
    bad = [{"what": "time"}, {"what": "time", "seconds": 1e9}, {"what": "command"}]
    studio.server.script = in_order([call("wait_for", **each) for each in bad], "Ok.")
    assert turn(studio) == Replied("Ok.")
    told = zip(("`seconds`", "7 days", "`command`"), studio.server.requests[1].results, strict=True)
    assert all(words in result for words, result in told)


def test_a_far_reset_parks_all_on_that_provider_until_the_owner_tries_it_now(studio):
    studio.server.script = in_order(Failure("rate_limit", retry_after=3000), "Ok.")
    parking = turn(studio)
    assert (parking.wait.what, turn(studio, name="other")) == ("rate_limit", parking)
    assert parking.wait.next_look == pytest.approx(time.time() + 3000, abs=100)
    assert len(studio.server.requests) == 1
    assert turn(studio, Waited(parking, "resumed")) == Replied("Ok.")


def test_an_installed_agent_is_ended_for_the_wait_and_told_its_result(studio):
    agent = FakeAgent(studio.site.home)
    studio.settings = {"engine": "fake", **agent.settings}
    wait = ["call", "wait_for", {"what": "command", "command": "./status", "why": "the deploy"}]
    agent.script([["say", "Deploying."], wait], [["say", "Ok."]])
    parking = turn(studio)
    assert turn(studio, Waited(replace(parking, output="live"), "ended", "0")) == Replied("Ok.")
    assert agent.heard("loaded") == agent.heard("opened")
    assert "You waited for the deploy" in agent.heard("prompt")[1]
    assert agent.heard("prompt")[1].endswith("\nlive")
