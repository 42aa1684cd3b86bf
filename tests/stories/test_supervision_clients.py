"""How commands find, start, leave and replace the supervisor, and what each run takes from them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from duscode.protocol.bus import launching
from tests.support.shells import write
from tests.support.story import Story, statuses, track, until

REPOSITORY = Path(__file__).parents[2]
KEY = "made-up-" + "key-for-one-run"


def gated(story, name="a", before="true"):
    return track(name, f"{before}; {story.gate(name)}; echo {name} > {name}.txt")


def supervisor(story, **keys):
    return story.dus("ps", "--json", **keys).json[0]["pid"]


def install_copy(story):
    """Another installation, whose files a test may change."""
    for folder in ("protocol", "supervisor", "actors", "cli"):
        shutil.copytree(REPOSITORY / folder, story.folder / "code" / "duscode" / folder)
    venv.create(story.folder / "venv", symlinks=True)
    (site,) = story.folder.glob("venv/lib/*/site-packages")
    write(site, {"copy.pth": f"{story.folder / 'code'}\n{sysconfig.get_path('purelib')}\n"})
    story.program = str(story.folder / "dus")
    python = story.folder / "venv/bin/python"
    write(story.folder, {"dus": f'#!/bin/sh\nexec "{python}" -P -m duscode.cli.main "$@"\n'})
    os.chmod(story.program, 0o755)
    return story.folder / "code" / "duscode"


def test_a_run_says_whether_duscode_was_restarted_updated_or_stopped_unexpectedly(story):
    code = install_copy(story)
    story.start(
        gated(story, before=story.note("keys", "$MY_VALUE $DUS_ROUND")), flags=["--detach"]
    ).result()
    story.dus("down")
    told = story.dus("continue", "--detach").err
    assert told.count("Duscode was restarted.") == 1
    assert "unexpectedly" not in told

    os.kill(supervisor(story), signal.SIGKILL)
    until(lambda: not story.processes())
    (story.shared / "keys").unlink(missing_ok=True)
    running = story.spawn("continue", "--json", env={"MY_VALUE": "lent"})
    until(lambda: story.notes("keys"))
    assert "stopped unexpectedly" in story.dus("status").out

    old = supervisor(story)
    source = code / "actors/agent/rounds/command.py"
    source.write_text(source.read_text().replace("str(track.round)", '"new code"'))
    story.dus("up")
    assert supervisor(story) != old
    until(lambda: len(story.notes("keys")) == 2)
    story.open("a")
    result = running.result()

    assert story.notes("keys") == ["lent 0", "lent new code"]
    assert result.err.count("stopped unexpectedly") == 1
    assert "Duscode was updated at 20" in result.err
    assert not story.events("actor.restarted")


def test_a_hang_up_stops_nothing_and_ctrl_c_or_sigterm_stops_the_run(story):
    running = story.start(gated(story))
    story.reached("a")
    os.killpg(running.process.pid, signal.SIGHUP)
    running.process.wait()
    assert story.dus("status", "--json").json["state"] == "running"

    for number in (signal.SIGINT, signal.SIGTERM):
        story.dus("stop")
        (story.shared / "a.reached").unlink()
        running = story.spawn("continue", "--json")
        story.reached("a")
        os.killpg(running.process.pid, number)
        assert running.result(1).json["state"] == "stopped"
        assert "worker" not in story.dus("ps").out


def test_a_detached_run_goes_on_alone_and_a_deadline_stops_one_and_keeps_its_work(story):
    story.start(track("a"), gated(story, "b"), flags=["--detach"]).result()
    story.event("track.merged", "a")
    report = story.dus("continue", "--json", "--deadline", "0.2s", expect=1).json
    assert (report["state"], statuses(report)["a"]) == ("stopped", "merged")
    assert "its deadline passed" in " ".join(report["notes"])

    story.open("b")
    assert story.merges(story.dus("continue", "--json").json)[1:] == ["Merge b: The b part"]


def test_commands_with_one_key_share_one_run_also_when_they_start_at_once(story):
    words = ("run", "--plan", story.plan(gated(story)), "--mode", "auto", "--key", "k", "--detach")
    at_once = [story.spawn(*words) for _ in range(3)]
    runs = {each.result().out for each in at_once} | {story.dus(*words).out}

    assert len(runs) == len(story.events("run.started")) == 1
    story.open("a")
    story.dus("continue")


def test_an_open_card_neither_keeps_the_supervisor_nor_is_answered_by_time(story):
    story.env["DUS_IDLE_SECONDS"] = "1"
    story.settings(checks={"test": "test ! -e a.txt"})
    story.run(track("a"), expect=3)
    until(lambda: not story.processes(), "the idle exit")

    assert story.events("supervisor.")[-1].text == "Stopped: idle."
    assert not story.places.runtime.exists()
    assert statuses(story.answer("track_failed", "merge")) == {"a": "merged"}


@pytest.mark.parametrize("seconds", ["soon", "0", "nan"])
def test_a_bad_idle_time_is_refused(story, seconds):
    assert "DUS_IDLE_SECONDS" in story.dus("up", expect=2, env={"DUS_IDLE_SECONDS": seconds}).err


def test_cron_finds_a_terminals_supervisor_and_each_run_has_its_own_path_and_keys(story):
    terminal = {
        name: str(story.folder / name) for name in ("TMPDIR", "XDG_RUNTIME_DIR", "XDG_STATE_HOME")
    }
    for folder in terminal.values():
        os.mkdir(folder)
    story.dus("up", env=terminal)
    runs = []
    for name in "ab":
        write(story.shared / name, {"greet": f"#!/bin/sh\necho {name}\n"})
        (story.shared / name / "greet").chmod(0o755)
        env = {"PATH": f"{story.shared / name}:{story.env['PATH']}", "MY_API_KEY": KEY + name}
        command = story.note(f"{name}.seen", "$(greet) $HTTPS_PROXY")
        runs.append(story.start(gated(story, name, command), env=env | {"HTTPS_PROXY": name}))
        story.reached(name)
    story.env = {"PATH": os.path.dirname(shutil.which("git"))}
    story.env["HOME"] = str(story.home)
    assert supervisor(story) == supervisor(story, env=terminal)
    assert len(story.dus("status").out.split("Also unfinished")) == 2
    story.open("a")
    story.open("b")
    for running in runs:
        running.result()

    assert (story.notes("a.seen"), story.notes("b.seen")) == (["a a"], ["b b"])
    assert not story.places.journal.exists()
    files = [*story.folder.rglob("*"), *story.places.runtime.iterdir()]
    assert [path for path in files if path.is_file() and KEY.encode() in path.read_bytes()] == []


def test_after_a_restart_the_env_file_stands_in_for_the_command(story):
    write(story.home, {"dus.env": "\ufeffMY_VALUE=from-the-file\r\n"})
    story.settings(envFile="~/dus.env")
    story.start(gated(story, before=story.note("seen", "$MY_VALUE")), flags=["--detach"]).result()
    story.reached("a")
    story.dus("down")
    story.open("a")
    service = story.spawn("up", "--foreground")
    story.event("run.ended")
    service.process.terminate()
    service.result()

    assert story.notes("seen") == ["from-the-file"] * 2
    assert not launching.is_running(story.places)


@pytest.mark.parametrize("env", [{}, {"DUS_SPAWN": "1"}], ids=["forked", "spawned"])
def test_a_deep_project_with_an_odd_name_works_and_its_modules_are_never_imported(tmp_path, env):
    trap = f"open({str(tmp_path / 'imported')!r}, 'w')\nraise SystemExit(1)\n"
    names = ("msgspec", "psutil", "git", "select", "sitecustomize", "duscode/__init__")
    name = "My Prój (v2)/" + "a folder/" * 14 + "app"
    with Story(tmp_path, name, {f"{each}.py": trap for each in names}) as story:
        story.settings(checks={"test": "test -e git.py"})
        report = story.run(track("a"), track("b", waits_for=["a"]), env=env).json
        forks = "fork_server" in story.dus("ps").out

    assert [each["verified"] for each in report["tracks"]] == [True, True]
    assert forks == (not env and sys.platform != "darwin")
    assert not (tmp_path / "imported").exists()


def test_monitors_see_every_event_once_and_the_example_carries_on_from_its_bookmark(story):
    live = story.spawn("monitor", "--since", "0", "--json")
    example = [
        sys.executable,
        REPOSITORY / "docs/examples/monitor.py",
        story.root,
        story.shared / "at",
    ]
    for name in "ab":
        run = story.run(track(name)).json["run"]
        story.dus("down")
        with subprocess.Popen(example, env=story.env, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout.readline() == f"{name} landed in {run}\n"
                last = str(story.events("track.merged")[-1].seq)
                until(lambda: story.notes("at") == [last])  # noqa: B023
            finally:
                process.kill()
    until(lambda: live.out.count("supervisor.stopped") == 2 and live.out.endswith("\n"))
    events = [json.loads(line) for line in live.out.splitlines()]

    assert [event["seq"] for event in events] == list(range(1, len(story.events()) + 1))
    assert story.dus("monitor", "--no-follow", "--json").out == live.out
    chosen = story.dus("monitor", "--no-follow", "--topic", "run.ended", "--since", "3").out
    assert len(chosen.splitlines()) == 2
    schema = story.dus("monitor", "--schema", cwd=story.shared).json["$defs"]
    assert set(schema["Event"]["properties"]) == set(events[0])
    assert {"Start", "Landed", "Report"} <= set(schema)
