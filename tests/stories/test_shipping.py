"""`dus ship` and `dus run --ship`, with real processes, against the real Gitea and a stand-in."""

import contextlib
import os
import shutil
import signal
import time

import pytest

from duscode.protocol.shipping.hosting import HEAD_STATUS, MERGE_RESULT_STATUS
from tests.support.hosts.hosted import hosted
from tests.support.hosts.hub import MERGE, TOKEN_VARIABLE
from tests.support.model_server import KEY, ModelServer, call
from tests.support.story import track, until

QUICKLY = {"pollSeconds": 0.5}
NO_BAD_WORD = {"test": f'! grep -rn bad --include=*.txt . && test -z "${TOKEN_VARIABLE}"'}


@pytest.fixture
def github(story):
    story.settings(checks=NO_BAD_WORD, shipping=QUICKLY)
    with hosted("github", story) as hub:
        yield hub


def on_a_branch(story, files):
    story.git("switch", "-qc", "feature")
    return story.commit(files, "Add a greeting")


def said(story, words, times=1):
    """Reading the journal costs, and shipping takes seconds, so this looks seldom."""

    def has_said():
        time.sleep(0.2)
        return sum(words in event.text for event in story.events("ship")) >= times

    until(has_said, words)


def killed_at(story, hub, *writes):
    """Every process gets `kill -9` as the host takes each of these. Returns a list of the kills."""
    kills = []

    def kill_all():
        pids = [process["pid"] for process in story.dus("ps", "--json").json]
        for pid in filter(None, pids):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        kills.append(pids)

    for write in writes:
        hub.before(write, kill_all)
    return kills


def fixes_and_answers(request):
    if request.role == "reviewer":
        return call("submit_review", findings=[])
    if request.step:
        return "I did that."
    if "Say goodbye too" in request.prompt:
        return call("write_file", path="bye.txt", content="bye\n")
    assert "AssertionError: no hello" in request.prompt
    return call("write_file", path="greeting.txt", content="hello\n")


def test_on_gitea_it_fixes_ci_answers_a_review_takes_main_in_asks_merges_and_confirms(story):
    with hosted("gitea", story) as hub, ModelServer(fixes_and_answers) as server:
        story.settings(checks=NO_BAD_WORD, shipping=QUICKLY, mode="auto", **server.settings())
        story.env["OPENAI_API_KEY"] = KEY
        hub.add_ci(test="grep hello greeting.txt || { echo AssertionError: no hello; exit 1; }")
        hub.protect(checks=[hub.check("test")], approvals=1, up_to_date=True)
        first = on_a_branch(story, {"greeting.txt": "helo\n"})
        shipping = story.spawn("ship", "--json")

        def pushed(times):
            said(story, "Pushed feature", times)
            return hub.tip("feature")

        said(story, "Pull request 1")
        assert hub.run_jobs("feature") == {"test": "failed"}
        pushed(2)
        assert hub.run_jobs("feature") == {"test": "passed"}
        kills = killed_at(story, hub, "POST .*/reviews$")
        hub.comment(1, "Say goodbye too", path="greeting.txt")
        said(story, "Answered reviewer")
        base = hub.push("main", {"other.txt": "x\n"})
        head = pushed(4)
        hub.run_jobs("feature")
        said(story, "1 more approval")
        hub.review(1)

        report = shipping.result(3).json
        assert report["pull_request"]["decision"] == "hosted_passed"
        (card,) = report["cards"]
        assert [choice["id"] for choice in card["choices"]] == ["merge", "always", "not_now"]
        assert hub.count(MERGE) == 0
        assert "as verified" in story.dus("answer", card["id"], "always").err

        pull = story.dus("continue", "--json").json["pull_request"]
        assert (pull["number"], pull["state"], hub.pulls()) == (1, "merged", {1: "merged"})
        assert hub.git("log", "-1", "--format=%P", "main").split() == [base, head]
        assert hub.git("rev-parse", "main^{tree}") == pull["merge_checks"][0]["tree"]
        assert hub.git("merge-base", "main", first) == first
        assert [reply.split(",")[0] for reply in hub.said(1)] == ["Changed"]
        assert len(kills) == 1
        change = story.dus("diff", "--run", report["run"]).out
        assert ("greeting.txt" in change, "other.txt" in change) == (True, False)
        description = hub.call("GET", "/pulls/1")["body"]
        assert description.startswith("## Proof of Work")
        assert head in description
        assert story.dus("config", "get", "shipping.merge").out.strip().strip('"') == "green"
        kept = (path.read_bytes() for path in story.places.state.rglob("*") if path.is_file())
        assert not any(hub.token.encode() in content for content in kept)


