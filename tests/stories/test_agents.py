"""Requests, from the real `dus` through the real client libraries to a scripted model server."""

import contextlib
import os
import re
import signal
import threading
from pathlib import Path

import pytest

from duscode.actors.drivers.store.ledger import Cap, Ledger, run_account
from tests.support.model_server import KEY, Failure, ModelServer, Reply, call
from tests.support.story import row, statuses, track, until

NO_BAD_WORD = {"test": "! grep -rn bad --include=*.txt ."}
PARTS = ("export", "reminders", "search")


def name_in(request):
    return request.prompts[0].split("rack ", 1)[1].split()[0]


def team(request):
    """The lead plans three tracks. One worker's first try draws a major finding."""
    if request.role == "lead":
        tracks = [track(name, False, try_it=f"cat {name}.txt") for name in PARTS]
        reads = call("read_file", path="README.md")
        return (
            call("propose_plan", title="Three", tracks=tracks, shared_files=[])
            if request.step
            else reads
        )
    name = name_in(request)
    if request.role == "reviewer":
        flawed = name == "reminders" and "+first try" in request.prompt
        return call(
            "submit_review", findings=[{"severity": "major", "message": "No due date"}] * flawed
        )
    content = "with a due date\n" if "No due date" in request.prompt else "first try\n"
    return "Done." if request.step else call("write_file", path=f"{name}.txt", content=content)


def alone(*steps):
    """The lead takes these steps, and the reviewer finds nothing."""

    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        replies = sum(speaker == "assistant" for speaker, _ in request.messages)
        return steps[replies]

    return script


def request(story, *flags, mode="auto", env=None):
    return story.spawn("run", "Add three things", "--mode", mode, "--json", *flags, env=env)


@pytest.mark.parametrize("provider", ["anthropic", "google", "compatible"])
def test_a_request_is_planned_built_reviewed_fixed_and_reported(story, provider):
    story.settings(checks=NO_BAD_WORD)
    with ModelServer(team) as server:
        env = {} if provider == "compatible" else server.environment(provider)
        story.settings(**(server.settings() if provider == "compatible" else {}))
        report = request(story, env=env).result().json

    assert statuses(report) == dict.fromkeys(PARTS, "merged")
    assert story.show(report, "reminders.txt") == "with a due date"
    scorecards = [each["scorecard"] for each in report["tracks"]]
    assert [card["passed_first_review"] for card in scorecards] == [True, False, True]
    assert [problem["found_by"] for problem in scorecards[1]["problems"]] == ["reviewer"]
    assert all(each["verified"] and each["review"]["findings"] == [] for each in report["tracks"])
    assert "try it: cat export.txt" in story.dus("report").out
    assert "read" in story.dus("log", "dus").out.lower()
    reviews = [each for each in server.requests if each.role == "reviewer"]
    assert [len(each.messages) for each in reviews] == [1] * 4
    assert "exit 0" in reviews[0].prompt
    if provider == "compatible":
        assert report["cost_usd"] == pytest.approx(server.cost(), abs=1e-5)
    else:
        workers = {each.model for each in server.requests if each.role == "worker"}
        assert not workers & {each.model for each in reviews}
        stored = (path for path in story.home.rglob("*") if path.is_file())
        assert [path for path in stored if KEY.encode() in path.read_bytes()] == []


def test_dus_does_small_work_itself_and_is_checked_like_any_track(story):
    first, second = (call("write_file", path="a.txt", content=text) for text in ("bad\n", "good\n"))
    with ModelServer(alone(first, "Done.", second, "Fixed.")) as server:
        story.settings(checks=NO_BAD_WORD, **server.settings())
        report = request(story).result().json

    assert statuses(report) == {"dus": "merged"}
    assert story.show(report, "a.txt") == "good"
    assert any("a.txt:1:bad" in each.prompt for each in server.requests)


