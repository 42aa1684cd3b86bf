"""Checks and workers' commands on other hosts."""

import re
from pathlib import Path

import psutil
import pytest

from duscode.actors.drivers.fleet.certificates import issue, make_authority
from tests.support import replays
from tests.support.fleet import Hosts
from tests.support.model_server import ModelServer, Reply, call
from tests.support.shells import needs_sandbox, write
from tests.support.story import by_round, row, statuses, track, until

pytestmark = needs_sandbox


@pytest.fixture
def hosts(story):
    with Hosts(story) as hosts:
        yield hosts


def nodes_of(report):
    return {check["node"] for each in report["tracks"] for check in each["checks"]}


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_boltons_changes_end_on_the_same_tree_on_three_nodes(story, hosts):
    newer = replays.begin(story, "boltons==26.1.0", "boltons==26.2.0")
    story.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    story.settings(checks={"test": "python -m pytest -q --assert=plain tests/test_strutils.py"})
    tracks = replays.boltons_tracks(Path("newer"))
    # The nodes see no folder of this machine.
    story.commit({f"newer/{n}": (newer / n).read_text() for each in tracks for n in each["files"]})
    hosts.join("a", "b", "c")

    report = story.run(*tracks).json

    assert replays.upgraded(story, report, newer, tracks)
    assert all(each["verified"] for each in report["tracks"])
    assert len(nodes_of(report)) > 1
    assert all(re.fullmatch(r"[abc] \(Linux \w+\)", node) for node in nodes_of(report))
    (problem,) = row(report, "strutils")["scorecard"]["problems"]
    assert "failed (exit 1) in 10 tests" in problem["summary"]
    with open(report["tracks"][0]["checks"][0]["log"]) as log:
        assert " passed" in log.read()


def test_a_job_moves_on_from_a_node_that_is_killed_or_cut_off_and_then_from_the_fleet(story, hosts):
    hosts.join("a")
    story.settings(checks={"test": 'case $NODE in a|b) sleep 600;; esac; echo "ran on $NODE"'})
    started = story.start(track("one"))

    on_a = hosts.running("a", "sleep 600")
    hosts.join("b", slots=2)
    hosts.nodes["a"].kill()
    on_b = hosts.running("b", "sleep 600")
    hosts.join("c")
    hosts.cut_off("b")

    report = started.result().json
    assert [node[0] for node in nodes_of(report)] == ["c"]
    until(lambda: has_ended(on_a) and has_ended(on_b), "the lost attempts to end")

    hosts.scheduler.process.kill()
    report = story.run(track("two")).json
    assert (statuses(report), nodes_of(report)) == ({"two": "merged"}, {""})
    assert "Work runs on this machine, because the fleet" in story.dus("status").out

    hosts.scheduler = story.spawn("fleet", "scheduler")
    hosts.joined("c")


def test_a_job_that_waits_moves_to_a_new_node_and_a_stop_ends_it_there(story, hosts):
    hosts.join("a")
    story.settings(checks={"test": "sleep 600"})
    started = story.start(track("one", "sleep 601"), track("two", "sleep 601"))
    until(lambda: "waits for a slot on the fleet" in story.dus("status").out, "a job to wait")
    hosts.join("b", slots=2)
    until(lambda: len(hosts.commands("sleep")) == 3, "the jobs to spread")
    assert re.search(r"running test on [ab]", story.dus("ps").out)

    running = hosts.commands("sleep")
    story.dus("stop")
    started.result(1)
    until(lambda: all(map(has_ended, running)), "the jobs to end")


def test_a_node_has_the_tags_and_included_files_and_no_key_comes_back(story, hosts):
    key = "made-up-0123456789-abcdefghij"
    story.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    story.git("tag", "-am", "One", "v1")
    write(story.root, {".env": key})
    write(story.folder, {"only-here": "text"})
    hosts.join("a")
    # The excerpt keeps 400 characters of a line, and so would cut the key in two.
    leaks = "printf 'Error %0374d%s\\n' 0 $(cat .env); seq 5000; exit 1"
    check = f"git describe && git log main >/dev/null && if [ -e bad.txt ]; then {leaks}; fi"
    story.settings(checks={"quiet": "true", "test": check})
    good = track("good", f"cp {story.folder}/only-here good.txt")
    bad = track("bad", by_round("echo > bad.txt", "rm bad.txt; echo > ok"), files=["bad.txt", "ok"])

    report = story.run(good, bad, env={"SOME_API_KEY": key}).json

    assert [node[0] for node in nodes_of(report)] == ["a"]
    assert all(Path(check["log"]).exists() for check in row(report, "good")["checks"])
    story.dus("down")
    kept = b"".join(path.read_bytes() for path in story.places.state.rglob("*") if path.is_file())
    assert b"0[masked secret]" in kept
    assert key[:16].encode() not in kept


def test_an_agents_command_runs_in_a_nodes_sandbox_and_its_files_come_back(story, hosts):
    story.commit({".gitignore": "*.log\n", "old.txt": "old\n"})
    hosts.join("a")
    command = (
        'echo "$NODE $(cat made.txt) ${OPENAI_API_KEY:-no key}" > out.log; rm old.txt; '
        'cat "$HOME/.config/duscode/fleet/member.pem"; touch "$HOME/outside"; true'
    )
    steps = [
        call("write_file", path="made.txt", content="from here\n"),
        call("run_command", command=command),
        call("read_file", path="out.log"),
        Reply("Done."),
    ]

    def script(request):
        reviews = request.role == "reviewer"
        return call("submit_review", findings=[]) if reviews else steps[request.step]

    with hosts.owner.network():
        model = ModelServer(script)
    with model:
        env = model.environment("openai")
        report = story.run(track("one", False, files=["*.txt"]), env=env).json

    ran, read = (request.results[0] for request in model.requests[2:4])
    assert "member.pem: No such file" in ran
    assert re.search("outside.*(Read-only|No such file)", ran)
    assert "a from here no key" in read
    landed = story.git("ls-tree", "--name-only", report["head"]).split()
    assert landed == [".gitignore", "README.md", "made.txt"]


def test_a_certificate_of_another_authority_is_refused(story, hosts, tmp_path):
    make_authority(tmp_path / "other.pem")
    issue(tmp_path / "other.pem", "stranger", tmp_path / "stranger.pem")
    stranger, member = (tmp_path / "stranger.pem").read_bytes(), hosts.invitation("member")
    begin = b"-----BEGIN CERTIFICATE"
    # This one trusts the scheduler, so that it is the scheduler that must refuse.
    trusting = stranger[: stranger.rindex(begin)] + member[member.rindex(begin) :]
    until(lambda: not story.dus("fleet", "status", expect=None).code, "the scheduler")

    for name, certificate in (("x", stranger), ("y", trusting)):
        node = hosts.start(name, certificate)
        assert "do not accept each other's certificate" in node.communicate(timeout=60)[1]
        assert node.returncode == 1
    assert story.dus("fleet", "status", "--json").json == []
