"""Where Bitbucket misleads."""

import base64

import pytest

from duscode.actors.drivers.hosts.host import OutcomeUnknown
from duscode.actors.guards.merge_decision import unmet_checks
from duscode.protocol.hosting import HEAD_STATUS, MERGE_RESULT_STATUS
from tests.support.hosts.hub import MERGE


@pytest.fixture
def hub(on):
    hub = on("bitbucket")
    hub.push("a", {"a.txt": "a"})
    hub.open_pull("a")
    return hub


def test_builds_are_counted_once_and_ours_never(hub):
    host, head = hub.open(), hub.tip("a")
    hub.protect(["one", "two"])
    for name in (HEAD_STATUS, MERGE_RESULT_STATUS):
        host.post_status(head, name, "passed", "Passed")
    hub.job(head, "lint", "passed")
    hub.job(head, "test", "passed")
    assert unmet_checks(host.rules("main"), host.jobs(head)) == ["2 hosted builds"]
    hub.job(head, "test", "passed", group="for the pull request")
    assert unmet_checks(host.rules("main"), host.jobs(head)) == []

    hub.outage("main")
    assert host.jobs(hub.tip())[0].outage.kind == "billing"


def test_rules_that_only_warn_are_read_and_hidden_ones_are_unknown(hub):
    host, by_model = hub.open(), {"branch_match_kind": "branching_model", "pattern": ""}
    hub.restrictions = [
        by_model | {"kind": "require_approvals_to_merge", "branch_type": "development", "value": 2},
        by_model | {"kind": "require_approvals_to_merge", "branch_type": "release", "value": 5},
        {"kind": "require_all_dependencies_merged", "pattern": "*"},
    ]
    rules = host.rules("main")
    assert (rules.approvals, rules.others) == (2, ("require_all_dependencies_merged",))
    hub.open_tasks = 1
    assert host.pull_request(1).readiness == "blocked"
    hub.review(1)  # By its author.
    assert host.approvals(host.pull_request(1)).approved_by == ()
    hub.admin = False
    assert "only to admins" in host.rules("main").unknown
    assert host.status_could_unlock("main")


def test_a_reopened_thread_is_seen_at_once(hub):
    host, note = hub.open(), hub.comment(1, "Why?", path="a.txt")
    for note.resolved in (True, False):
        assert [each.resolved for each in host.comments(host.pull_request(1))] == [note.resolved]


def test_a_merge_that_times_out_or_goes_on_in_the_background(hub):
    host, head = hub.open(), hub.tip("a")
    hub.fail(MERGE, 555)
    with pytest.raises(OutcomeUnknown):
        host.merge(1, head, "merge")
    hub.merges_later = True
    assert host.merge(1, head, "squash").commit == hub.tip()
    assert (hub.count(MERGE), hub.count("task-status")) == (2, 2)
    sent = base64.b64encode(hub.token.encode()).decode()
    assert sent not in host.mask(f"Authorization: Basic {sent}")
