"""Crashes, stalls and load, in runs of the real `dus`."""

import os
import signal

import psutil
import pytest

from duscode.protocol.bus import launching
from tests.support import chaos
from tests.support.story import Story, row, statuses, track, until

STUBBORN = (
    "setsid sh -c 'trap \"\" TERM; sleep 1000' & timeout 1000 sh -c 'trap \"\" TERM; sleep 1000' &"
)


def actor(story, kind):
    def running():
        return [p for p in story.dus("ps", "--json").json if p["kind"] == kind and p["pid"]]

    return until(running, kind)[0]


def sleepers(story):
    return [each for each in story.processes() if each.info["cmdline"][-2:] == ["sleep", "1000"]]


def test_each_actor_has_its_own_process_and_a_killed_command_starts_its_round_afresh(story):
    story.settings(checks={"test": story.gate("check")})
    attempt = story.note("attempts", "$DUS_ROUND $DUS_ATTEMPT")
    running = story.start(track("a", f"echo one >> a.txt; {attempt}; {story.gate('a')}"))
    story.reached("a")
    story.reached("check")
    listed = {each["kind"]: each["pid"] for each in story.dus("ps", "--json").json}
    assert {"supervisor", "runner", "inbox", "checker", "merge_train", "worker"} <= set(listed)
    assert len({pid for pid in listed.values() if psutil.pid_exists(pid)}) == len(listed)

    for kind in ("runner", "inbox", "checker", "merge_train", "check", "worker"):
        os.kill(listed[kind], signal.SIGKILL)
    until(lambda: len(story.notes("attempts")) == 2)
    assert actor(story, "worker")["restarts"] == 1
    story.open("a")
    story.open("check")
    report = running.result().json

    assert (story.notes("attempts"), story.show(report, "a.txt")) == (["0 0", "0 1"], "one")
    assert row(report, "a")["scorecard"]["rework_rounds"] == 0


def test_a_job_that_dies_for_ever_gets_a_card_though_the_supervisor_dies_midway(story):
    running = story.start(track("a", f"{story.note('tries', 'x')}; kill -9 $$"), track("b"))
    until(lambda: len(story.events("actor.restarted")) >= 2)
    os.kill(actor(story, "supervisor")["pid"], signal.SIGKILL)
    result = running.result(3)

    assert statuses(result.json) == {"a": "needs_you", "b": "merged"}
    assert "keeps failing" in result.json["cards"][0]["question"]
    assert len(story.events("actor.restarted")) == 5
    assert len(story.notes("tries")) <= 7


def test_a_silent_check_is_a_wait_and_a_silent_command_is_quiet_and_then_restarted(story):
    hold = f"touch {story.shared}/check.reached; read word < {story.shared}/pipe"
    os.mkfifo(story.shared / "pipe")
    story.settings(checks={"test": f"test -e a.txt || {{ {hold}; }}"})
    story.settings(stall={"quietSeconds": 1, "restartSeconds": 6})
    running = story.start(track("a", "[ $DUS_ATTEMPT != 0 ] || sleep 1000; echo a > a.txt"))
    story.reached("check")
    assert "running test" in story.dus("ps").out
    story.event("actor.stalled", "a")
    (story.shared / "pipe").write_text("go\n")
    running.result()

    noticed = [(event.topic, event.track) for event in story.events("actor.")]
    assert ("actor.quiet", "a") in noticed
    assert [each for each in noticed if each[0] == "actor.restarted"] == [("actor.restarted", "a")]
    assert "in run_command" in story.kernel_log()


def test_the_board_shows_a_quiet_worker(story):
    story.settings(stall={"quietSeconds": 0.2, "restartSeconds": 600})
    story.start(track("a", "sleep 1000"), flags=["--detach"]).result()

    until(lambda: statuses(story.dus("status", "--json").json) == {"a": "quiet"})


