import pytest

from tests.support.shipyard import shipyard


@pytest.fixture
def yard(tmp_path, monkeypatch):
    with shipyard("github", tmp_path, monkeypatch) as yard:
        yield yard


def test_the_card_says_what_would_still_block_a_merge_on_local_checks(yard):
    yard.with_ci(approvals=1)
    yard.ship()
    yard.hub.outage("feature")
    detail = yard.card("ci_outage").detail
    assert "they would count. It would still not merge, because it needs 1 more approval" in detail


def test_shipping_runs_the_default_branchs_release_audit_too(yard):
    yard.with_ci()
    yard.hub.push("main", {"Makefile": "release-audit:\n\t./audit\n"})
    yard.ship()
    yard.hub.outage("feature")
    yard.answer("ci_outage", "count")
    assert "test, release-audit" in yard.hub.open().jobs(yard.hub.tip("feature"))[-1].words
