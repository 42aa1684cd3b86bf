"""The real `dus`, in surroundings that are not as they should be."""

import subprocess
import sys

import pytest

from tests.support.shells import write
from tests.support.story import track


@pytest.mark.parametrize(
    ("script", "code", "said"),
    [
        ("dus --help >/dev/full", 1, "dus: No space left on device."),
        ("dus status <&- >&-", 0, ""),
        ("dus report 2>/dev/full", 2, ""),
        ("mkfifo ../pipe; exec 3<>../pipe 4>../pipe 3<&-; dus cards --json >&4", 141, ""),
        ("mkdir gone; cd gone; rmdir ../gone; dus status", 2, "current folder has been removed"),
        ('PATH=$(dirname "$(command -v dus)"); dus status', 2, "git is not on the PATH"),
        ("HOME=/dev/null dus config set mode ask", 2, "change HOME or XDG_CONFIG_HOME"),
        ("XDG_STATE_HOME=/dev/null dus up", 2, "cannot write in /dev/null."),
        ("PYTHONIOENCODING=ascii dus status café", 2, "no run here yet"),
        ("dus memory add a $'caf\\xe9'", 0, "Saved in"),
    ],
)
def test_it_ends_in_words_and_never_in_a_traceback(story, script, code, said):
    complaint = story.shell(script, expect=code).err
    assert said in complaint
    assert len(complaint.splitlines()) == bool(said)


def test_a_demo_that_could_not_start_can_be_tried_again(story):
    said = story.shell('PATH=$(dirname "$(command -v dus)"); dus demo sample', expect=2).err
    assert "git is not on the PATH" in said
    assert list((story.root / "sample").iterdir()) == []


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--version"], {"msgspec", "importlib.metadata", "subprocess"}),
        (["--help"], {"msgspec", "importlib.metadata", "subprocess"}),
        (["status"], {"git", "zmq", "rich", "prompt_toolkit", "pydantic", "asyncio"}),
    ],
)
def test_the_quick_commands_import_nothing_heavy(story, words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "duscode.cli.main", *words]
    done = subprocess.run(command, cwd=story.root, env=story.env, capture_output=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "argparse" in imported
    assert imported & unwanted == set()


LISTINGS = (
    *("status", "report", "cards", "log a", "diff a", "notices", "ps", "queue list", "config"),
    *("memory list", "skills list", "lessons list", "import", "local-ci", "local-ci log"),
    *("service", "clean --dry-run", "self-review", "feedback"),
)


def test_every_listing_prints_json_alone_and_no_colour_into_a_pipe(story, dus, monkeypatch):
    story.run(track("a"))
    write(story.root, {".duscode/config.json": '{"mode": "auto", "memory": false}'})  # Both warn.
    monkeypatch.chdir(story.root)
    monkeypatch.setenv("HOME", str(story.home))
    for listing in LISTINGS:
        assert isinstance(dus(*listing.split(), "--json"), list | dict), listing
        assert "\x1b" not in dus(*listing.split())
    for command in ("status", "report", "continue", "stop", "finish"):
        assert "`other` names no run" in dus(command, "other", expect=2)


def test_the_doctor_names_a_folder_that_cannot_be_written(dus, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "/dev/null/state")
    assert "cannot write in /dev/null. Allow that" in dus("doctor", expect=1)


def test_a_fleet_with_no_scheduler_names_a_command_that_takes_one(dus):
    assert "`dus fleet status HOST`" in dus("fleet", expect=2)
