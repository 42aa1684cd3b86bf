"""A session's life and the plan card, with no process."""

import msgspec
import pytest
from msgspec.structs import replace

from duscode.protocol import messages as m
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.runs import APPROVED, LEAD_TRACK
from duscode.protocol.sessions import Interrupt, SetMode
from duscode.protocol.terms import Recipe
from tests.support.simulation.sessions import SESSION, SessionWorld

A, B = (TrackPlan(name, f"Build {name}", (name,)) for name in "ab")


def planned(mode="ask"):
    world = SessionWorld(mode=mode)
    world.scenario.plan = Plan((A, B))
    world.say("Build it")
    return world.settle()


def phases(world):
    return {track.name: track.phase for track in world.tracks()}


def choices(world):
    (card,) = world.cards()
    return [choice.id for choice in card.choices]


def as_text(*tracks):
    return msgspec.json.encode(Plan(tracks)).decode()


@pytest.mark.parametrize(("choice", "approved"), [("approve", True), ("start", False)])
def test_nothing_runs_until_the_plan_is_started(choice, approved):
    world = planned()
    assert phases(world) == {LEAD_TRACK: "parked"}
    assert choices(world) == ["approve", "start", "edit", "revise", "set_aside"]
    world.answer(choice)
    assert phases(world.settle()) == {"a": "merged", "b": "merged"}
    assert (APPROVED in world.runs()[0].consents) == approved


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (as_text(A, replace(B, files=("a",))), "overlap"),
        (as_text(replace(A, command="make")), "`command` that the card did not show"),
        ("tracks = [", "cannot be parsed"),
        ('{"trakcs": []}', "Did you mean `tracks`?"),
        ("", "held no plan"),
    ],
)
def test_a_bad_edit_brings_the_card_back_and_never_runs(text, problem):
    world = planned()
    world.answer("edit", text)
    (card,) = world.settle().cards()
    assert (card.recommended, problem in card.detail) == ("edit", True)
    world.answer("start")
    assert [track.plan for track in world.settle().tracks()] == [A, B]


def test_a_sound_edit_is_shown_again_and_is_what_starts():
    world = planned("auto")
    world.answer("edit", '[[tracks]]\nname = "c"\nbuilds = "Build c"\nfiles = ["c"]')
    (card,) = world.settle().cards()
    assert (card.recommended, "- c: Build c" in card.detail) == ("start", True)
    world.answer("start")
    assert phases(world.settle()) == {"c": "merged"}


def test_dus_rewrites_a_plan_on_the_cards_text_or_on_typed_words_and_hears_of_its_end():
    world = planned()
    for wish, ask in (("Fewer", lambda text: world.answer("revise", text)), ("More", world.say)):
        ask(wish)
        assert len(world.settle().cards()) == len(world.runs()) == 1
        assert world.jobs[-1].track.news[0].endswith(wish)
    world.answer("set_aside")
    assert (phases(world.settle()), world.cards()) == ({}, [])
    world.say("Something else")
    assert "set your plan aside" in world.settle().jobs[-1].goal


def test_plan_mode_runs_nothing_and_pauses_workers_and_another_mode_starts_them():
    world = planned("plan")
    world.send(SetMode(SESSION, "auto"))
    assert choices(world.settle())[:2] == ["start", "edit"]
    world.answer("start")
    world.settle(until=lambda: phases(world).get("a") == "working")
    world.send(SetMode(SESSION, "plan"))
    assert "merged" not in phases(world.settle()).values()
    assert not [name for name in world.kernel.children if name.startswith("worker/")]
    world.send(SetMode(SESSION, "ask"))
    assert phases(world.settle()) == {"a": "merged", "b": "merged"}

    world = planned("plan")
    world.answer("approve")
    assert (phases(world.settle())["b"], world.session.mode) == ("merged", "ask")


@pytest.mark.parametrize(
    ("trait", "quick", "notice"),
    [
        ("good", None, "are Verified"),
        ("good", {"quick": "quick"}, "not Verified: only the quick checks ran"),
        ("red", None, "not Verified: the check `test` failed"),
    ],
)
def test_duss_own_edits_are_verified_only_on_the_full_checks(trait, quick, notice):
    world = SessionWorld()
    settings = replace(world.terms().settings, quick_checks=quick)
    world._terms = replace(world.terms(), recipe=Recipe({"test": "test"}), settings=settings)
    world.lead_does, world.scenario.trait = lambda: "works", lambda *_: trait
    world.say("Edit it")
    if world.settle().cards():
        assert choices(world) == ["fix", "drop"]
        world.answer("drop")
    (track,) = world.settle().tracks()
    assert (track.phase, bool(track.landing)) == ("kept", notice == "are Verified")
    assert notice in next(e.text for e in world.events if e.topic == "conversation.checked")


def test_an_interrupt_leaves_duss_workers_running():
    world = SessionWorld()
    world.lead_does = lambda: "answers"
    world.say("Look")
    world.settle(until=world.tracks)
    world.send(m.SpawnWorker("run-1", replace(A, name="dus-side")))
    world.send(Interrupt(SESSION, "run-1"))
    world.settle().answer("merge")
    assert phases(world.settle()) == {"dus-side": "merged"}


@pytest.mark.parametrize("seed", [*range(25), 603])
def test_whatever_the_owner_does_and_whatever_crashes_every_run_ends(seed):
    world = SessionWorld(seed, stormy=True)
    random = world.random
    world.lead_does = lambda: random.choice(("plans", "works", "answers"))

    def answer():
        if cards := world.cards():
            card = random.choice(cards)
            world.answer(random.choice(card.choices).id, as_text(A), card)

    def to_a_run(make):
        return lambda: world.runs() and world.send(make(random.choice(world.runs()).id))

    acts = [
        lambda: world.say("More"),
        lambda: world.send(SetMode(SESSION, random.choice(("plan", "ask", "auto")))),
        to_a_run(lambda run: Interrupt(SESSION, run)),
        to_a_run(lambda run: m.Stop(run, "you stopped it")),
        *[answer] * 3,
    ]
    for act in [acts[0], *random.choices(acts, k=12)]:
        act()
        for _ in range(random.choice((0, 3, 10, 40))):
            world.step()
    world.scenario.mishaps, world.scenario.fault_chance = {}, 0
    world.send(SetMode(SESSION, "auto"))
    for _ in range(200):
        if not (left := [run for run in world.settle().runs() if not run.ended]):
            break
        stopped = [run for run in left if run.stopped]
        assert stopped or world.cards(), "a run waits for nothing"
        for run in stopped:
            world.send(m.Resume(run.id, replace(world.terms(), mode="auto")))
        answer()
    assert (left, world.cards()) == ([], [])
    assert sorted(world.session.runs) == sorted(run.id for run in world.runs())


def test_words_for_a_turn_that_could_not_start_keep_its_request():
    world = SessionWorld()
    world._terms = replace(world.terms(), confinement="unavailable")
    world.say("First")
    world.settle().answer("stop")
    world.settle().say("Second")
    world.settle().answer("always")
    job = world.settle().jobs[0]
    assert (job.goal, job.track.news, job.track.notes) == ("First", (), ["The owner says:\nSecond"])
