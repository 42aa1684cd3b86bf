"""Where GitHub misleads."""

import pytest
from msgspec.structs import replace

from duscode.actors.drivers.hosts.host import OutcomeUnknown
from duscode.actors.guards.merge_decision import failed_jobs, live_jobs, unmet_checks
from duscode.protocol.shipping.hosting import RequiredCheck, Rules
from tests.support.hosts.github import BILLING, DEPLOYER_APP
from tests.support.hosts.hub import MERGE

PLAIN_MERGE = "PUT .*/merge$"


@pytest.fixture
def hub(on):
    return on("github")


def test_jobs_that_look_greener_or_redder_than_they_are(hub):
    host, tip = hub.open(), hub.tip()
    rules = Rules(checks=(RequiredCheck("test"),))
    hub.job(tip, "test", "failed")
    hub.job(tip, "test", "passed")
    assert [job.state for job in host.jobs(tip)] == ["passed"]
    hub.job(tip, "test", "brand_new", group="nightly")
    assert [job.state for job in host.jobs(tip)] == ["passed", "unknown"]
    assert unmet_checks(rules, host.jobs(tip)) == ["test"]

    skipped, starting, broken = ("1" * 40, "2" * 40, "3" * 40)
    hub.job(skipped, "build", "failed")
    hub.job(skipped, "test", "skipped")
    assert unmet_checks(rules, host.jobs(skipped)) == ["test"]

    # A job that needs another is not listed yet, and one with a bad matrix never is.
    for commit, status, ending in ((starting, "queued", None), (broken, "completed", "failure")):
        hub.job(commit, "lint", "passed")
        run = {"id": hub.runs[commit, "ci"], "check_suite_id": hub.runs[commit, "ci"], "name": "ci"}
        run |= {"status": status, "conclusion": ending}
        hub.fail(f"actions/runs.head_sha={commit}", 200, {"workflow_runs": [run]})
    assert [job.name for job in live_jobs(host.jobs(starting))] == ["ci"]
    assert [job.name for job in failed_jobs(host.jobs(broken))] == ["ci"]


def test_a_status_meets_a_rule_for_one_app_only_on_the_hosts_word(hub):
    def unmet(name, app):
        return unmet_checks(Rules(checks=(RequiredCheck(name, str(app)),)), hub.open().jobs(tip))

    tip = hub.tip()
    hub.status(tip, "deploy", "passed")
    hub.status(tip, "by a person", "passed")
    assert unmet("deploy", DEPLOYER_APP) == []
    assert unmet("deploy", 7)
    assert unmet("by a person", DEPLOYER_APP)
    hub.fail("/apps/", 404)
    assert unmet("deploy", DEPLOYER_APP)


def test_only_a_job_that_ran_no_step_is_an_outage(hub):
    host, tip = hub.open(), hub.tip()
    hub.outage(tip, "unpaid")
    hub.job(tip, "talkative", "failed", BILLING)
    unpaid, talkative = host.jobs(tip)
    assert (unpaid.outage.kind, unpaid.outage.words, talkative.outage) == ("billing", BILLING, None)
    assert unpaid.outage.link.endswith("/settings/billing")
    assert (b"".join(host.log(unpaid)), b"".join(host.log(talkative))) == (b"", BILLING.encode())
    (download,) = (request for request in hub.requests if request.matches("/storage/"))
    assert "authorization" not in download.headers


def test_rules_are_none_only_where_the_host_says_so(hub):
    hub.free_plan = True
    assert hub.open().rules("main") == Rules()
    hub.free_plan = False
    hub.fail("/rules/", 403, {"message": "Resource protected by organization SAML enforcement"})
    assert "SAML" in hub.open().rules("main").unknown

    hub.require_by_ruleset("test")
    hub.rulesets += [{"type": "required_linear_history"}, {"type": "next_years_rule"}]
    expected = Rules(protected=True, checks=(RequiredCheck("test"),), others=("next_years_rule",))
    assert hub.open().rules("main") == replace(expected, bars_pushes=True)
    assert hub.open().merge_methods("main") == ("squash", "rebase")

    hub.protect(["lint"], approvals=2)
    hub.admin, hub.classic_queue = False, True
    rules = hub.open().rules("main")
    assert (rules.unknown, rules.approvals, rules.merge_queue) == (None, 2, True)
    assert {check.name for check in rules.checks} == {"test", "lint"}
    hub.has_graphql = False
    assert hub.open().rules("main").unknown


def test_what_graphql_fails_to_say_is_not_taken_for_no(hub):
    hub.protect()
    hub.classic_queue = hub.resolved_threads = True
    for status, body in ((502, b""), (200, {"errors": [{"type": "RATE_LIMITED"}]})):
        hub.fail("graphql", status, body)
        assert hub.open().rules("main").unknown
    hub.has_graphql = False
    assert "merge queue" in hub.open().rules("main").unknown
    hub.classic_queue = False
    rules = hub.open().rules("main")
    assert (rules.unknown, rules.others) == (None, ("conversation resolution",))
    hub.fail("graphql", 200, {"errors": [{"type": "FORBIDDEN"}]})
    assert "merge queue" in hub.open().rules("main").unknown


def test_a_refused_merge_is_sorted_and_never_forced(hub):
    host, head = hub.open(), hub.push("a", {"a.txt": "a"})
    hub.open_pull("a")
    hub.require_by_ruleset("test")
    assert host.merge(1, head, "merge").result == "refused"
    hub.fail(MERGE, 405, {"message": "Repository rule violations found"})
    assert host.merge(1, head, "merge").result == "refused"
    assert (hub.pulls(), hub.count(PLAIN_MERGE)) == ({1: "open"}, 0)

    hub.has_merge_async = False
    for words, result in {
        "Base branch was modified. Review and try the merge again.": "base_moved",
        "Pull Request is not mergeable": "not_ready",
        "Changes must be made through the merge queue": "refused",
    }.items():
        hub.fail(PLAIN_MERGE, 405, {"message": words})
        assert host.merge(1, head, "merge").result == result
    assert hub.count(PLAIN_MERGE) == 3

    for pattern, body in ((MERGE, {}), (MERGE, b"<html>"), (PLAIN_MERGE, b"<html>")):
        hub.fail(pattern, 200, body)
        with pytest.raises(OutcomeUnknown):
            host.merge(1, head, "merge")

    hub.still_checking = True
    assert host.pull_request(1).readiness == "unknown"
    hub.still_checking = False
    hub.job("a", "test", "passed")
    hub.fail("merge-async", 501)
    assert host.merge(1, head, "rebase").commit == hub.tip() != head


def test_a_workflows_token_knows_whose_it_is(hub):
    hub.fail("/user", 403, {"message": "Resource not accessible by integration"})
    hub.fail("graphql", 200, {"data": {"viewer": {"login": "github-actions[bot]"}}})
    assert hub.open().me().id == "github-actions[bot]"
