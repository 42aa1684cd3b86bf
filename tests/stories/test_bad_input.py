"""Bad input gets exit 2 and a message that names the cause and the fix. Nothing is started."""

import shutil

import pytest

from tests.support.shells import write
from tests.support.story import track


def refused(story, *words):
    result = story.dus(*words, expect=2)
    assert result.out == ""
    assert story.processes() == []
    assert not story.places.journal.exists()
    return result.err


def run_refused(story, *flags):
    return refused(story, "run", "--mode", "auto", "--plan", story.plan(track("a")), *flags)


def test_not_a_repository(story):
    shutil.rmtree(story.root / ".git")
    assert "is not a git repository. Run dus inside your project" in run_refused(story)


def test_no_commits(story):
    story.git("update-ref", "-d", "HEAD")
    assert "no commits yet. Make a first commit" in run_refused(story)


def test_no_git_identity(story):
    (story.home / ".gitconfig").unlink()
    assert "git config --global user.name" in run_refused(story)


def test_a_broken_plan(story):
    plan = story.plan(track("a", waits_for=["a"]))
    assert "circular: a -> a" in refused(story, "run", "--mode", "auto", "--plan", plan)
    assert "Cannot read" in refused(story, "run", "--mode", "auto", "--plan", "missing.toml")


def test_broken_settings(story):
    write(story.root, {".duscode/config.json": '{"workers": {"maxConcurent": 2}}'})
    assert "Did you mean `maxConcurrent`?" in run_refused(story)


def test_no_model(story):
    assert "ANTHROPIC_API_KEY" in refused(story, "run", "--mode", "auto", "Add export")
    plan = story.plan(track("a", False))
    assert "needs a model" in refused(story, "run", "--mode", "auto", "--plan", plan)


def test_no_one_to_ask(story):
    assert "--mode auto" in refused(story, "run", "--plan", story.plan(track("a")))
    said = refused(story, "run", "Add export")
    assert ("--mode auto" in said, "ANTHROPIC_API_KEY" in said) == (True, True)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--base", "nowhere"], "names no commit"),
        (["--base=--output=x"], "names no commit"),
        (["--deadline", "soon"], "is not a duration"),
        (["--budget", "nan"], "is not an amount"),
    ],
)
def test_a_bad_flag(story, flags, named):
    assert named in run_refused(story, *flags)


def test_commands_about_a_run_when_there_is_none(story):
    for command in ("report", "continue", "finish"):
        assert "no run here yet" in refused(story, command)
    assert "no open card" in refused(story, "answer", "abc", "fix")
    assert story.dus("status", "--json").json["tracks"] == []


def test_a_projects_file_cannot_widen_what_dus_may_do(story):
    write(story.root, {".duscode/config.json": '{"mode": "auto", "sandbox": false}'})
    said = refused(story, "run", "--plan", story.plan(track("a")))

    assert "sets `mode`, which is ignored" in said
    assert "sets `sandbox`, which is ignored" in said
    assert "--mode auto" in said
