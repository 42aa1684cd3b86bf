"""The merge: its card, what voids it, the host's odd answers, and the confirmation."""

import pytest

from duscode.protocol.shipping.hosting import HEAD_STATUS, MERGE_RESULT_STATUS
from tests.support.hosts.hub import MERGE


def choices(card):
    return [choice.id for choice in card.choices]


def test_an_admin_waits_for_the_rules_and_a_moved_head_or_base_is_verified_and_asked_again(yard):
    hub = yard.hub
    yard.story.settings(shipping={"merge": "green"})  # GitHub asks whatever was saved.
    yard.with_ci(checks=["test"], approvals=1)
    yard.green()
    assert "needs 1 more approval" in yard.wait(60).shipping.doing
    hub.review(1)
    first = yard.card("merge")
    assert choices(first) == ["merge", "not_now"]
    assert "moved" not in first.question
    for part in ("CI: test: passed", "Merge result: test", "Approved by: reviewer", "git revert"):
        assert part in first.detail

    before = hub.tip()
    yard.at_step["Merge"] = lambda: hub.push("main", {"other.txt": "x\n"})
    yard.answer("merge", "merge")
    second = yard.card("merge")
    assert f"Since the last card, main has moved from {before[:8]}." in second.question
    assert hub.tip()[:8] in second.question

    def while_dus_reads_the_host():
        hub.before("GET .*/check-runs", lambda: hub.push("main", {"third.txt": "x\n"}))

    yard.at_step["Merge"] = while_dus_reads_the_host
    yard.answer("merge", "merge")
    assert hub.tip()[:8] in yard.card("merge").question
    assert hub.count(MERGE) == 0

    hub.before(MERGE, lambda: hub.push("feature", {"late.txt": "x\n"}))
    yard.answer("merge", "merge")
    hub.job("feature", "test", "passed")
    assert (hub.pulls(), yard.cards) == ({1: "open"}, [])
    base, head = hub.tip(), hub.tip("feature")
    assert "Since the last card, its head has moved" in yard.card("merge").question
    pull = yard.answer("merge", "merge").pull_request

    assert (pull.state, pull.merge.parents, pull.merge.commit) == (
        "merged",
        (base, head),
        hub.tip(),
    )
    assert pull.merge.tree in yard.checked
    assert "git switch main && git pull" in yard.report.shipping.doing
    assert yard.report.exit_code == 0


def test_green_alone_and_red_once_merged_never_gets_a_card_to_merge(yard):
    hub = yard.hub
    yard.with_ci({"a.txt": "clash\n"})
    yard.green()
    yard.card("merge")
    hub.push("main", {"b.txt": "clash\n"})
    yard.wait(15)

    assert "merged onto main" in yard.card("checks_failed").question
    assert "**Not verified:**" in hub.all_pulls[1].body
    yard.ship(None, verify=True)
    posted = {job.name: job for job in hub.newest(hub.tip("feature"), "")}
    assert (posted[HEAD_STATUS].state, posted[MERGE_RESULT_STATUS].state) == ("passed", "failed")
    assert hub.tip()[:12] in posted[MERGE_RESULT_STATUS].words


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_merge_that_answers_500_after_it_worked_is_confirmed_and_not_repeated(yard, method):
    hub = yard.hub
    hub.methods = [method]
    yard.with_ci()
    yard.story.commit({"b.txt": "b\n"}, "Add more")
    hub.push("main", {"other.txt": "x\n"})
    yard.green()
    hub.fail_after_merge()

    assert yard.answer("merge", "merge").pull_request.state == "merged"
    assert hub.count(MERGE) == 1


def test_a_refusal_is_a_card_and_a_base_that_moves_in_the_last_instant_is_reported(yard):
    hub = yard.hub
    hub.has_merge_async = False
    yard.with_ci()
    yard.green()
    hub.fail(r"PUT .*/merge$", 405, {"message": "Repository rule violations found"})
    yard.answer("merge", "merge")
    assert "rule violations" in yard.card("ship_failed").question
    assert yard.wait(60).pull_request.state == "open"
    assert hub.count(r"PUT .*/merge$") == 1

    yard.answer("ship_failed", "retry")
    hub.still_checking = True
    hub.fail(r"PUT .*/merge$", 405, {"message": "Pull Request is not mergeable"}, times=6)
    yard.answer("merge", "merge")
    assert "not mergeable" in yard.card("ship_failed", within=60).question
    assert hub.count(r"PUT .*/merge$") == 7

    hub.still_checking = False
    yard.answer("ship_failed", "retry")
    hub.before(r"PUT .*/merge$", lambda: hub.push("main", {"other.txt": "x\n"}))
    report = yard.answer("merge", "merge")
    assert (report.pull_request.state, report.exit_code) == ("merged_unverified", 1)