def test_an_answer_is_reported_as_no_change_and_giving_up_is_never_done(story):
    with ModelServer(alone("It is a small project.")) as server:
        story.settings(**server.settings())
        report = request(story).result().json
    assert (report["reply"], report["tracks"]) == ("It is a small project.", [])
    assert "Dus changed nothing" in story.dus("report").out

    with ModelServer(lambda _: call("give_up", reason="No such API")) as server:
        story.settings(**server.settings())
        report = request(story).result(3).json
    assert "No such API" in row(report, "dus")["reason"]


def test_plan_mode_plans_and_changes_nothing(story):
    with ModelServer(team) as server:
        story.settings(**server.settings())
        report = request(story, mode="plan").result().json

    assert [each["name"] for each in report["plan"]["tracks"]] == list(PARTS)
    assert {each.role for each in server.requests} == {"lead"}
    assert not {"write_file", "edit_file", "run_command"} & set(server.requests[0].tools)
    assert story.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_in_ask_mode_each_step_asks_and_cards_outlive_the_supervisor(story):
    steps = [
        call("write_file", path="a.txt", content="one\n"),
        call("write_file", path="b.txt", content="two\n"),
        call("run_command", command=story.note("ran", "refused")),
        call("run_command", command=NO_BAD_WORD["test"]),
        "Done.",
    ]
    with ModelServer(alone(*steps)) as server:
        story.settings(checks=NO_BAD_WORD, **server.settings())
        report = request(story, mode="ask").result(3).json
        (card,) = report["cards"]
        assert (statuses(report), card["track"]) == ({"dus": "needs_you"}, "dus")
        assert "+one" in card["detail"]
        story.dus("down")

        (card,) = story.answer("approval", "run", expect=3)["cards"]
        assert "refused" in card["detail"]
        report = story.answer("approval", "deny", "Not that one")

    assert story.notes("ran") == []
    assert (story.show(report, "a.txt"), story.show(report, "b.txt")) == ("one", "two")
    asked = [each for each in server.requests if each.role == "lead"]
    assert len(asked) == len(steps)
    assert "Not that one" in asked[3].results[0]


def test_always_here_covers_that_command_in_later_runs_and_no_longer_one(story):
    command = "echo x > a.txt"
    with ModelServer(alone(call("run_command", command=command), "Done.")) as server:
        story.settings(**server.settings())
        request(story, mode="ask").result(3)
        story.answer("approval", "always")
        request(story, mode="ask").result(0)

    with ModelServer(alone(call("run_command", command=f"{command}; echo y > b.txt"))) as server:
        story.settings(**server.settings())
        assert request(story, mode="ask").result(3).json["cards"][0]["kind"] == "approval"