@pytest.mark.parametrize("sandbox", [True, False])
def test_children_that_ignore_term_outlive_no_stop_and_no_killed_supervisor(story, sandbox):
    story.settings(**{} if sandbox else {"sandbox": False})
    story.start(track("a", f"{STUBBORN} wait"), flags=["--detach"]).result()
    until(lambda: len(sleepers(story)) == 2)
    story.dus("stop")
    until(lambda: not sleepers(story))

    story.dus("continue", "--detach")
    until(lambda: len(sleepers(story)) == 2)
    os.kill(actor(story, "supervisor")["pid"], signal.SIGKILL)
    until(lambda: not story.processes(), "every process to end")
    assert story.dus("ps", "--json").json == []
    assert story.dus("status", "--json").json["state"] == "paused"


def test_a_busy_machine_lowers_the_workers_to_one_and_the_board_says_why(story):
    story.settings(load={"maxPerCore": 0.000001})
    while os.getloadavg()[0] < 0.05:
        pass  # An idle machine gets its load from this very loop.
    story.start(
        track("a", f"{story.gate('a')}; echo a > a.txt"), track("b"), flags=["--detach"]
    ).result()
    board = story.dus("status", "--json").json
    story.open("a")

    assert statuses(board) == {"a": "working", "b": "waiting"}
    assert "Running 1 of 3 workers" in (notes := " ".join(board["notes"]))
    assert "per core; load.maxPerCore is 1e-06" in notes
    story.dus("continue")


def test_two_projects_share_the_machines_check_slots(story, tmp_path):
    alone = f"mkdir {story.shared}/in || {story.note('overlaps', 'x')}"
    check = f"{alone}; {story.gate('check')}; rmdir {story.shared}/in"
    story.settings(checks={"test": check}, checkSlots=1)
    with Story(tmp_path / "other") as other:
        other.env["HOME"] = story.env["HOME"]
        first = story.start(track("a"))
        story.reached("check")
        second = other.start(track("b"))
        until(lambda: "all 1 check slots are in use" in other.dus("ps").out)
        story.open("check")
        first.result()
        second.result()

    assert story.notes("overlaps") == []


def test_a_landing_whose_git_was_killed_half_way_is_taken_up_again(story):
    """The first fast-forward leaves what a killed one does: its locks, and half a file."""
    script = f"""#!/bin/sh
    case "$*" in *--ff-only*) if mkdir {story.shared}/merge; then
        touch "${{1#--git-dir=}}/index.lock"; printf on > a.txt; kill -9 $$; fi;;
    *"update-ref -d"*) if mkdir {story.shared}/delete; then
        touch {story.root}/.git/packed-refs.lock; kill -9 $$; fi;;
    esac
    PATH=${{PATH#*:}} exec git "$@"
    """
    (git := story.shared / "git").write_text(script)
    git.chmod(0o755)
    env = {"PATH": f"{story.shared}:{story.env['PATH']}"}
    report = story.run(track("a", "echo one > a.txt"), env=env).json

    assert len(story.events("actor.restarted")) == 2
    assert story.merges(report) == ["Merge a: The a part"]
    assert story.git("status", "--porcelain", cwd=report["folder"]) == ""
    assert not list((story.root / ".git").rglob("*.lock"))


def test_a_damaged_journal_is_explained_and_the_advice_works(story):
    story.dus("up")
    story.dus("down")
    for part in story.places.state.glob("journal.sqlite*"):  # Its log may hold a whole copy.
        part.write_bytes(b"damaged" * 1000)
    assert "is damaged" in story.dus("status", expect=1).err
    assert "is damaged" in story.dus("up", expect=1).err
    story.dus("down")
    assert not story.places.runtime.exists()
    story.places.journal.unlink()
    story.dus("up")
    assert launching.is_running(story.places)


def test_runs_disturbed_by_kill_9_end_on_the_calm_runs_tree(tmp_path):
    kills = [None, ["all", "actor"], ["git", "supervisor", "job"], ["client", "fork_server"]]
    endings = [
        chaos.run(tmp_path / str(seed), seed, victims=victims, cache=tmp_path / "cache")
        for seed, victims in enumerate(kills)
    ]

    assert len({ending.tree for ending in endings}) == 1
    assert any(ending.kills for ending in endings)
