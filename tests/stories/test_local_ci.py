"""Local CI through the real `dus`, on a real Gitea."""

import json
import os
import signal

from tests.support.hosts.hosted import hosted
from tests.support.hosts.hub import MERGE, TOKEN_VARIABLE
from tests.support.local_ci import HEAD, MERGED, ours
from tests.support.screens import ENTER, Window
from tests.support.story import until

ONE_FLAG = "test $(ls *.flag 2>/dev/null | wc -l) -le 1"
NICE = min(os.nice(0) + 10, 19)
QUICK = {"pollSeconds": 0.5, "queuedTooLongSeconds": 0.5}


def project(story, check, **more):
    story.commit({".duscode/config.json": json.dumps({"checks": {"test": check}, **more})})


def ship(story, hub, branch="feature"):
    story.git("switch", "-qc", branch)
    story.commit({f"{branch}.txt": "new\n"}, "Add a feature")
    story.dus("ship", "--until", "pr")
    hub.outage(branch)


def card_of(story, kind):
    (card,) = story.dus("ship", "--json", expect=3).json["cards"]
    assert card["kind"] == kind, card
    return card


def choices(card):
    return [choice["id"] for choice in card["choices"]]


def settled(host, commit, **expected):
    wanted = {{"head": HEAD, "merged": MERGED}[name]: state for name, state in expected.items()}
    until(lambda: ours(host, commit) == wanted, f"the statuses {wanted}")


def test_with_no_model_and_no_run_it_checks_strangers_only_with_a_yes_and_survives_kills(story):
    spy = story.note("seen", f"$(ls *.txt) token=${TOKEN_VARIABLE} nice=$(nice)")
    gate = f"if [ -e slow.txt ]; then {story.gate('slow')}; fi"
    project(story, f"{gate}; echo the whole output; {ONE_FLAG}", setup=spy)
    with hosted("gitea", story) as hub:
        host = hub.open()
        story.settings(engine=None, localCi={"pullRequests": True})
        (story.home / ".gitconfig").unlink()
        (story.root / ".duscode/config.json").write_text('{"checks": {"test": "false"}}')
        own_checks = {".duscode/config.json": '{"checks": {"test": "true"}}'}
        green_alone = hub.push("green-alone", {"a.flag": "", **own_checks})
        hub.open_pull("green-alone")
        main = hub.push("main", {"b.flag": ""})
        forked = hub.push("forked", {"forked.txt": ""}, fork=True)
        hub.open_pull("forked", fork=True)

        (card,) = story.dus("local-ci", "run", "--json", expect=3).json["cards"]
        assert forked in card["question"]
        assert ours(host, main) == {HEAD: "passed"}
        assert ours(host, green_alone) == {HEAD: "passed", MERGED: "failed"}
        assert ours(host, forked) == {}
        assert set(story.notes("seen")) == {f" token= nice={NICE}"}
        page = story.dus("local-ci", "log", "#1").out
        assert "the whole output" in page
        assert f"main at {main}" in page

        story.dus("answer", card["id"], "allow")
        settled(host, forked, head="passed", merged="passed")
        assert story.notes("seen")[-1] == f"forked.txt token= nice={NICE}"

        slow = hub.push("slow", {"slow.txt": ""})
        hub.open_pull("slow")
        assert "Local CI is on" in story.dus("local-ci", "on").out
        story.reached("slow")
        settled(host, slow, head="queued", merged="queued")
        story.dus("down")
        assert ours(host, slow) == {HEAD: "failed", MERGED: "failed"}
        story.dus("up")
        settled(host, slow, head="queued", merged="queued")
        for process in story.dus("ps", "--json").json:
            if process["kind"] == "supervisor":
                os.kill(process["pid"], signal.SIGKILL)
        until(lambda: not story.processes(), "every process to end")
        story.open("slow")
        (story.home / "keys").write_text(f"{TOKEN_VARIABLE}={story.env.pop(TOKEN_VARIABLE)}\n")
        always = {"enabled": True, "pullRequests": True, "everySeconds": 1}
        story.settings(envFile="~/keys", localCi=always, engine="built-in")
        story.dus("continue", env={"DUS_IDLE_SECONDS": "0.3"})
        settled(host, slow, head="passed", merged="passed")
        runs = story.dus("local-ci", "log", "--json").json
        assert [run["result"] for run in runs if run["commit"] == slow] == [
            "passed",
            "not_finished",
        ]
        assert runs[0]["checks"][0]["exit_code"] == 0
        assert runs[0]["runtimes"]["python3"]
        passes = hub.count("/pulls\\?")
        until(lambda: hub.count("/pulls\\?") >= passes + 2, "passes with no client")

        with Window(story) as window:
            window.shows("Ask mode")
            window.say("/local-ci")
            window.shows("Counts for merging: turn on")
            window.type("History" + ENTER)
            window.shows("Which run")
            window.type(ENTER)
            window.told("the whole output")
            window.say("/local-ci")
            window.shows("Counts for merging: turn on")
            window.type("Counts" + ENTER)
            window.told("Saved in")
        assert story.dus("local-ci", "off", "--json").json["counts_for_merging"]


def test_with_no_runner_it_merges_only_where_it_counts_and_ends_when_a_runner_returns(story):
    project(story, ONE_FLAG)
    story.settings(shipping=QUICK)
    with hosted("gitea", story) as hub:
        host = hub.open()
        hub.add_ci(test="true")
        ship(story, hub)
        card = card_of(story, "ci_outage")
        assert "runner" in card["detail"]
        assert choices(card) == ["retry", "local_ci", "count", "not_now"]

        story.dus("answer", card["id"], "local_ci")
        settled(host, hub.tip("feature"), head="passed", merged="passed")
        card = card_of(story, "ci_outage")
        assert "Local CI is on" in card["detail"]
        assert not hub.count(MERGE)

        hub.protect(checks=[hub.check("test")])
        story.dus("local-ci", "on", "--counts-for-merging")
        card = card_of(story, "ci_outage")
        assert "main requires ci / test (push). No local check stands in" in card["detail"]
        assert choices(card) == ["retry", "not_now"]
        assert not hub.count(MERGE)

        hub.call("DELETE", "/branch_protections/main")
        story.dus("answer", card_of(story, "merge")["id"], "merge")
        pull = story.dus("report", "--json").json["pull_request"]
        assert (pull["state"], pull["decision"]) == ("merged", "local_passed")
        settled(host, hub.tip(), head="passed")

        hub.job("main", "test", "passed")
        story.event("local_ci.recovered")
        assert "turned itself off, because hosted CI passes again" in story.dus("notices").out
        assert not story.dus("local-ci", "--json").json["enabled"]
