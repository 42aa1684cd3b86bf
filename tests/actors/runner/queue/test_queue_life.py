"""The runner's queue and parked waits, one message at a time."""

import msgspec
import pytest
from msgspec.structs import replace

from duscode.actors.runner.children import job_name
from duscode.protocol import messages as m
from duscode.protocol.bus.children import ActorFailed
from duscode.protocol.checks import Refusal, Revision
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.queue import messages as q
from duscode.protocol.queue.view import is_paused_and_idle, read_queue
from duscode.protocol.report import read_report
from duscode.protocol.runs import (
    CopyName,
    Rebase,
    Run,
    Setback,
    Snapshot,
    Track,
    parked_key,
    run_key,
    track_key,
)
from duscode.protocol.waits import Parking, Wait
from tests.support.office import BASE, Office, requests


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("a.py", "b.py", None),
        ("app.py", "src/", "both change src/app.py"),
        ("app.py", "\ufeffapp.py\r\n", "both change src/app.py"),
        ("db/migrations/2.sql", "a migration in b.py", "both change migration numbers"),
        ("package.json", "bump zod in b.py", "both change the lockfile"),
        ("a.py", "Then b.py", "it builds on that"),
        ("a.py", "Once that's merged, b.py", "it builds on that"),
    ],
)
def test_a_request_runs_beside_another_or_says_why_it_waits(first, second, reason):
    office = Office(first, second)
    name = office.track(1).name
    assert office.standing[2] == (f"waits for {name}: {reason}" if reason else "running")
    assert not office.mail("predictor")
    office.land(1)
    assert office.standing == {1: "merged", 2: "running"}
    assert office.track(2).base.commit == ("c1" if reason else "base")


@pytest.mark.parametrize("settings", [{"parallel": False}, {"workers": 1}])
def test_in_order_each_starts_from_the_one_before_and_nothing_is_predicted(settings):
    office = Office("a.py", "b.py", "Something", **settings)
    for number in (1, 2, 3):
        assert office.running == [number]
        assert office.track(number).base.commit == (f"c{number - 1}" if number > 1 else "base")
        office.land(number)
    assert not office.mail("predictor")


def test_requests_take_worker_slots_and_one_that_waits_holds_up_no_landing():
    office = Office("a.py", "a.py again", "b.py", "c.py", workers=2)
    assert (office.running, office.standing[4]) == ([1, 3], "waits for a free worker")
    office.work(3, "b.py")
    assert office.running == [1, 3, 4]


def test_one_call_predicts_all_whose_words_name_no_file_while_the_first_is_at_work():
    office = Office("One", "Two", "Three", "Four")
    assert (office.running, len(office.mail("predictor"))) == ([1], 1)
    assert office.standing[2] == "waits for q1-one: Dus is working out what each will touch"
    found = [q.Prediction(n, (f"{n}.py",), builds_on=(1, 4) * (n == 3)) for n in (1, 2, 3)]
    office.send(q.Predicted("r", (1, 2, 3, 4), tuple(found), 0.25))
    assert office.standing == {
        1: "running",
        2: "running",
        3: "waits for q1-one: it builds on that",
        4: "waits for q3-three: Dus cannot tell which files this will touch",
    }
    assert read_report(office.kernel, "r").cost_usd == 0.25


@pytest.mark.parametrize(
    "end", [q.Predicted("r", (1, 2)), ActorFailed("predictor/r", "no", 0), None]
)
def test_with_no_usable_prediction_they_run_in_order(end):
    office = Office("One", "Two", "c.py")
    if end:
        office.send(end)
    else:
        office.pass_time(90)
    for number in (1, 2, 3):
        assert office.running == [number]
        office.land(number)
    assert "predictor/r" not in office.kernel.children


def test_files_that_were_not_predicted_hold_back_what_has_not_started():
    office = Office("a.py", "b.py", "c.py", workers=2)
    office.work(1, "a.py", "c.py")
    assert (office.track(1).round, office.track(1).phase) == (0, "checking")
    assert office.standing[3] == "waits for q1-a-py: both change c.py"


@pytest.mark.parametrize("refusal", [None, Refusal("failed")])
def test_meeting_another_request_in_the_train_costs_no_round_but_its_own_faults_do(refusal):
    office = Office("a.py", "b.py")
    office.work(2, "a.py")
    office.land(1)
    rebase = Rebase(Revision("c1", "t"), "merged")
    setback = Setback("checks" if refusal else "conflict", "it clashes", rebase=rebase)
    office.send(m.SentBack(*office.ticket(2), setback, refusal))
    track = office.track(2)
    assert (track.phase, track.last_round - track.round, track.problems) == ("working", 2, [])

    snapshot = Snapshot(rebase.base, Revision("2", "2"), CopyName("/", "w"))
    office.send(m.Worked(*office.ticket(2), snapshot))
    office.send(m.SentBack(*office.ticket(2), setback, refusal))
    assert read_report(office.kernel, "r").tracks[1].scorecard.rework_rounds == 1


