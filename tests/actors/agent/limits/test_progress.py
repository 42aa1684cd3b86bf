"""The detectors, and the cards that follow from them."""

import pytest

from duscode.actors.agent.assignment import GaveUp, Halted, Replied
from duscode.actors.agent.limits.progress import (
    advice_on_circles,
    circling,
    is_going_well,
    use_of,
    what_is_left,
)
from tests.support.fake_agent import FakeAgent
from tests.support.model_server import Failure, Reply, call

FAILS = call("read_file", path="missing")
WRITE = call("write_file", path="src/a", content="a")


def read(what):
    return use_of(f"read {what}", f"text of {what}", failed=False)


def edit(text, path="a.py"):
    return use_of(f"edit {text}", "Edited", failed=False, changed=(path,))


def run(error="", command="test"):
    return use_of(command, error, failed=bool(error), ran=True)


def rounds(count, *makers):
    return [make(number) for number in range(count) for make in makers]


@pytest.mark.parametrize(
    ("uses", "sign"),
    [
        (rounds(5, read, lambda n: run(f"error {n}")), "same failing call 5 times"),
        (rounds(20, lambda n: run("no", f"try {n}")), "20 calls in a row"),
        (rounds(8, edit, lambda n: run(f"1 failed in 0.{n}s at 0x{n}f")), "same error 8 times"),
        (rounds(7, lambda n: edit(n % 2)), "same change 4 times"),
        (rounds(10, lambda _: read("a"), lambda _: read("b")), "same call 10 times"),
        (rounds(10, lambda _: run()), "same call 10 times"),
    ],
)
def test_a_circle_is_found_at_its_threshold_and_doubted_before(uses, sign):
    assert sign in circling(uses)
    assert not any(circling(uses[:count]) for count in range(len(uses) - 1))
    assert not is_going_well(uses[:-2])


@pytest.mark.parametrize(
    "uses",
    [
        [],
        rounds(200, read),
        rounds(30, edit, lambda n: run(f"{30 - n} tests failed")),
        rounds(30, edit, lambda _: read("a"), lambda _: run()),
        rounds(4, lambda n: run("", f"sed {n}"), lambda _: run("failed")),
        [*rounds(4, lambda _: run("no")), edit(1), run(), read("a"), read("b")],
    ],
)
def test_steady_work_is_no_circle(uses):
    assert not any(circling(uses[:count]) for count in range(len(uses) + 1))
    assert is_going_well(uses)


def test_the_advice_follows_from_what_was_done():
    stuck = [run("no")] * 5
    assert advice_on_circles([edit(1), *stuck], has_stronger=True) == "differently"
    assert advice_on_circles(stuck, has_stronger=True) == "stronger"
    assert advice_on_circles(stuck, has_stronger=False) == "stop"
    assert advice_on_circles([read("a")] * 10, has_stronger=True) == "stop"


def test_the_estimate_shrinks_as_the_work_gets_done():
    assert "most of the work" in what_is_left([read("a")], ["a.py"], 1)
    assert "Left: b.py, running its tests, its report; roughly $1.25" in what_is_left(
        [run(), edit(1)], ["b.py"], 1
    )
    assert "Left: its report; roughly $0.25" in what_is_left([edit(1), run()], [], 1)


def recommended(studio):
    return [(card.kind, card.choices[0].id) for card in studio.desk.cards]


def with_model(studio, tier):
    studio.settings["providers"]["local"]["prices"]["other"] = {"input": 1, "output": 1}
    studio.settings["models"][tier] = "local:other"


def test_a_stronger_model_takes_over_after_a_stop_and_a_new_circle_asks_again(studio):
    with_model(studio, "frontier")
    studio.desk.answers = ["stop", "stronger", "differently Try src"]

    assert isinstance(studio.run(*[FAILS] * 5), Halted)
    assert studio.run(WRITE, *[FAILS] * 5, "Done.") == Replied("Done.")
    assert [choice for _, choice in recommended(studio)] == ["stronger", "stronger", "differently"]
    assert [each.model for each in studio.server.requests] == ["scripted"] * 5 + ["other"] * 7
    assert "Try src" in studio.server.requests[-1].prompt


def test_a_reviewer_in_circles_gives_up_with_no_card(studio):
    assert isinstance(studio.run(*[FAILS] * 5, role="reviewer"), GaveUp)


def test_an_installed_agent_in_circles_gets_the_same_card(studio):
    agent = FakeAgent(studio.site.home)
    studio.settings = {"engine": "fake", **agent.settings}
    agent.script([["write", "src/a", "a"], *[["run", "true"]] * 12], [["say", "Done."]])
    studio.desk.answers = ["differently Stop testing"]

    assert studio.run() == Replied("Done.")
    assert (recommended(studio), len(agent.heard("output"))) == ([("circles", "differently")], 10)
    assert "Stop testing" in agent.heard("prompt")[1]


@pytest.mark.parametrize(
    ("calls", "choice", "words"),
    [([WRITE], "more", "going well. It has edited 1 file"), ([FAILS] * 3, "stop", "repeating")],
)
def test_more_money_is_recommended_only_for_work_that_goes_well(studio, calls, choice, words):
    studio.desk.answers = ["more"]

    dear = Reply(calls=calls, usage=(1000, 8000))
    assert studio.run(dear, "Done.", taskBudgetUsd=0.2) == Replied("Done.")
    assert recommended(studio) == [("budget", choice)]
    assert words in studio.desk.cards[0].question


def test_with_no_credit_work_in_doubt_gets_the_fallback_only_on_the_owners_word(studio):
    with_model(studio, "fallback")
    studio.desk.answers = ["retry"]

    assert studio.run([FAILS] * 3, *[Failure("no_credit")] * 2, "Done.") == Replied("Done.")
    assert recommended(studio) == [("provider", "stop")]
    assert [each.model for each in studio.server.requests] == ["scripted"] * 3 + ["other"]