def test_under_a_merge_queue_dus_only_waits_and_confirms_what_the_host_did(yard):
    hub = yard.hub
    hub.rulesets.append({"type": "merge_queue"})
    yard.with_ci()
    yard.green()
    yard.answer("merge_queue", "wait")
    before = hub.count("GET .*/pulls/1$")
    yard.wait(590)
    assert hub.count("GET .*/pulls/1$") - before <= 2

    hub.merge(1)
    assert (yard.end().pull_request.state, hub.count(MERGE)) == ("merged", 0)


def test_commits_that_an_unverified_merge_lacks_are_named_and_shipped_on_request(yard):
    yard.with_ci()
    yard.ship("pr")
    yard.hub.push("main", {"other.txt": "x\n"})
    yard.hub.merge(1)
    yard.story.commit({"b.txt": "b\n"}, "Add more")
    assert "lacks the latest commits of feature" in yard.ship("pr").shipping.doing
    assert yard.ship("pr").pull_request.number == 2


def test_a_branch_that_was_added_to_squashed_and_deleted_is_not_shipped_again(yard):
    hub = yard.hub
    yard.with_ci()
    yard.ship("pr")
    hub.push("feature", {"a.txt": "suggested\n"})
    yard.ship("pr")
    hub.merge(1, "squash")
    hub.git("update-ref", "-d", "refs/heads/feature")
    assert "lacks" not in yard.ship("pr").shipping.doing
    assert hub.pulls() == {1: "merged"}


def test_not_now_ends_it_and_a_closed_or_unchecked_pull_request_is_recorded_as_that(yard):
    hub = yard.hub
    yard.with_ci()
    yard.green()
    assert yard.answer("merge", "not_now").exit_code == 1
    assert [card.kind for card in yard.ship().cards] == ["merge"]
    hub.close_pull(1)
    assert (yard.end().pull_request.state, yard.cards) == ("closed", [])

    assert yard.ship().pull_request.number == 2
    hub.push("feature", {"late.txt": "x\n"})
    hub.merge(2)
    assert yard.end().pull_request.state == "merged_unverified"
    assert yard.ship().pull_request.number == 2


def test_the_base_is_merged_in_at_once_only_where_it_must_be(yard):
    hub = yard.hub
    yard.story.commit({"log.md": "- one\n", "value.txt": "0\n"})
    head = yard.with_ci({"log.md": "- one\n- ours\n", "value.txt": "1\n"})
    yard.ship()
    hub.push("main", {"other.txt": "x\n"})
    yard.wait(15)
    assert hub.tip("feature") == head

    hub.push("main", {"log.md": "- one\n- theirs\n"})
    yard.wait(15)
    assert hub.git("show", "feature:log.md") == "- one\n- ours\n- theirs"

    hub.push("main", {"value.txt": "2\n"})
    assert "value.txt" in yard.card("conflict").question

    def resolves(brief, folder):
        assert "keeping both sides" in brief
        assert "<<<<<<<" in (folder / "value.txt").read_text()
        (folder / "value.txt").write_text("3\n")
        return "Kept both."

    yard.model = resolves
    yard.answer("conflict", "retry")
    assert hub.git("show", "feature:value.txt") == "3"
    assert hub.git("merge-base", "feature", "main") == hub.tip()
    assert hub.git("merge-base", "feature", head) == head


def test_a_pass_of_a_branch_that_edits_the_check_script_unlocks_nothing_without_a_yes(yard):
    story, hub = yard.story, yard.hub
    story.settings(checks={"test": "sh test.sh"})
    story.commit({"test.sh": "./run --all\n"})
    head = yard.with_ci({"test.sh": "./prepare\n./run --all\n"}, checks=[HEAD_STATUS])
    yard.green()
    assert "test.sh" in yard.card("changed_checks").detail
    assert "It changes what the checks run, in test.sh" in hub.all_pulls[1].body
    assert hub.newest(head, "") == []

    yard.answer("changed_checks", "allow")
    yard.card("merge")
    assert [job.state for job in hub.newest(head, "")] == ["passed", "passed"]