def test_the_runs_cap_stops_all_workers_on_one_card(story):
    def costly(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        write = call("write_file", path=f"{name_in(request)}.txt", content="x\n")
        return "Done." if request.step else Reply(calls=[write])

    with ModelServer(costly) as server:
        story.settings(checks=NO_BAD_WORD, **server.settings())
        tracks = [track(name, False) for name in PARTS]
        report = story.run(*tracks, flags=["--budget", "0.001"], expect=3).json
        assert statuses(report) == dict.fromkeys(PARTS, "needs_you")
        assert server.requests == []

        story.dus("answer", report["cards"][0]["id"], "stop")
        until(lambda: story.dus("status", "--json").json["state"] == "stopped")
        story.dus("continue", expect=3)
        report = story.answer("budget", "more")

    assert statuses(report) == dict.fromkeys(PARTS, "merged")


def test_a_budget_on_continue_replaces_one_that_a_card_has_raised(story):
    with ModelServer(alone("Nothing to do.")) as server:
        story.settings(**server.settings())
        run = request(story, "--budget", "0").result(3).json["run"]
        story.dus("stop")
        with contextlib.closing(Ledger(Path(story.places.user_state))) as ledger:
            ledger.raise_cap(Cap("run", run_account(story.places, run), 100))
        story.dus("continue", "--budget", "0.001", expect=3)
        assert server.requests == []


def test_a_larger_budget_on_continue_needs_no_answer(story):
    with ModelServer(alone("Nothing to do.")) as server:
        story.settings(**server.settings())
        request(story, "--budget", "0").result(3)
        report = story.dus("continue", "--budget", "5", "--json").json

    assert (report["reply"], report["cards"]) == ("Nothing to do.", [])


def test_a_killed_agent_resumes_and_no_reply_is_paid_for_twice(story):
    waiting = call("run_command", command=f"{story.note('ran', 'x')}; {story.gate('command')}")
    steps = [call("write_file", path="a.txt", content="one\n"), waiting, "Done."]
    with ModelServer(alone(*steps)) as server:
        story.settings(checks=NO_BAD_WORD, **server.settings())
        running = request(story)
        story.reached("command")
        (lead,) = (each for each in story.dus("ps", "--json").json if each["kind"] == "lead")
        os.kill(lead["pid"], signal.SIGKILL)
        report = running.result().json

    asked = [each for each in server.requests if each.role == "lead"]
    assert (len(asked), story.notes("ran")) == (3, ["x"])
    assert "Interrupted" in asked[2].results[0]
    assert story.show(report, "a.txt") == "one"


def test_an_agent_whose_model_falls_silent_is_restarted_where_it_stopped(story):
    steps, ended = [call("write_file", path="a.txt", content="one\n"), "Done."], threading.Event()

    def silent_once(request):
        if [each.step for each in server.requests].count(1) == request.step == 1:
            ended.wait()
        return alone(*steps)(request)

    with ModelServer(silent_once) as server:
        story.settings(stall={"quietSeconds": 1, "restartSeconds": 4}, **server.settings())
        report = request(story).result().json
        ended.set()

    assert [each.step for each in server.requests if each.role == "lead"][-2:] == [1, 1]
    assert story.show(report, "a.txt") == "one"


def test_a_refused_key_gives_a_card_and_a_new_key_carries_on(story):
    def by_key(request):
        return Failure("bad_key") if "old" in request.headers["authorization"] else "Fine."

    with ModelServer(by_key) as server:
        env = server.environment("openai")
        (card,) = (
            request(story, env={**env, "OPENAI_API_KEY": "old-made-up-key"}).result(3).json["cards"]
        )
        story.dus("answer", card["id"], "stop")
        assert "API_KEY" in story.dus("continue", expect=2).err

        assert story.dus("continue", "--json", env=env).json["reply"] == "Fine."


def test_a_worker_can_put_a_file_back_the_way_that_it_is_told_to(story):
    def strays(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        told = re.search(r"`(git show \w+:PATH > PATH)`", request.prompt)
        command = told[1].replace("PATH", "README.md") if told else "echo x | tee a.txt README.md"
        return "Done." if request.step else call("run_command", command=command)

    with ModelServer(strays) as server:
        story.settings(checks=NO_BAD_WORD, **server.settings())
        report = story.run(track("a", False)).json

    assert story.git("diff", "--name-only", report["base"], report["head"]) == "a.txt"


def test_a_reviewer_that_gives_no_verdict_is_never_taken_for_a_pass(story):
    with ModelServer(lambda _: "Looks fine to me.") as server:
        story.settings(checks=NO_BAD_WORD, **server.settings())
        story.run(track("a"), expect=3)
        report = story.answer("review_failed", "skip")

    assert row(report, "a")["review"] is None
    assert "not reviewed" in story.dus("report").out


def test_dus_takes_over_a_failed_command_when_the_owner_says_fix(story):
    def fixer(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        return "Done." if request.step else call("write_file", path="a.txt", content="good\n")

    with ModelServer(fixer) as server:
        story.settings(checks=NO_BAD_WORD, **server.settings())
        story.run(track("a", "echo bad > a.txt"), expect=3)
        report = story.answer("track_failed", "fix")

    assert story.show(report, "a.txt") == "good"
    assert "The a part" in server.requests[0].prompt
    assert "a.txt:1:bad" in server.requests[0].prompt
