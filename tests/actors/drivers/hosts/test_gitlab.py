"""Where GitLab misleads."""

import pytest

from duscode.actors.drivers.hosts.host import LoginExpired
from duscode.actors.guards.merge_decision import failed_jobs, unmet_checks
from duscode.protocol.shipping.hosting import HEAD_STATUS
from tests.support.hosts.hub import MERGE


@pytest.fixture
def hub(on):
    hub = on("gitlab")
    hub.push("a", {"a.txt": "a"})
    hub.open_pull("a")
    return hub


def seen(host):
    pull = host.pull_request(1)
    return sorted((job.name, job.state) for job in host.jobs(pull.head, pull))


def test_neither_our_status_nor_an_older_pipeline_is_hosted_ci(hub):
    host, old = hub.open(), hub.tip("a")
    hub.protect(["any"])
    trial = hub.git("commit-tree", "a^{tree}", "-p", "main", "-p", "a", "-m", "Trial")
    hub.job(trial, "merged", "passed")
    hub.head_pipeline = {"id": 5, "sha": trial, "ref": "refs/merge-requests/1/merge"}
    hub.job(old, "test", "passed")
    assert seen(host) == [("merged", "passed"), ("test", "passed")]

    head = hub.push("a", {"a.txt": "b"})
    host.post_status(head, HEAD_STATUS, "passed", "Passed")
    assert host.pull_request(1).readiness == "clear"
    assert seen(host) == [(HEAD_STATUS, "passed")]
    assert unmet_checks(host.rules("main"), host.jobs(head)) == ["hosted CI"]

    hub.job(head, "test", "passed")
    host.post_status(head, HEAD_STATUS, "failed", "It fails the pipeline that it joins")
    assert not failed_jobs(host.jobs(head))


def test_every_pipeline_counts_with_its_children(hub):
    host, head = hub.open(), hub.tip("a")
    hub.job(head, "test", "failed")
    hub.job(head, "test", "passed")
    hub.job(head, "test", "brand_new", group="for the merge request")
    hub.children = {"child": "ci"}
    hub.job(head, "deep", "failed", group="child")
    expected = [("child", "passed"), ("deep", "failed"), ("test", "passed"), ("test", "unknown")]
    assert seen(host) == expected

    hub.runs[hub.tip(), "ci"] = 7
    broken = {"id": 7, "status": "failed", "source": "push"}
    hub.fail(r"/pipelines\?", 200, [broken])
    hub.fail("/pipelines/7$", 200, broken | {"yaml_errors": "jobs config is invalid"})
    (job,) = failed_jobs(host.jobs(hub.tip()))
    assert b"".join(host.log(job)) == b"jobs config is invalid"


def test_outages_come_from_the_failure_reason_alone(hub):
    head = hub.tip("a")
    hub.outage(head, "unpaid")
    hub.job(head, "talkative", "failed", "ci_quota_exceeded")
    hub.job(head, "slow", "failed").words = "stuck_or_timeout_failure"
    hub.job(head, "unlucky", "failed").words = "runner_system_failure"
    found = [(job.outage and job.outage.kind, job.runner_failed) for job in hub.open().jobs(head)]
    assert found == [("billing", False), (None, False), (None, False), (None, True)]


def test_no_text_sets_off_a_quick_action(hub):
    host, text = hub.open(), "/merge\nSee\r\n/clo\rse now\n/usr/bin/env true"
    host.comment(1, text)
    host.update_pull_request(1, body=text)
    assert hub.quick_actions == []
    assert hub.said(1) == ["\\/merge\nSee\n\\/close now\n/usr/bin/env true"]


def test_an_internal_note_gets_no_public_reply(hub):
    host = hub.open()
    hub.comment(1, "This is the hole that a customer found").internal = True
    host.reply(1, host.comments(host.pull_request(1))[0], "The hole is closed")
    assert [note.internal for note in hub.all_pulls[1].notes] == [True, True]


def test_refusals_are_sorted_and_a_squash_is_named(hub):
    host, head = hub.open(), hub.tip("a")
    assert host.approvals(host.pull_request(1)).enough is None
    hub.protect(approvals=1)
    assert host.approvals(host.pull_request(1)).enough is False
    assert host.merge(1, head, "merge").result == "refused"
    hub.review(1)
    hub.still_checking = True
    assert host.merge(1, head, "merge").result == "not_ready"
    hub.still_checking = False
    hub.fail(MERGE, 405, {"message": "405 Method Not Allowed"})
    assert host.merge(1, head, "merge").result == "not_ready"
    hub.may_merge = False
    assert host.pull_request(1).readiness == "blocked"
    assert host.merge(1, head, "merge").result == "refused"
    hub.may_merge = hub.expired = True
    with pytest.raises(LoginExpired):
        host.merge(1, head, "merge")
    hub.expired = False

    assert host.merge(1, head, "squash").commit == hub.tip()
    assert host.pull_request(1).squash_commit == hub.git("rev-parse", "main^2")
    assert {key for r in hub.requests if r.matches(MERGE) for key in r.json} == {"sha", "squash"}

    for flag, queue in ((True, True), ("true", True), ("false", False)):
        hub.project["merge_trains_enabled"] = flag
        assert host.rules("main").merge_queue is queue
    hub.project["only_allow_merge_if_pipeline_succeeds"] = None
    assert host.rules("main").unknown
