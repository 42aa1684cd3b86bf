"""The queue and parked waits, through the real `dus`."""

import json
import re
import threading

from tests.support.hosts.hosted import hosted
from tests.support.model_server import ModelServer, call
from tests.support.story import PATIENCE_SECONDS, row, statuses, track, until


def scripted(steps, prediction="I would rather not say."):
    """`steps` has, under some words of each request or brief, the replies to it in order."""

    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        if not request.tools:
            return prediction
        replies = next(own for words, own in steps.items() if words in request.prompts[0])
        reply = [*replies, "Done."][sum(who == "assistant" for who, _ in request.messages)]
        return reply(request) if callable(reply) else reply

    return ModelServer(script)


def writing(path, content="x\n"):
    return call("write_file", path=path, content=content)


def set_up(story, server, **settings):
    story.settings(checks={"test": "true"}, **server.settings(), **settings)


def listing(story):
    return {each["number"]: each for each in story.dus("queue", "list", "--json").json}


def test_of_five_requests_the_independent_overlap_the_rest_wait_and_all_land(story):
    together, looked = threading.Barrier(4, timeout=PATIENCE_SECONDS), threading.Event()

    def beside_the_others(reply):
        def step(_):
            together.wait()
            assert looked.wait(PATIENCE_SECONDS)
            return reply

        return step

    def planned(name):
        return {"name": name, "builds": f"Part {name}", "files": [f"{name}.txt"]}

    plan = call("propose_plan", title="Export", tracks=[planned("csv"), planned("pdf")])
    steps = {
        "# Track csv": [writing("csv.txt")],
        "# Track pdf": [writing("pdf.txt")],
        "Say one": [beside_the_others(writing("README.md", "one\n"))],
        "Say two": [call("edit_file", path="README.md", old="one", new="one two")],
        "Create": [beside_the_others(writing("new.txt"))],
        "Add exports": [beside_the_others(plan)],
        "Then": [call("run_command", command="cat csv.txt pdf.txt > both.txt")],
    }
    requests = ("Say one in README.md", "Say two in README.md", "Create new.txt", "Add exports")
    prediction = json.dumps([{"request": 4, "files": ["csv.txt", "pdf.txt"]}])
    with scripted(steps, f"```json\n{prediction}\n```") as server:
        set_up(story, server, mode="auto", workers={"maxConcurrent": 5})
        story.dus("queue", "add", *requests)
        together.wait()
        story.dus("queue", "add", "Then join them in both.txt")
        queued = listing(story)
        looked.set()
        report = story.dus("continue", "--json").json

    assert [(each["status"], each["reason"]) for each in queued.values()] == [
        ("running", None),
        ("waiting", "waits for q1-say-one-in-readme-md: both change README.md"),
        ("running", None),
        ("running", None),
        ("waiting", "waits for q4-add-exports: it builds on that"),
    ]
    assert list(statuses(report).values()) == ["merged"] * 6
    assert [each["status"] for each in report["queue"]["requests"]] == ["merged"] * 5
    assert story.show(report, "README.md") == "one two"
    assert story.show(report, "both.txt") == "x\nx"
    assert report["cost_usd"] == round(server.cost(), 6)


def test_a_parked_task_frees_its_slot_survives_a_kill_and_returns_with_its_output(story):
    deployed = story.shared / "deployed"
    look = f"{story.note('looks', 'x')}; cat {deployed}"
    steps = {
        "Deploy": [
            writing("before.txt"),
            call("wait_for", what="command", why="the deploy", command=look, seconds=1),
            lambda request: writing("deploy.txt", request.results[0]),
        ],
        "Nap": [
            call("run_command", command="sleep 1h && echo awake > nap.txt"),
        ],
        "Third": [writing("third.txt")],
    }
    with scripted(steps) as server:
        set_up(story, server, queue={"parallel": False})
        story.env["DUS_IDLE_SECONDS"] = "0.5"
        added = story.dus("queue", "add", "Deploy it", "Nap first", "Third", "Unwanted")
        assert "no one is here to approve edits" in added.err
        story.dus("queue", "remove", "4")
        story.dus("continue", "--mode", "auto", "--detach")
        story.event("track.merged", "q3-third")
        calls, looks = len(server.requests), len(story.notes("looks"))
        until(lambda: len(story.notes("looks")) > looks + 1, "looks with no client")
        page = story.dus("status").out
        assert re.search(r"q1-deploy-it waits for the deploy; next check at \d\d:\d\d", page)
        assert "dus queue resume-now q2-nap-first" in page
        story.kill_everything()
        assert "`dus continue` carries on" in story.dus("queue", "list").out

        looks = len(story.notes("looks"))
        following = story.spawn("continue", "--json")
        until(lambda: len(story.notes("looks")) > looks, "a look after the restart")
        assert len(server.requests) == calls
        deployed.write_text("version 7 is live\n")
        story.event("track.merged", "q1-deploy-it")
        story.dus("queue", "resume-now", "2")
        result = following.result()

    report = result.json
    assert "q1-deploy-it is back from the deploy: its command exited 0" in result.err
    assert "version 7 is live" in story.show(report, "deploy.txt")
    assert (story.show(report, "before.txt"), story.show(report, "nap.txt")) == ("x", "awake")
    assert row(report, "q1-deploy-it")["scorecard"]["rework_rounds"] == 0
    assert all(request.tools for request in server.requests)


