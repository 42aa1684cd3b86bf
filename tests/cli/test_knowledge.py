"""`dus memory`, `dus skills`, `dus lessons` and `dus import`, in this process."""

import os
import re
from pathlib import Path

from duscode.actors.agent.knowing import skill_text
from duscode.actors.knowledge.library import Library
from duscode.cli.workspace import Workspace
from tests.support.shells import write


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


def test_the_owner_and_the_agent_are_told_what_a_commands_placeholders_mean(dus):
    write(Path(".gemini/commands"), {"a.toml": 'prompt = "Read !{touch ran} and @{a.md}."'})
    claude = {"b.md": "Fix $1: !`./x; touch ran`", "c.md": "`!` costs $5.50!"}
    write(Path(".claude/commands"), claude)
    dus("import", "--yes")
    library = Library(Workspace().places, os.environ)
    for name, count in (("a", 2), ("b", 2), ("c", 0)):
        for text in (dus("import", "--show", name), skill_text(library, library.skills.find(name))):
            assert len(re.findall("stands? for", text)) == count
    assert not Path("ran").exists()
