"""Tab, in real shells that have `dus` on their PATH and nothing else of its environment."""

import os
import re
from pathlib import Path

import pytest

from tests.support.manual import ROOT
from tests.support.programs import tool
from tests.support.screens import Window, ctrl
from tests.support.shells import write
from tests.support.story import DUS, track

START_UP = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}


@pytest.fixture
def shell(story, request):
    """Set up with the line that the manual gives for it."""
    name, manual = request.param, (ROOT / "docs/getting-started.md").read_text()
    line = re.search(rf"`([^`]*dus completion {name}[^`]*)` \|", manual)[1].replace(r"\|", "|")
    write(story.home, {START_UP[name]: f"{line}\nexport PS1='$ '\necho Ready\n", "bin/.keep": ""})
    write(story.home, {".local/share/fish/generated_completions/.keep": ""})  # Or fish makes them.
    Path(story.home, "bin/dus").symlink_to(DUS)
    story.program = tool(name)
    env = {"PATH": f"{story.home}/bin:{os.defpath}", "fish_features": "no-query-term"}
    with Window(story, "-i", env=env, columns=250) as window:
        story.program = DUS
        window.shows(r"Ready[\s\S]*[$#%>]$")  # The prompt. Earlier keys would be echoed twice.
        yield window


def completes(shell, typed, line):
    shell.type(f"dus {typed}\t")
    shell.shows(rf"dus {re.escape(line)}\s*$")
    shell.type(ctrl("u"))


@pytest.mark.parametrize("shell", START_UP, indirect=True)
def test_commands_flags_files_and_settings(shell, story):
    write(story.root, {"nightly.toml": ""})
    completes(shell, "local-ci on --pull", "local-ci on --pull-requests")
    completes(shell, "run --plan nig", "run --plan nightly.toml")
    completes(shell, "config set workers.maxC", "config set workers.maxConcurrent")


@pytest.mark.parametrize("shell", ["bash"], indirect=True)
def test_runs_tracks_cards_and_choices(shell, story):
    report = story.run(track("export", "false"), expect=3).json
    card = report["cards"][0]["id"]
    story.dus("down")

    completes(shell, "report ", f"report {report['run']}")
    completes(shell, "log ", "log export")
    completes(shell, "answer ", f"answer {card}")
    completes(shell, f"answer {card} d", f"answer {card} drop")
    completes(shell, "guard --base m", "guard --base main")
    completes(shell, "config set shipping.merge g", "config set shipping.merge green")
    assert story.dus("ps", "--json").json == []