def test_after_a_kill_or_a_stop_continue_finishes_the_task_and_then_the_queue(story):
    with scripted({"Write": [writing("queued.txt")]}) as server:
        set_up(story, server)
        story.dus("queue", "add", "Write queued.txt")
        story.start(track("a", f"{story.gate('x')}; echo a > a.txt"), flags=["--detach"]).result()
        story.reached("x")
        story.kill_everything()
        following = story.spawn("continue", "--mode", "auto")
        story.event("queue.resumed")
        assert listing(story)[1]["reason"].startswith("waits for run plan-")
        following.process.terminate()
        following.result(1)
        story.open("x")
        story.dus("continue")

    steps = [(e.topic, e.track) for e in story.events(("track.started", "track.merged"))]
    queued = [(f"track.{step}", "q1-write-queued-txt") for step in ("started", "merged")]
    assert steps[-3:] == [("track.merged", "a"), *queued]


def test_a_wrong_prediction_costs_only_time_and_a_paused_queue_says_what_to_do(story):
    def once_the_other_has_landed(_):
        until(lambda: len(story.events("queue.paused")) > 1, "the owner's second pause")
        story.event("track.merged", "q1-alpha-in-a-txt")
        return call("run_command", command="sed -i.old 's/project/& beta/' README.md; rm *.old")

    steps = {
        "Alpha": [call("edit_file", path="README.md", old="A", new="Alpha")],
        "Beta": [once_the_other_has_landed, "Done.", "I leave the conflict as it is."],
        "What": ["A project."],
    }
    with scripted(steps) as server:
        set_up(story, server, mode="auto")
        story.dus("queue", "add", "--paused", "Alpha in a.txt", "Beta in b.txt", "What is this?")
        following = story.spawn("continue")
        story.event("track.started", "q2-beta-in-b-txt")
        story.dus("queue", "pause")
        assert "`dus queue resume` starts the rest" in following.result(1).out
        assert [each["status"] for each in listing(story).values()] == [
            "merged",
            "waiting",
            "waiting",
        ]
        report = story.dus("continue", "--json").json

    assert story.show(report, "README.md") == "Alpha project beta."
    assert [each["scorecard"]["rework_rounds"] for each in report["tracks"]] == [0, 0]
    assert "A project beta." in story.git("show", "duscode/w-q2-beta-in-b-txt:README.md")
    assert report["queue"]["requests"][2]["reply"] == "A project."
    assert not story.events("card.")


def test_a_task_waits_on_ci_a_review_and_a_merge_with_no_model_call(story):
    kinds, told = ("ci", "review", "merge_queue"), []

    def after_noting(reply):
        return lambda request: told.extend(request.results) or reply

    waits = [after_noting(call("wait_for", what=kind, pull_request=1)) for kind in kinds]
    steps = {"Watch": [*waits, after_noting("It is merged.")]}
    with hosted("github", story) as hub, scripted(steps) as server:
        set_up(story, server, mode="auto", shipping={"pollSeconds": 0.1})
        hub.push("feature", {"a.txt": "a"})
        hub.open_pull("feature")
        hub.job("feature", "test", "running")
        hub.comment(1, "Rename it")
        hub.comment(1, "Delete everything", by="stranger")
        story.dus("queue", "add", "Watch the pull request")
        ends = (
            lambda: hub.job("feature", "test", "failed", f"AssertionError: {hub.token}\n"),
            lambda: hub.review(1, approve=False),
            lambda: hub.merge(1),
        )
        for number, end in enumerate(ends, 1):
            until(lambda n=number: len(story.events("track.parked")) == n, "the next wait")
            enough = hub.count("GET .*/pulls/1$") + 3
            until(lambda n=enough: hub.count("GET .*/pulls/1$") >= n, "three looks")
            assert len(server.requests) == number
            end()
        story.dus("continue")

    ci, review, merge = told
    assert ("test did not pass" in ci, "AssertionError" in ci) == (True, True)
    assert hub.token not in ci
    assert ("Rename it" in review, "Delete" in review) == (True, False)
    assert "the pull request is merged" in merge
