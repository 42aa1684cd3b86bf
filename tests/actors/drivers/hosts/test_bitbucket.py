"""Where Bitbucket misleads."""

import base64

import pytest

from duscode.actors.drivers.hosts.host import OutcomeUnknown
from duscode.actors.guards.merge_decision import unmet_checks
from duscode.protocol.shipping.hosting import HEAD_STATUS, MERGE_RESULT_STATUS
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


def test_a_status_that_links_to_a_pipeline_is_not_always_its_own(hub):
    head = hub.tip("a")
    hub.job(head, "deploy", "manual")
    own = {"key": "own", "state": "SUCCESSFUL", "created_on": "2027-01-01T00:00:00Z"}
    own["url"] = f"{hub.url}/{hub.path}/pipelines/results/{hub.runs[head, 'ci']}"
    other = own | {"key": "coverage", "state": "FAILED", "created_on": "2027-01-01T00:01:00Z"}
    hub.fail("/statuses", 200, {"values": [other, own]})
    found = [(job.name, job.state) for job in hub.open().jobs(head)]
    assert found == [("pipeline (default)", "passed"), ("coverage", "failed")]
    assert [job.state for job in hub.open().jobs(head)] == ["manual"]


def test_an_hour_of_polls_is_cheap_and_no_merge_rests_on_a_remembered_pass(hub):
    host, head = hub.open(), hub.tip("a")
    hub.job(head, "test", "passed")
    for _ in range(int(3600 / host.poll_seconds(20)) + 1):
        pull = host.pull_request(1)
        host.jobs(pull.head, pull), host.comments(pull)
        hub.sleep(host.poll_seconds(20))
    assert (hub.count() - 1) * 20 + 1 < 400  # The repository is read once for all twenty.

    host.jobs(head)
    hub.fail("/statuses", 200, next(r for r in hub.requests if r.matches("/statuses")).answer.body)
    hub.job(head, "test", "queued", group="with no status yet")
    assert (host.merge(1, head, "merge").result, hub.count(MERGE)) == ("not_ready", 0)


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
    assert host.rules("main").unlocked_by_ours("bitbucket")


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
