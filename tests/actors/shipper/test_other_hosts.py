"""What differs outside GitHub: statuses that unlock, saved leave, and a project's own command."""

from types import SimpleNamespace

import pytest

from duscode.cli.client.run_work import patch_of_run
from duscode.protocol.runs import Run, run_key
from tests.support.hosts.hub import MERGE


@pytest.mark.parametrize("yard", ["gitlab"], indirect=True)
def test_a_status_that_could_unlock_is_one_comment_and_saved_leave_needs_hosted_ci(yard):
    hub = yard.hub
    yard.story.settings(shipping={"merge": "green", "queuedTooLongSeconds": 60})
    hub.protect(checks=["test"])
    head = yard.branch({"a.txt": "a\n"})
    yard.ship("pr")
    for _ in range(2):
        assert yard.ship(None, verify=True).exit_code == 0
    (comment,) = hub.said(1)
    assert (head in comment, hub.newest(head), len(yard.checked)) == (True, [], 3)

    yard.story.settings(localCi={"countsForMerging": True})
    yard.ship(None, verify=True)
    assert len(hub.newest(head)) == 2  # Our statuses are now its only pipeline.
    yard.ship()
    assert "hosted CI" in yard.card("unable_to_run").question

    hub.job(head, "test", "passed")
    hub.fail(MERGE, 405, {"message": "405 Method Not Allowed"})
    hub.before(MERGE, lambda: setattr(hub, "still_checking", True))
    yard.wait(200, until=lambda: hub.count(MERGE))
    hub.still_checking = False
    assert (yard.end().pull_request.state, hub.count(MERGE)) == ("merged", 2)


@pytest.mark.parametrize("yard", ["bitbucket"], indirect=True)
def test_rules_that_only_warn_bind_dus_and_those_that_it_cannot_read_stop_it(yard):
    hub = yard.hub
    hub.admin = False
    yard.with_ci()
    yard.green()
    assert "rules are unknown" in yard.card("unable_to_run").question

    hub.admin = True
    hub.review(1, approve=False)
    assert "asked for changes" in yard.answer("unable_to_run", "retry").shipping.doing
    hub.review(1)
    assert "cannot hold a merge to one head" in yard.card("merge").detail


@pytest.mark.parametrize("yard", ["gitlab"], indirect=True)
def test_the_bases_merge_command_is_shown_and_runs_once_with_the_login(yard):
    story, hub = yard.story, yard.hub
    script = f'echo "$1 ${{FORGE_TOKEN:+with a login}}" >> {story.shared}/ran\n'
    story.commit({"AGENTS.md": "Merge with `sh merge.sh <number>`.\n", "merge.sh": script})
    yard.with_ci({"AGENTS.md": "Merge with `sh other.sh`.\n", "merge.sh": "exit 1\n"})
    yard.green()
    assert "sh merge.sh 1" in yard.card("merge").detail

    yard.answer("merge", "command")
    assert (story.notes("ran"), yard.cards) == (["1 with a login"], [])
    hub.merge(1)
    assert (yard.end().pull_request.state, hub.count(MERGE)) == ("merged", 0)


@pytest.mark.parametrize("yard", ["gitlab"], indirect=True)
def test_saved_leave_covers_nothing_that_is_not_verified(yard):
    story = yard.story
    story.settings(shipping={"merge": "green"}, checks={})
    story.commit({"test_a.py": (test := "def test_a():\n    assert a() == 1\n")})
    yard.with_ci()
    yard.green()
    assert "the project has no checks" in yard.card("merge").question

    story.settings(checks={"test": "check"})
    story.commit({"test_a.py": f"import pytest\n\n\n@pytest.mark.skip\n{test}"})
    yard.ship()
    yard.answer("weakened_check", "allow")
    yard.hub.job("feature", "test", "passed")
    assert "allowed a weakened check" in yard.card("merge").question
    assert yard.hub.count(MERGE) == 0


@pytest.mark.parametrize("yard", ["gitea"], indirect=True)
def test_a_rule_to_be_up_to_date_that_only_a_refusal_shows_brings_the_base_in(yard):
    hub = yard.hub
    yard.branch({"a.txt": "a\n"})
    base = hub.push("main", {"other.txt": "x\n"})
    yard.ship("pr")
    hub.status("feature", "test", "passed")
    yard.ship()
    hub.fail(MERGE, 405, {"message": "The head branch is behind the base branch"})
    yard.answer("merge", "merge")
    assert (hub.git("merge-base", "main", "feature"), yard.cards) == (base, [])

    yard.ship()
    run = yard.kernel.load(run_key(yard.run), Run)
    change = patch_of_run(
        SimpleNamespace(places=yard.places, history=yard.kernel), run, binary=False
    )
    assert (b"a.txt" in change, b"other.txt" in change) == (True, False)