def test_a_planned_request_keeps_its_place_its_names_apart_and_its_followers():
    office = Office("a.py", "Then b.py", "c.py")
    tracks = (TrackPlan("x", "X", ("x",)), TrackPlan("y", "Y", ("y",), waits_for=("x",)))
    office.work(3, plan=Plan(tracks))
    office.work(1, plan=Plan(tracks, shared_files=("NEWS",)))
    rows = {row.name: row.reason for row in read_report(office.kernel, "r").tracks}
    assert list(rows) == ["x-2", "y-2", "q2-then-b-py", "x", "y"]
    assert rows["x-2"] == "waits for x: both change x"
    assert office.track(2).plan.waits_for == ("x-2", "y-2")


def test_a_request_added_to_a_task_follows_it_also_once_that_is_planned():
    office = Office("Then a.py", task="Do it")
    assert office.standing[1] == "waits for dus: it builds on that"
    office.work("dus", plan=Plan((TrackPlan("x", "X", ("x",)), TrackPlan("y", "Y", ("y",)))))
    office.land("x")
    assert office.standing[1] == "waits for y: it builds on that"
    office.land("y")
    assert office.running == [1]


def test_a_task_s_plan_leaves_a_queued_track_of_the_same_name_alone():
    office = Office("a.py", task="Do it")
    office.park("dus")
    office.work(1, plan=Plan((TrackPlan("x", "The request's", ("a.py",)),)))
    office.send(q.EndWait("r", "dus", "resumed"))
    office.work("dus", plan=Plan((TrackPlan("x", "The task's", ("b.py",)),)))
    rows = read_report(office.kernel, "r").tracks
    assert {row.name: row.title for row in rows} == {"x": "The request's", "x-2": "The task's"}


def test_a_stopped_run_s_report_says_why_each_track_is_left():
    office = Office("a.py")
    office.send(m.Stop("r", "you said so"))
    (row,) = read_report(office.kernel, "r").tracks
    assert (row.status, row.reason) == ("waiting", "the run stopped, because you said so")


def test_a_request_does_not_build_on_a_docs_track_which_may_never_land():
    office = Office(task="Do it")
    docs = Track(TrackPlan("dus-docs", "Docs", ("a.md",)), 1, "agent", documents="base")
    office.kernel.states[track_key("r", docs.name)] = msgspec.json.encode(docs)
    office.add("Then a.py")
    assert office.track(1).plan.waits_for == ("dus",)


def test_an_answer_or_a_card_holds_up_only_what_builds_on_it():
    office = Office("a.py", "Then b.py", "Then c.py", "d.py", parallel=False)
    office.work(1)
    assert (office.standing[1], read_queue(office.kernel).requests[0].reply) == (
        "answered",
        "An answer.",
    )
    office.send(ActorFailed("lead/r/{1}/{2}".format(*office.ticket(2)), "it crashed", 0))
    assert [each.status for each in read_queue(office.kernel).requests][1:] == [
        "needs_you",
        "waiting",
        "running",
    ]


def test_a_paused_queue_can_be_reordered_and_says_why_it_stands():
    office = Office("a.py", "b.py", "Then c.py", "d.py", "e.py", workers=1, paused="Paused. Do so.")
    assert read_queue(office.kernel).paused == "Paused. Do so."
    assert set(office.standing.values()) == {
        "waits, because the queue is paused",
        office.standing[3],
    }
    assert not is_paused_and_idle(office.kernel, "r")  # Its train has mail.
    for number, position in ((5, 1), (3, 1), (2, 9), (1, 9)):
        office.send(q.MoveRequest("r", number, position))
    assert list(office.standing) == [5, 2, 3, 4, 1]
    office.send(q.RemoveRequests("r", (2,)))
    office.send(q.PauseQueue("r", ""))
    assert (list(office.standing), office.running) == ([5, 4, 1], [5])
    office.send(q.RemoveRequests("r", (5,)))
    assert (office.standing[5], office.running) == ("you removed its request from the queue.", [4])


def test_a_repeated_or_racing_add_makes_one_queue_and_a_late_one_opens_it_again():
    office = Office("a.py")
    other = replace(office.start, run=Run("other", "Queue", BASE, BASE, 0, branch="b"))
    for _ in range(2):
        office.send(q.Enqueue((replace(requests(["b.py"])[0], key="b"),), other))
    assert (office.running, office.kernel.raw(run_key("other"))) == ([1, 2], None)
    office.land(1)
    office.land(2)
    office.add("While it closes")
    office.send(m.SessionClosed("r", "r"))
    assert not office.said("run.ended")
    office.land(3)
    office.send(m.SessionClosed("r", "r"))
    assert read_report(office.kernel, "r").exit_code == 0
    office.add("Then more")
    assert (office.running, office.track(4).base.commit) == ([4], "c3")


