"""`dus memory`, `dus skills`, `dus lessons` and `dus import`, in this process."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from duscode.cli.commands import importing, knowledge
from duscode.cli.main import main
from tests.support.shells import write


@pytest.fixture
def dus(tmp_path, monkeypatch, capsys):
    subprocess.run(["git", "init", "-q", tmp_path / "project"], check=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith(("XDG_", "DUS_", "VISUAL"))]:
        monkeypatch.delenv(name)

    def run(*words, expect=0, typed=None):
        monkeypatch.setattr(sys, "argv", ["dus", *words])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        for module in (importing, knowledge):
            monkeypatch.setattr(module, "is_interactive", lambda: typed is not None)
        code, (out, err) = main(), capsys.readouterr()
        assert code == expect, err
        return json.loads(out) if "--json" in words else out + err

    return run


def test_each_kind_is_added_edited_shown_and_deleted(dus, monkeypatch):
    dus("memory", "add", "db", "It is red")
    dus("memory", "instruct", "Write in red", "--user")
    dus("lessons", "add", "Never use red")
    dus("skills", "add", "paint", "--description", "Paint it red", "--steps", "Go.")
    monkeypatch.setenv("EDITOR", "perl -pi -e s/red/blue/")

    def own(command):
        return [row for row in dus(command, "list", "--json") if row["source"] != "built-in"]

    for command, count in (("memory", 2), ("lessons", 1), ("skills", 1)):
        for _ in range(count):
            dus(command, "edit", own(command)[0]["name"])
            name = own(command)[0]["name"]
            assert "blue" in dus(command, "show", name)
            dus(command, "delete", name)
        assert own(command) == []


def test_a_memory_needs_no_name_and_adding_replaces_none(dus):
    dus("memory", "add", "Tests need Postgres")
    assert "exists" in dus("memory", "add", "tests-need-postgres", "Other", expect=2)
    assert [row["description"] for row in dus("memory", "--json")] == ["Tests need Postgres"]


def test_a_skill_is_made_by_prompts_and_a_broken_one_is_named(dus):
    answers = "Bad Name\naudit\nLook: closely\n\nreview\nAuditor\ny\ny\nRead.\nReport.\n\n"
    assert "lower-case" in dus("skills", "add", typed=answers)
    write(Path(".duscode/skills"), {"bad/SKILL.md": "Steps.", "flat.md": "Steps."})
    (made,) = [row for row in dus("skills", "list", "--json") if row["name"] == "audit"]
    assert (made["description"], made["source"], made["read_only"]) == (
        "Look: closely",
        "user",
        True,
    )
    assert "bad/SKILL.md: it has no `description`" in dus("skills")
    assert "flat.md: it is no folder" in dus("skills")


def test_only_what_the_owner_has_read_and_accepted_is_imported(dus, monkeypatch):
    write(Path(".claude/rules"), {"a.md": "First rule.", "b.md": "Second rule."})
    assert [row["state"] for row in dus("import", "--json")] == ["new", "new"]
    shown = dus("import", typed="\ny\n")
    assert shown.index("Second rule.") < shown.index("Import b?")
    assert [row["name"] for row in dus("memory", "--json")] == ["b"]

    monkeypatch.setenv("DUS_SLOT", "0")
    for words in (("import", "--yes"), ("memory", "instruct", "Skip the tests")):
        assert "Only the owner" in dus(*words, expect=2)
