"""A planned track's rounds, and what the board then says of it, one message at a time."""

import pytest
from msgspec.structs import replace

from duscode.actors.inbox.card_life import Cards
from duscode.actors.runner.board import Board
from duscode.actors.runner.children import job_name
from duscode.actors.runner.pacing import Room
from duscode.protocol import messages as m
from duscode.protocol.checks import CheckOutcome, CheckResult, Revision, Verdict
from duscode.protocol.findings import Finding, Review
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import CopyName, Setback, Snapshot
from duscode.protocol.schedule import Order
from duscode.protocol.turn import Turn
from tests.support.office import BASE, Office


def planned(name, *waits_for):
    return TrackPlan(name, f"The {name} part", (name,), waits_for=waits_for)


def work(office, name="a", shortfall="", **facts):
    change = Revision(*[f"round-{office.track(name).round}"] * 2)
    snapshot = Snapshot(BASE, change, CopyName("/", "w"), **facts)
    office.send(m.Worked(*office.ticket(name), snapshot, shortfall=shortfall))


def review(office, severity, name="a"):
    work(office, name)
    office.check(name)
    office.send(m.Reviewed(*office.ticket(name), Review("model", (Finding(severity, "Wrong"),))))


def fail_a_check(office):
    work(office)
    office.check("a", 1)


def conflict(office):
    review(office, "minor")
    office.send(m.SentBack(*office.ticket("a"), Setback("conflict", "it conflicts")))


SETBACKS = {
    "reviewer": lambda office: review(office, "major"),
    "checks": fail_a_check,
    "guards": lambda office: work(office, outside=("other",)),
    "merge": conflict,
    "worker": lambda office: work(office, shortfall="it gave up"),
}


@pytest.mark.parametrize(
    "found_by", [("reviewer", "checks", "guards"), ("worker", "merge", "reviewer")]
)
def test_every_kind_of_setback_spends_a_round_of_one_count_and_is_on_the_scorecard(found_by):
    office, statuses = Office(plan=(planned("a"),)), []
    for finder in found_by:
        SETBACKS[finder](office)
        statuses.append(office.row("a").status)

    assert statuses == ["fixing", "fixing", "needs_you"]
    scorecard = office.row("a").scorecard
    assert tuple(problem.found_by for problem in scorecard.problems) == found_by
    assert (scorecard.rework_rounds, scorecard.passed_first_review) == (2, "merge" in found_by)


def test_falling_short_a_second_time_needs_the_owner_whose_fix_starts_the_count_again():
    office = Office(plan=(planned("a"),))
    for _ in range(2):
        work(office, shortfall="it found no database")
    assert office.row("a").reason == "it found no database. It fell short twice."
    office.answer("a", "fix")
    work(office, shortfall="it found no database")
    assert office.row("a").status == "fixing"


def test_a_track_that_rewrote_a_shared_file_lands_only_if_the_owner_says_so():
    office = Office(plan=(planned("a"),))
    for _ in range(3):
        work(office, rewritten=("NEWS",))
    assert "more than add to the plan's shared files: NEWS" in office.row("a").reason
    office.answer("a", "merge")
    assert office.row("a").status == "checking"


def test_the_board_and_the_notices_give_the_cost_each_finding_and_the_merge():
    office = Office(plan=(planned("a"),))
    office.send(m.Spent("r", "a", "worker", 0.25))
    review(office, "minor")
    assert (office.row("a").status, office.row("a").cost_usd) == ("merging", 0.25)
    assert office.said("track.worked") == ["a ended its round ($0.25 so far)"]
    assert office.said("track.finding") == ["a has a minor: Wrong"]
    office.land("a")
    assert office.said("track.merged") == ["a landed as ca"]


def test_a_track_is_checked_and_then_reviewed():
    office = Office(plan=(planned("a"),))
    work(office)
    assert office.row("a").status == "checking"
    office.check("a")
    assert office.row("a").status == "reviewing"


def test_a_ready_track_names_the_one_that_really_holds_it_up():
    office = Office(plan=(planned("a"), planned("b", "a"), planned("c"), planned("d")))
    for _ in range(2):
        work(office, shortfall="it gave up")
    review(office, "minor", "d")
    assert office.row("d").reason == "lands after c"


@pytest.mark.parametrize("cause", ["rate_limit", "set-up"])
def test_a_one_at_a_time_track_keeps_its_turn_through_an_outside_failure(cause):
    office = Office(plan=tuple(replace(planned(name), one_at_a_time=True) for name in "ab"))
    if cause == "set-up":
        office.send(m.Unable(*office.ticket("a"), "the set-up failed"))
        office.answer("a", "retry")
    else:
        office.park("a", cause, every=0, next_look=office.kernel.now + 200)
        office.pass_time(200)
    assert (office.row("a").status, office.track("b").base) == ("working", None)
    office.land("a")
    assert office.track("b").base.commit == "ca"


def test_a_message_sorts_only_the_tracks_that_it_changes(monkeypatch):
    office = Office(plan=tuple(planned(f"t{n}", *[f"t{n - 1}"][:n]) for n in range(50)))
    board, sorted_again = Board.load(Turn(office.kernel), "r"), []
    assert board.order.schedule().first == "t0"
    monkeypatch.setattr(Order, "update", lambda _, track: sorted_again.append(track.name))
    board.save_track(board.tracks["t7"])
    board.order.schedule()
    assert sorted_again == ["t7"]