def test_a_parked_task_lets_the_next_start_and_returns_at_the_next_pause():
    office = Office("a.py", "Then b.py", "a.py too", "c.py", parallel=False)
    office.park(1, "merge_queue")
    assert office.running == [4]
    for _ in range(3):
        office.pass_time(0)
        assert len(office.mail("poller")) == 1
        office.kernel.children["poller/r/{1}/{2}".format(*office.ticket(1))].mail.clear()
        office.send(q.Looked(*office.ticket(1), "pending", "not yet", "queued"))
        (parked,) = read_queue(office.kernel).waits
        assert (parked.wait.next_look - office.kernel.now, parked.output) == (300, "queued")
        assert float(office.kernel.raw(parked_key("r", parked.track))) > parked.wait.next_look
        office.pass_time(299)
        assert (office.mail("poller"), len(office.mail("lead"))) == ([], 1)
        office.pass_time(1)

    office.send(q.Looked(*office.ticket(1), "ended", "it is merged", "as abc"))
    assert office.said("track.returned") == ["q1-a-py is back from the deploy: it is merged"]
    assert office.standing[1] == "goes on once q4-c-py has ended its turn"
    office.work(4, "c.py")
    assert (office.track(1).phase, office.track(1).waited.parking.output) == ("working", "as abc")
    assert not office.kernel.raw_under(parked_key("r"))
    assert not office.mail("poller")


def test_a_deadline_fails_a_wait_only_after_a_last_look_and_a_host_can_slow_the_looks():
    office = Office("a.py")
    office.park(1, deadline=office.kernel.now + 1000)
    office.send(q.Looked(*office.ticket(1), "pending", "no", not_before=office.kernel.now + 700))
    assert office.track(1).parking.wait.next_look == office.kernel.now + 700
    office.pass_time(5000)
    assert office.track(1).parking
    office.send(q.Looked(*office.ticket(1), "pending", "it is not up"))
    waited = office.track(1).waited
    assert (waited.how, waited.summary) == ("failed", "its time limit passed, and it is not up")


@pytest.mark.parametrize("how", ["resumed", "abandoned"])
def test_the_owner_can_end_a_wait_and_its_old_timer_then_does_nothing(how):
    office = Office("a.py")
    office.park(1, "time", every=0, next_look=office.kernel.now + 100)
    office.send(q.EndWait("r", "q1-a-py", how))
    assert (office.running, office.track(1).waited.how) == ([1], how)
    office.park(1, "rate_limit", every=0, next_look=office.kernel.now + 200)
    office.pass_time(150)
    assert not office.running
    office.pass_time(50)
    assert office.running == [1]


def test_a_poller_that_keeps_crashing_fails_the_wait():
    office = Office("a.py")
    office.park(1)
    office.send(ActorFailed("poller/r/{1}/{2}".format(*office.ticket(1)), "no memory", 0))
    assert (office.running, office.track(1).waited.how) == ([1], "failed")


def test_behind_a_worker_s_rate_limit_the_next_starts_and_behind_dus_s_own_none_can():
    office = Office("a.py", "b.py", "c.py", parallel=False)
    office.work(1, plan=Plan((TrackPlan("part", "A part", ("a.py",)),), "Plan"))
    office.park("part", "rate_limit", every=0, next_look=office.kernel.now + 200)
    assert office.running == [2]
    office.park(2, "rate_limit", every=0, next_look=office.kernel.now + 100)
    assert office.standing[3] == "waits for q2-b-py: this would meet the same rate limit"


@pytest.mark.parametrize("pause", ["card", "wait", "stop"])
def test_a_continued_queue_waits_for_the_task_until_that_no_longer_works(pause):
    office = Office("a.py", paused="Paused.")
    office.send(m.Start(Run("t", "Task", BASE, BASE, 0, "Do it", branch="c"), office.terms))
    office.send(m.Resume("r", office.terms, behind=("t",)))
    assert office.standing[1].startswith("waits for run t")
    (task,) = office.kernel.scan(track_key("t"), Track)
    ways = {
        "card": m.Asking("t", job_name("t", task), "card"),
        "wait": q.Parked("t", task.name, task.ticket, Parking(Wait("ci", "CI"), every=30)),
        "stop": m.Stop("t", "you said so"),
    }
    office.send(ways[pause])
    assert office.running == [1]


def test_a_stopped_run_s_wait_keeps_no_supervisor_up_until_it_continues():
    office = Office("a.py")
    office.park(1, "time", every=0, next_look=office.kernel.now + 100)
    office.send(m.Stop("r", "you said so"))
    assert not office.kernel.raw_under(parked_key("r"))
    assert read_queue(office.kernel).paused.endswith("you said so. `dus continue` carries on.")
    office.send(m.Resume("r", office.terms))
    assert office.kernel.raw_under(parked_key("r"))