def test_a_cron_job_opens_one_pull_request_however_often_it_runs(story, github):
    github.add_ci(test="true")
    flags = ("--ship", "--until", "green", "--key", "nightly", "--base", "origin/main")
    first = story.start(track("a"), flags=flags)
    said(story, "Pull request 1")
    (branch,) = github.tips.keys() - {"main"}
    github.job(branch, "test", "passed")
    report = first.result(0).json
    assert report["pull_request"]["decision"] == "hosted_passed"
    assert "| a | The a part |" in github.all_pulls[1].body

    assert story.run(track("a"), flags=flags).json["run"] == report["run"]
    story.dus("down")
    shutil.rmtree(story.places.state)  # As on a machine that starts afresh each night.
    github.rate_limit(600)
    assert "so it started nothing" in story.run(track("a"), flags=flags, expect=1).err
    github.rate_limit(0)
    assert story.run(track("a"), flags=flags).json["pull_request"]["number"] == 1
    assert github.pulls() == {1: "open"}

    github.merge(1)
    report = story.run(track("b"), flags=(*flags, "--until", "pr")).json
    assert (report["pull_request"]["number"], github.pulls()) == (2, {1: "merged", 2: "open"})

    assert (
        story.dus("ship", "--key", "nightly", "--until", "pr", "--json").json["run"]
        == report["run"]
    )
    github.job(report["branch"], "test", "passed")
    carried_on = story.dus("continue", "--key", "nightly", "--ship", "--until", "green", "--json")
    assert carried_on.json["pull_request"]["decision"] == "hosted_passed"


def test_a_free_plan_repository_with_no_ci_gets_to_one_merge_past_kills_and_a_lost_login(
    story, github
):
    github.free_plan = True
    refusal = story.dus("ship", "--key", "typo", expect=2).err
    assert "Nothing open has the key `typo`" in refusal
    assert "never pushes" in refusal
    head = on_a_branch(story, {"a.txt": "a\n"})
    kills = killed_at(story, github, "POST .*git-receive-pack", "POST .*/pulls$", MERGE)
    assert story.dus("ship", "--json", expect=3).json["pull_request"]["state"] == "open"

    assert story.dus("ship", "verify", "--json").json["pull_request"]["decision"] == "local_passed"
    assert {job.name for job in github.newest(head)} == {HEAD_STATUS, MERGE_RESULT_STATUS}
    story.dus("down")
    report = story.dus("ship", "--json", expect=3, env={TOKEN_VARIABLE: "made-up-and-expired"}).json
    for kind, choice in (("host_login", "retry"), ("no_ci", "count"), ("merge", "merge")):
        (card,) = report["cards"]
        assert card["kind"] == kind
        story.dus("answer", card["id"], choice)
        report = story.dus("continue", "--json", expect=0 if kind == "merge" else 3).json

    assert report["pull_request"]["state"] == "merged"
    assert "merged as" in story.dus("ship").out
    assert (len(kills), github.count("POST .*/pulls$"), github.count(MERGE)) == (3, 1, 1)


def test_ctrl_c_stops_a_hanging_hook_when_shipping_was_taken_up_from_a_card(story, github):
    on_a_branch(story, {"a.txt": "a\n"})
    hook = story.root / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert "hook_failed" in story.dus("ship", expect=3).out
    hook.write_text("#!/bin/sh\nsleep 600\n")
    again = story.spawn("ship", "--json")
    story.event("card.withdrawn")
    again.process.send_signal(signal.SIGINT)
    assert again.result(1).json["state"] == "stopped"
