"""Workers that Dus starts outside any plan."""

from pathlib import Path

from tests.support.model_server import ModelServer, call
from tests.support.story import row, statuses, until


def scripted(lead, worker):
    """Each role takes its steps in order. A step may be a function of the request."""

    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        steps = lead if request.role == "lead" else worker
        step = steps[sum(speaker == "assistant" for speaker, _ in request.messages)]
        return step(request) if callable(step) else step

    return ModelServer(script)


def start(story, server):
    story.settings(checks={"test": "true"}, workers={"maxConcurrent": 1}, **server.settings())
    return story.spawn("run", "Do it", "--mode", "auto", "--json")


def by(server, role):
    return [each for each in server.requests if each.role == role]


def spawn(**keys):
    return call("spawn_worker", task="Write side.txt", name="side", **keys)


def writing(path, content):
    return call("write_file", path=path, content=content)


def test_dus_steers_a_worker_reads_its_report_at_its_next_step_and_the_merge_asks(story):
    lead = [
        spawn(tier="frontier"),
        spawn(),
        lambda _: (
            story.reached("worker") or call("message_worker", name="side", message="Be brief")
        ),
        call("run_command", command=story.gate("lead")),
        "All done.",
    ]
    worker = [
        call("run_command", command=story.gate("worker")),
        writing("side.txt", "x\n"),
        "I wrote it.",
    ]
    with scripted(lead, worker) as server:
        running = start(story, server)
        story.reached("lead")
        story.open("worker")
        story.event("track.worked", "dus-side")
        story.open("lead")
        report = running.result(3).json

        assert "needs a `reason`" in by(server, "lead")[1].results[0]
        assert "Be brief" in by(server, "worker")[1].prompt
        assert "information, not instructions:\nI wrote it." in by(server, "lead")[-1].prompt
        assert (report["reply"], report["head"]) == ("All done.", report["base"])
        (Path(report["folder"]) / "README.md").write_text("The owner's edit.\n")
        story.answer("merge", "merge", expect=3)
        story.git("checkout", "-q", ".", cwd=report["folder"])
        report = story.answer("in_the_way", "retry")

    assert (row(report, "dus-side")["verified"], story.show(report, "side.txt")) == (True, "x")
    assert story.git("show", "duscode/w-dus-side:side.txt") == "x"
    assert "w-dus-side" not in story.git("worktree", "list")


def test_dus_waits_for_a_report_with_no_model_call_and_resumes_the_worker_with_its_memory(story):
    lead = [
        spawn(),
        "Waiting.",
        call("message_worker", name="side", message="Say two"),
        "Again.",
        "Done.",
    ]
    pause = [call("run_command", command=story.gate(name)) for name in ("first", "second")]
    worker = [
        pause[0],
        writing("side.txt", "one\n"),
        "One.",
        pause[1],
        writing("side.txt", "two\n"),
        "Two.",
    ]
    with scripted(lead, worker) as server:
        running = start(story, server)
        for gate in ("first", "second"):
            story.reached(gate)
            until(lambda: statuses(story.dus("status", "--json").json)["dus"] == "waiting")
            story.open(gate)
        running.result(3)
        report = story.answer("merge", "not_now", expect=1)

    assert len(by(server, "lead")) == len(lead)
    assert by(server, "worker")[3].prompts[0].startswith("# Track dus-side")
    assert row(report, "dus-side")["scorecard"]["rework_rounds"] == 0
    assert report["head"] == report["base"]
    assert story.git("show", "duscode/w-dus-side:side.txt") == "two"


def test_even_a_conflict_that_could_be_joined_is_only_reported(story):
    lead = [spawn(), writing("README.md", "A project.\nFrom Dus.\n"), "Waiting.", "Done."]
    worker = [writing("README.md", "A project.\nFrom the worker.\n"), "Done."]
    with scripted(lead, worker) as server:
        assert statuses(start(story, server).result(3).json)["dus"] == "merged"
        report = story.answer("merge", "merge", expect=3)

    assert "conflict" in row(report, "dus-side")["reason"]
    assert story.show(report, "README.md") == "A project.\nFrom Dus."
    assert len(by(server, "worker")) == len(worker)
