import os
import pickle
import subprocess
import sys

import pytest

from duscode.actors.agent.assignment import Halted, Replied
from duscode.actors.agent.built_in.caller import Caller
from duscode.actors.agent.limits.budget import Budget
from duscode.protocol.errors import DuscodeError
from tests.support.agents import Crash
from tests.support.model_server import KEY, Failure, Reply, call, in_order

COUNT = call("run_command", command="echo x >> count")
_AGENT = """
import dataclasses, pickle, sys
from duscode.actors.agent.engine import run_agent
from duscode.actors.drivers.shell.shell import Shell
given, desk = pickle.load(sys.stdin.buffer)
run_agent(dataclasses.replace(given, shell=Shell(given.terms, given.copy, given.environment)), desk)
"""


def crash(*_):
    raise Crash


def test_a_command_cut_off_by_kill_9_is_reported_and_not_run_again(studio):
    os.mkfifo(studio.file("running"))
    slow = call("run_command", command="echo x >> count; echo > running; sleep 600")
    studio.server.script = in_order(COUNT, [slow, COUNT], "Done.")
    assignment = studio.assignment()
    assignment.shell.close()
    plain = type(assignment)(**vars(assignment) | {"shell": None})

    with subprocess.Popen([sys.executable, "-c", _AGENT], stdin=subprocess.PIPE) as agent:
        with agent.stdin:
            pickle.dump((plain, studio.desk), agent.stdin)
        studio.file("running").read_text()
        agent.kill()

    assert studio.run() == Replied("Done.")
    assert [request.step for request in studio.server.requests] == [0, 1, 2]
    assert studio.server.requests[-1].results[0].startswith("Interrupted")
    assert studio.file("count").read_text() == "x\n" * 3
    assert studio.desk.cost == pytest.approx(studio.server.cost())


def test_a_command_that_only_waited_for_approval_is_asked_again_and_run(studio):
    studio.desk.answers = [crash, "allow"]
    with pytest.raises(Crash):
        studio.run(COUNT, "Done.", mode="ask")

    assert studio.run(mode="ask") == Replied("Done.")
    assert studio.desk.cards[0] == studio.desk.cards[1]
    assert studio.file("count").read_text() == "x\n"


def test_a_reply_that_was_recorded_but_not_settled_is_paid_for_once(studio, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Budget, "settle", crash)
        with pytest.raises(Crash):
            studio.run("Done.")

    assert studio.run() == Replied("Done.")
    assert len(studio.server.requests) == 1
    assert studio.desk.cost == pytest.approx(studio.server.cost())


def test_a_reply_is_recorded_before_anything_else_is_done_about_it(studio, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Caller, "_note_switch", crash)
        with pytest.raises(Crash):
            studio.run("Done.")

    assert (studio.run(), len(studio.server.requests)) == (Replied("Done."), 1)


def test_a_finished_turn_gives_its_ending_with_no_call(studio):
    studio.run("First.")
    studio.run("Second.", turn="1")

    assert [studio.run(), studio.run(turn="1")] == [Replied("First."), Replied("Second.")]
    assert len(studio.server.requests) == 2


def test_from_any_point_of_its_file_the_agent_sends_the_same_requests(studio):
    read = call("read_file", path="README.md")
    read.id = "fixed"
    studio.server.script = lambda request: Reply("Hm.", [read]) if request.step < 2 else "Done."
    studio.run()
    bodies = [request.body for request in studio.server.requests]
    (path,) = studio.site.places.run_folder("run-1").glob("*.jsonl")
    lines = path.read_bytes().splitlines(keepends=True)

    for whole in range(len(lines)):
        path.write_bytes(b"".join(lines[:whole]) + lines[whole][:-5])
        studio.server.requests.clear()
        assert studio.run() == Replied("Done.")
        arrived = sum(b'"answered"' in line for line in lines[:whole])
        assert [request.body for request in studio.server.requests] == bodies[arrived:]


def test_after_a_stop_the_turn_goes_on_and_asks_afresh(studio):
    studio.desk.answers = ["stop", "retry"]

    assert isinstance(studio.run(Failure("bad_key")), Halted)
    assert studio.run(Failure("bad_key"), "Done.") == Replied("Done.")
    assert studio.server.requests[-1].prompts == ["Fix add."]


@pytest.mark.parametrize(
    ("content", "words"), [('{"type":"opened","version":99}\n', "newer"), ("junk\n", "Line 1")]
)
def test_a_transcript_that_cannot_be_read_is_refused(studio, content, words):
    folder = studio.site.places.run_folder("run-1")
    folder.mkdir(parents=True)
    (folder / "adder-worker.jsonl").write_text(content)

    with pytest.raises(DuscodeError, match=words):
        studio.run()


def test_no_key_is_kept_or_shown(studio):
    studio.use("anthropic")
    studio.desk.answers = ["retry"]

    ending = studio.run(
        Failure("bad_key", message=f"{KEY} is wrong"),
        Reply(KEY, [call("search", pattern=KEY), call("run_command", command=f"echo {KEY}")]),
        f"It is {KEY}.",
        prompt=f"Use {KEY}",
    )

    kept = [path.read_bytes() for path in studio.site.home.rglob("*") if path.is_file()]
    assert KEY not in repr((ending, kept, vars(studio.desk)))
