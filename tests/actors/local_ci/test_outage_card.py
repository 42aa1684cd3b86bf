import pytest

from tests.support.hosts.hosted import hosted
from tests.support.hosts.hub import MERGE
from tests.support.local_ci import HEAD, MERGED, BuildBox, ours
from tests.support.shipyard import shipyard
from tests.support.story import Story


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


def test_shipping_runs_the_release_audit_and_asks_if_the_branch_edits_it(tmp_path, monkeypatch):
    with shipyard("gitlab", tmp_path, monkeypatch) as yard:
        yard.story.settings(shipping={"merge": "green"})
        yard.with_ci({"GNUmakefile": "%:\n\t@:\n"})
        yard.hub.push("main", {"Makefile": "release-audit:\n\t./audit\n"})
        yard.ship()
        yard.hub.outage("feature")
        yard.answer("ci_outage", "count")
        words = ours(yard.hub.open(), yard.hub.tip("feature"), "words")[MERGED]
        assert "changes the checks (GNUmakefile): test, release-audit" in words
        assert "It changes what the checks run: GNUmakefile" in yard.card("merge").detail


@pytest.mark.parametrize(("kind", "words"), [("github", "spending limit"), ("gitlab", "minutes")])
def test_a_billing_outage_leads_to_local_ci_a_merge_and_back(tmp_path, monkeypatch, kind, words):
    with hosted(kind, Story(tmp_path)) as hub:
        box = BuildBox(hub, monkeypatch)
        head = box.with_ci()
        box.ship()
        hub.outage("feature")
        card = box.card("ci_outage")
        assert words in card.question + card.detail
        box.answer("ci_outage", "local_ci")
        assert box.statuses(head) == {HEAD: "passed", MERGED: "passed"}
        assert not hub.count(MERGE)
        assert box.checked.count(head) == 1, "The pass that shipping got serves Local CI."

        box.answer("ci_outage", "count")
        box.answer("merge", "merge")
        assert hub.pulls() == {1: "merged"}
        box.next_pass()
        assert box.statuses(hub.tip()) == {HEAD: "passed"}
        hub.job("main", "test", "passed")
        box.next_pass()
        assert not box.state.on
