"""What the client settles before a run starts, with real git and no supervisor."""

import pytest

from duscode.actors.runner.admission import LONGEST_REQUEST, Admission
from duscode.protocol.errors import UsageError
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.project import Project
from duscode.protocol.settings import Settings


def admission(story, **variables):
    project = Project(story.places, story.root, story.root / ".git")
    return Admission(project, Settings(), story.env | variables)


def test_a_remote_s_branch_is_fetched_before_it_is_the_base(story):
    remote = story.folder / "remote"
    story.git("clone", "-q", ".", remote)
    story.git("remote", "add", "origin", remote)
    story.git("fetch", "-q", "origin")
    story.git("commit", "-qm", "Newer", "--allow-empty", cwd=remote)

    run = admission(story).new_run("Do it", None, "origin/main", "auto")
    assert run.base.commit == story.git("rev-parse", "HEAD", cwd=remote)
    with pytest.raises(UsageError, match="Cannot fetch origin/gone"):
        admission(story).new_run("Do it", None, "origin/gone", "auto")


def test_a_request_may_reach_the_limit_and_not_pass_it(story):
    assert admission(story).new_run("x" * LONGEST_REQUEST, None, None, "auto")
    with pytest.raises(UsageError, match="too long"):
        admission(story).new_run("x" * (LONGEST_REQUEST + 1), None, None, "auto")


def test_a_key_is_masked_in_all_of_a_plan_but_its_commands(story):
    key = "made-up-key-0123456789"
    track = TrackPlan("a", key, ("a",), key, key, key, command=key)
    masked = admission(story, OPENAI_API_KEY=key).masked(Plan((track,), key, steps=(key,)))
    assert (repr(masked).count(key), masked.tracks[0].command) == (1, key)