def test_on_a_busy_machine_a_worker_that_waits_on_a_card_lets_the_next_start(monkeypatch):
    monkeypatch.setattr(Office, "lowered", Room(1, "The machine is busy."))
    office = Office(plan=tuple(map(planned, "abc")), workers=2)
    assert [office.track(name).phase for name in "abc"] == ["working", "waiting", "waiting"]
    for name in "ab":
        office.send(m.Asking("r", job_name("r", office.track(name)), f"card-{name}"))
    assert [office.track(name).phase for name in "abc"] == ["working", "working", "waiting"]


@pytest.mark.parametrize("guard_first", [True, False])
def test_a_secret_that_the_guard_finds_is_masked_in_what_the_round_has_written(guard_first):
    office = Office(plan=(planned("a"),))
    snapshot = Snapshot(BASE, Revision("c", "t"), CopyName("/", "w"))
    office.send(m.Worked(*office.ticket("a"), snapshot, "I used k3y"))
    red = CheckOutcome("test", "test", 1, "t", output="k3y is wrong")
    checked = m.Checked(
        *office.ticket("a"), Verdict(CheckResult("t", office.terms.suite(0), (red,)))
    )
    if not guard_first:
        office.send(checked)
    office.mask = lambda text: text.replace("k3y", "***")
    office.send(m.Inspected(*office.ticket("a"), []))
    office.send(checked)
    (job,) = office.mail("worker")
    assert b"*** is wrong" in job
    assert b"k3y" not in job


def test_naming_a_check_as_tests_only_takes_the_card_of_a_red_base_away():
    office = Office(plan=(planned("a"),))
    work(office)
    red = CheckOutcome("test", "tox", 1, "t", failed_tests=("test_old",))
    result = CheckResult("t", office.terms.suite(0), (red,))
    office.send(m.Inspected(*office.ticket("a"), []))
    office.send(m.Checked(*office.ticket("a"), Verdict(result, result)))
    assert "`testsOnly`" in office.row("a").reason
    settings = replace(office.terms.settings, tests_only=("test",))
    office.send(m.Amend("r", replace(office.terms, settings=settings)))
    assert office.row("a").status == "checking"


def asks(office, name, card):
    office.send(m.Asking("r", job_name("r", office.track(name)), card))


def test_a_worker_on_a_card_lends_its_slot_and_is_the_first_to_get_one_back():
    office = Office(plan=tuple(map(planned, "abc")), workers=1)
    asks(office, "a", "card")
    asks(office, "a", None)
    assert (office.track("a").awaits_slot, office.track("b").phase) == (True, "working")
    work(office, "b")
    assert (office.track("a").awaits_slot, office.track("c").phase) == (False, "waiting")


@pytest.mark.parametrize("is_an_asker", [True, False])
def test_a_stopped_worker_starts_afresh_if_only_another_run_waits_on_its_card(is_an_asker):
    office = Office(plan=(planned("a"),))
    job, turn = job_name("r", office.track("a")), Turn(office.kernel)
    question = Question("day", "budget", "More?", (Choice("more", "More"),), across_runs=True)
    Cards(turn).handle(m.Ask(question, job if is_an_asker else "worker/other/a/1", "r"))
    office.kernel.apply(turn.take())
    asks(office, "a", question.card_in("r"))
    office.send(m.Stop("r", "you chose to"))
    office.send(m.Resume("r", office.terms, None))
    assert (job_name("r", office.track("a")) == job) is is_an_asker


def test_a_card_that_workers_share_lends_one_slot_only():
    office = Office(plan=tuple(map(planned, "abc")), workers=1)
    for name in "ab":
        asks(office, name, "budget")
    assert office.track("c").phase == "waiting"


@pytest.mark.parametrize("has_work", [True, False])
def test_a_one_at_a_time_track_that_needs_the_owner_never_shares_its_base(has_work):
    office = Office(plan=tuple(replace(planned(name), one_at_a_time=True) for name in "ab"))
    for _ in range(2):
        base = office.track("a").base
        snapshot = Snapshot(base, Revision("c", "t") if has_work else base, CopyName("/", "w"))
        office.send(m.Worked(*office.ticket("a"), snapshot, shortfall="it gave up"))
    assert office.track("b").phase == ("waiting" if has_work else "working")
    office.answer("a", "fix")
    if has_work:
        office.land("a")
        assert office.track("b").base.commit == "ca"
    else:
        office.land("b")
        assert office.track("a").setback.rebase.base.commit == "cb"


@pytest.mark.parametrize("mended", ["now", "earlier"])
@pytest.mark.parametrize("what", ["the command", "a check before it", "the setup", None])
def test_continuing_with_other_checks_takes_back_the_card_about_a_failing_base(mended, what):
    office = Office(plan=(planned("a"),))
    work(office)
    terms, recipe = office.terms, office.terms.recipe
    red = CheckResult("t", terms.suite(0), (CheckOutcome("test", recipe.checks["test"], 1, "t"),))
    office.send(m.Inspected(*office.ticket("a"), []))
    office.send(m.Checked(*office.ticket("a"), Verdict(red, red)))
    assert office.track("a").hold.kind == "base"

    changes = {
        "the command": {"checks": {"test": "mended"}},
        "a check before it": {"checks": {"build": "make", **recipe.checks}},
        "the setup": {"setup": "mended"},
    }
    terms = replace(terms, recipe=replace(recipe, **changes.get(what, {})))
    if mended == "earlier":
        office.send(m.Amend("r", terms))
    office.send(m.Resume("r", terms))
    assert (office.track("a").phase == "checking") == bool(what)
