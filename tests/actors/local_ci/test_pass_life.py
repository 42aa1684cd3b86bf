import json

import pytest

from duscode.actors.drivers import checking_terms
from duscode.actors.local_ci import agenda, consents, history
from duscode.actors.local_ci.scouting import Scouting
from duscode.actors.retention.local_ci import local_ci_chores
from duscode.protocol.bus.addresses import LOCAL_CI, LOCAL_CI_SCOPE
from duscode.protocol.bus.frames import AWAKE
from duscode.protocol.report import open_cards
from duscode.protocol.runs import terms_key
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.terms import Recipe, Terms
from duscode.supervisor.load import Strain
from tests.support.hosts.hosted import KINDS, hosted
from tests.support.hosts.hub import TOKEN_VARIABLE
from tests.support.local_ci import HEAD, MERGED, BuildBox
from tests.support.story import Story

BOTH_PASS = {HEAD: "passed", MERGED: "passed"}
BOTH_PENDING = {HEAD: "queued", MERGED: "queued"}
STAND_INS = [kind for kind in KINDS if kind != "gitea"]
WRITES = "^(POST|PUT|PATCH|DELETE)"


@pytest.fixture
def box(tmp_path, monkeypatch, request):
    with hosted(getattr(request, "param", "github"), Story(tmp_path)) as hub:
        yield BuildBox(hub, monkeypatch)


def on_hosts(*kinds):
    return pytest.mark.parametrize("box", kinds, indirect=True)


def test_each_kind_of_result_is_posted_as_what_it_is_though_every_turn_is_lost_once(box):
    box.crashes = True
    fine = box.pull("fine", {"fine.txt": "x"})
    clashing = box.pull("clashing", {"a.txt": "clash"})
    conflicting = box.pull("conflicting", {"README.md": "Theirs.\n"})
    draft = box.pull("draft", {"draft.txt": "x"}, draft=True)
    main = box.hub.push("main", {"b.txt": "clash", "README.md": "Ours.\n"})
    box.turn_on()
    assert box.statuses(main) == {HEAD: "passed"}
    assert box.statuses(fine) == BOTH_PASS
    assert f"main at {main[:12]}" in box.words(fine)[MERGED]
    assert box.statuses(clashing) == box.statuses(conflicting) == {HEAD: "passed", MERGED: "failed"}
    assert "conflicts in README.md" in box.words(conflicting)[MERGED]
    assert box.statuses(draft) == {}
    assert [entry.base for entry in box.entries] == [None, main, main, main]


def test_a_pass_on_the_fleet_names_its_node_and_not_this_machine(box):
    box.node = "box1 (Darwin arm64)"
    box.story.settings(fleet={"scheduler": "box1"})
    box.turn_on()
    assert box.kernel.load(terms_key(LOCAL_CI_SCOPE), Terms).settings.fleet.scheduler
    assert f"on {box.node}" in box.words(box.hub.tip())[HEAD]
    assert [(entry.platform, entry.runtimes) for entry in box.entries] == [(box.node, {})]


def test_a_failure_is_compared_with_the_default_branchs_recorded_result(box):
    box.hub.push("main", {"fixed.txt": "bad"})
    outdated = box.pull("outdated", {"a.txt": "x"})
    box.hub.push("main", {"fixed.txt": "good", "old.txt": "bad"})
    same, worse = box.pull("same", {"b.txt": "x"}), box.pull("worse", {"new.txt": "bad"})
    box.turn_on()
    assert box.statuses(same) == {HEAD: "failed", MERGED: "failed"}
    assert "(already fails on main)" in box.words(same)[HEAD]
    assert "already" not in box.words(worse)[HEAD] + box.words(outdated)[HEAD]
    assert "already" not in box.words(box.hub.tip())[HEAD]
    assert box.checked.count(box.hub.tip()) == 1
    assert any("Local CI fails on main" in notice for notice in box.notices)
    box.hub.push("main", {"c.txt": "clash", "d.txt": "clash", "old.txt": "good"})
    box.next_pass()
    assert "already fails on main; tests were not compared" in box.words(same)[MERGED]
    assert box.checked.count(worse) == 1
    assert box.hub.count(f"POST .*statuses/{worse}") == 4 + 1


@on_hosts(*STAND_INS)
def test_a_pass_over_fifty_unchanged_pull_requests_costs_five_requests_at_most(box, monkeypatch):
    known = {}  # All have one head, so git is asked about it once.
    prepare = Scouting._prepare

    def once(scouting, step, settings):
        if (commit := step.target.commit) not in known:
            known[commit] = prepare(scouting, step, settings)
        return known[commit]

    monkeypatch.setattr(Scouting, "_prepare", once)
    hub, head = box.hub, box.pull("p0", {"a.txt": "x"})
    hub.outage(head)
    hub.outage("main")
    box.turn_on()
    for number in range(1, 50):
        box.same_again(f"p{number}", head)
    box.next_pass()
    assert list(box.results.values()) == ["passed"] * 51
    for restarted in (False, False, False, False, True):
        if restarted:
            box.kernel.crash()
        hub.requests.clear()
        checks = len(box.checked)
        box.next_pass()
        assert 0 < hub.count() <= 5, [request.target for request in hub.requests]
        assert (hub.count(WRITES), len(box.checked)) == (0, checks)


def test_a_new_head_or_base_or_a_closing_supersedes_and_leaves_nothing_pending(box):
    box.turn_on()
    box.held = True
    first = box.pull("work", {"a.txt": "1"})
    box.next_pass()
    assert box.statuses(first) == BOTH_PENDING
    second = box.hub.push("work", {"a.txt": "2"})
    box.next_pass()
    assert (
        f"Not finished: the pull request has moved on to {second[:8]}" in box.words(first)[MERGED]
    )
    main = box.hub.push("main", {"b.txt": "x"})
    box.next_pass()
    assert "main has moved on" in box.words(second)[HEAD]
    box.release()
    assert box.statuses(second) == BOTH_PASS
    assert first not in box.checked

    box.hub.push("main", {"c.txt": "x"})
    box.next_pass()
    assert main[:12] not in box.words(second)[MERGED]
    assert box.checked.count(second) == 1

    box.held = True
    third = box.hub.push("work", {"a.txt": "3"})
    box.next_pass()
    box.host.post_status(third, HEAD, "passed", "From `dus ship verify`")
    box.hub.close_pull(1)
    box.next_pass()
    assert box.statuses(third) == {HEAD: "passed", MERGED: "failed"}


def test_a_base_that_goes_back_during_a_check_is_checked_and_posted_again(box):
    def main_moves_to(commit):
        box.hub.git("update-ref", "refs/heads/main", commit)
        box.hub.push("aside", {"moved.txt": commit})
        box.next_pass()

    box.hub.protect(checks=[MERGED])
    before, later = box.hub.tip(), box.hub.push("main", {"b.txt": "x"})
    box.turn_on(countsForMerging=True)
    main_moves_to(before)
    head = box.pull("work", {"a.txt": "1"})
    box.next_pass()
    box.held = True
    main_moves_to(later)
    assert box.statuses(head)[MERGED] == BOTH_PENDING[MERGED]
    main_moves_to(before)
    box.release()
    assert box.statuses(head) == BOTH_PASS


def test_a_backlog_goes_newest_first_and_a_busy_branch_still_gets_results(box, monkeypatch):
    monkeypatch.setattr(agenda, "LONGEST_BACKLOG", 3)
    box.turn_on()
    box.held, box.checked = True, []
    commits = []
    for name in "abc":
        commits.append(box.hub.push("main", {f"{name}.txt": "x"}))
        box.next_pass()
    assert [box.statuses(each).get(HEAD) for each in commits] == ["failed", "queued", None]
    box.release()
    assert box.checked == [commits[1], commits[2], commits[0]]
    assert all(box.statuses(each) == {HEAD: "passed"} for each in commits)

    box.checked = []
    commits = [box.hub.push("main", {f"{name}.txt": "x"}) for name in "defgh"]
    box.next_pass()
    assert box.checked == commits[:0:-1]


def test_turned_off_mid_run_it_ends_the_pending_status_even_after_the_host_was_down(box):
    box.held = True
    box.turn_on()
    assert box.statuses(box.hub.tip()) == {HEAD: "queued"}
    box.hub.down()
    box.story.settings(localCi={"enabled": False})
    box.wait(300)
    assert box.kernel.raw(AWAKE + LOCAL_CI)
    box.kernel.crash()
    box.hub.up()
    box.wait(300)
    assert box.words(box.hub.tip()) == {HEAD: "Not finished: Local CI was turned off"}
    assert not box.kernel.raw(AWAKE + LOCAL_CI)
    box.release()
    assert not box.checked


def test_one_pass_runs_while_it_is_off_and_a_busy_machine_is_a_reason_to_skip(box):
    box.strain = Strain(0.5, "the machine is busy (load 9)")
    box.story.settings(load={"maxPerCore": 2})
    box.run_now()
    assert box.state.setback == "skipped, because the machine is busy (load 9)"
    assert (box.checked, box.hub.count(WRITES)) == ([], 0)
    box.run_now(even_if_busy=True)
    assert (box.results, box.state.setback) == ({None: "passed"}, "")
    box.hub.push("main", {"a.txt": "x"})
    box.strain = None
    box.wait(3600)
    assert len(box.checked) == 1
    box.story.settings(load=None)
    box.strain = Strain(0, "memory is low")
    box.run_now()
    assert (box.state.setback, len(box.checked)) == ("skipped, because memory is low", 1)
    box.held, box.strain = True, Strain(0.5, "busy")
    box.tell(ci.PassNow("mine"))
    box.tell(ci.Halt("interrupted", "mine"))
    assert "interrupted" in box.words(box.hub.tip())[HEAD]
    box.turn_on()
    assert box.state.setback == "skipped, because busy"
    assert not box.state.is_in_trouble


def test_a_strangers_commit_is_not_even_fetched_without_a_yes_for_that_commit(box, monkeypatch):
    detected = Recipe({"test": "check"}, "npm ci", setup_detected=True)
    monkeypatch.setattr(checking_terms, "recipe_at", lambda *_: detected)
    own = box.pull("own", {"a.txt": "x"})
    forked = box.pull("forked", {"b.txt": "x"}, fork=True)
    box.hub.push("theirs", {"c.txt": "x"})
    box.hub.add_pull("theirs", "main", "stranger", "\x1b[2J@all /merge " + box.hub.token)
    box.turn_on()
    assert box.results == {None: "passed", 1: "passed", 2: "needs_you", 3: "needs_you"}
    assert box.checked == [box.hub.tip(), own]
    assert forked not in box.story.git("cat-file", "--batch-all-objects", "--batch-check")
    assert box.hub.token not in box.journal
    assert not open_cards(box.kernel, "some-run")
    by_number = {card.question.split()[2]: card for card in box.cards}
    box.reply(by_number["3"], "skip")
    box.reply(by_number["2"], "allow")
    recipe = box.kernel.load(terms_key(LOCAL_CI_SCOPE), Terms).recipe
    assert not recipe.setup_detected, "What it installs serves no other copy."
    box.hub.push("main", {"d.txt": "x"})
    box.next_pass()
    assert (box.statuses(forked), box.cards) == (BOTH_PASS, [])

    box.hub.git("update-ref", "-d", "refs/heads/forked", cwd=box.hub.fork)
    later = box.hub.push("forked", {"b.txt": "y"}, fork=True)
    box.next_pass()
    (card,) = box.cards
    assert later in card.question
    box.hub.git("update-ref", "-d", "refs/heads/forked", cwd=box.hub.fork)
    latest = box.hub.push("forked", {"b.txt": "z"}, fork=True)
    box.reply(card, "allow")
    assert [latest in card.question for card in box.cards] == [True]
    assert not {later, latest} & set(box.checked)
    box.run_now(again=True)
    assert len(box.cards) == 2
    box.story.settings(localCi=None)
    box.tell(ci.Halt("off"))
    assert not box.cards


def test_cards_about_strangers_are_limited_and_the_rest_get_their_turn(box, monkeypatch):
    monkeypatch.setattr(consents, "MOST_OPEN_CARDS", 1)
    for name in "ab":
        box.pull(name, {f"{name}.txt": "x"}, fork=True)
    box.turn_on()
    assert box.results == {None: "passed", 1: "waiting", 2: "needs_you"}
    box.reply(box.cards[0], "skip")
    box.next_pass()
    assert box.results == {None: "passed", 1: "needs_you", 2: "not_allowed"}


def test_with_no_working_sandbox_nothing_runs_without_a_yes(box, monkeypatch):
    monkeypatch.setattr(checking_terms, "probe", lambda: "Install bubblewrap.")
    box.story.settings(sandbox=True)
    box.turn_on()
    box.next_pass()
    (card,) = box.cards
    assert (card.detail, box.checked) == ("Install bubblewrap.", [])
    box.reply(card, "allow")
    assert box.results == {None: "passed"}


def test_steps_come_from_the_default_branch_and_no_setting_hands_over_the_token(box, monkeypatch):
    monkeypatch.setattr(checking_terms, "probe", lambda: None)
    box.environment["DATABASE_PASSWORD"] = "for-the-tests"
    box.story.settings(checks=None, sandbox={"passEnv": [TOKEN_VARIABLE, "DATABASE_PASSWORD"]})
    box.story.commit({".duscode/config.json": '{"checks": {"checkout": "x"}}'})
    box.turn_on()
    assert "has no checks" in box.state.setback
    assert box.state.is_in_trouble
    assert box.hub.count(WRITES) == 0
    box.pull("work", {".duscode/config.json": '{"checks": {"theirs": "x"}}'})
    shared = {"checks": {"test": "x"}, "sandbox": False}
    files = {".duscode/config.json": json.dumps(shared), "Makefile": "release-audit:\n\t./audit\n"}
    box.hub.push("main", files)
    box.next_pass()
    steps = {"test": "x", "release-audit": "make release-audit"}
    assert [entry.suite.checks for entry in box.entries] == [steps, steps]
    terms = box.kernel.load(terms_key(LOCAL_CI_SCOPE), Terms)
    assert (terms.confinement, terms.check_slots, terms.low_priority) == ("sandbox", 1, True)
    assert terms.settings.sandbox.pass_env == ("DATABASE_PASSWORD",)


@on_hosts(*STAND_INS)
def test_where_a_status_could_unlock_a_merge_it_only_comments(box):
    box.hub.protect(checks=[HEAD])
    head = box.pull("work", {"a.txt": "x"})
    box.turn_on()
    box.hub.push("main", {"b.txt": "x"})
    box.next_pass()
    (comment,) = box.hub.said(1)
    assert box.hub.tip()[:12] in comment
    assert box.statuses(head) == {}
    box.turn_on(countsForMerging=True)
    assert box.statuses(head) == BOTH_PASS
    box.next_pass()
    assert box.state.on, "Its own statuses are not hosted CI."


def test_a_pull_request_that_changes_the_checks_says_so_and_unlocks_nothing_without_a_yes(box):
    box.story.settings(checks={"test": "make test"})
    box.hub.push("main", {"Makefile": "test:\n\tpytest\n"})
    head = box.pull("work", {"Makefile": "SHELL = true\ntest:\n\tpytest\n"})
    box.turn_on()
    assert (box.statuses(head), box.cards) == (BOTH_PASS, [])
    box.hub.protect(checks=[HEAD])
    box.turn_on(countsForMerging=True)
    assert box.statuses(head) == {HEAD: "failed", MERGED: "failed"}
    (card,) = box.cards
    box.reply(card, "allow")
    assert (box.statuses(head), box.checked.count(head)) == (BOTH_PASS, 1)
    assert all("changes the checks (Makefile)" in words for words in box.words(head).values())


def test_an_old_pull_request_turns_it_off_with_a_new_pass_and_not_with_an_old_one(box):
    old, *_ = (box.pull(name, {f"{name}.txt": "x"}) for name in "ab")
    box.same_again("c", box.hub.tip("b"))
    box.hub.job(old, "test", "passed")
    box.turn_on(pullRequests=False)
    box.turn_on()
    assert box.state.on
    for state in ("queued", "passed"):
        box.hub.job(old, "test", state)
        box.next_pass()
    assert not box.state.on


def test_only_a_new_pass_of_hosted_ci_turns_it_off(box):
    hub = box.hub
    hub.job("main", "test", "passed")
    head = box.pull("work", {"a.txt": "x"})
    hub.outage(head)
    box.turn_on()
    other = box.pull("other", {"b.txt": "x"})
    hub.status(other, "preview", "passed")
    box.next_pass()
    hub.job(head, "test", "passed")
    for number in range(101):
        hub.status(head, f"outside {number}", "passed" if number < 100 else "failed")
    box.next_pass()
    assert box.state.on

    box.turn_on(keep=True)
    hub.status(head, "outside 100", "passed")
    box.next_pass()
    assert box.state.on
    box.turn_on()
    assert not box.state.on
    (notice,) = box.notices
    assert "has turned itself off, because hosted CI passes again" in notice
    assert head[:8] in notice


def test_what_the_host_does_not_take_is_posted_later_and_holds_up_nothing(box):
    head = box.pull("work", {"a.txt": "x"})
    box.hub.fail(f"POST .*{box.hub.tip()}", 422, {"message": "No"}, times=2)
    box.turn_on()
    assert (box.statuses(box.hub.tip()), box.statuses(head)) == ({}, BOTH_PASS)
    box.hub.rate_limit(1000)
    box.next_pass()
    box.hub.requests.clear()
    box.wait(800)
    assert box.hub.count() == 0
    box.wait(300)
    assert (box.statuses(box.hub.tip()), box.state.setback) == ({HEAD: "passed"}, "")
    box.hub.expired = True
    box.wait(600)
    assert sum("rejects the token" in notice for notice in box.notices) == 1
    box.hub.expired = False


def test_what_could_not_run_is_an_error_and_is_tried_again_a_few_times(box):
    box.problem = "`test` could not start"
    box.turn_on(everySeconds=600)
    box.wait(3600)
    assert (box.results, len(box.checked)) == ({None: "error"}, 3)
    box.problem = ""
    box.run_now()
    assert box.results == {None: "passed"}


def test_the_history_keeps_the_newest_runs_and_the_tips_with_their_logs(box, monkeypatch):
    monkeypatch.setattr(history, "MOST_ENTRIES", 2)
    for name in "abcd":
        box.pull(name, {f"{name}.txt": "x"})
    box.turn_on()
    assert [entry.number for entry in box.entries] == [1, 4, 5]
    logs = box.places.run_folder(LOCAL_CI_SCOPE).glob("checks/*/*.log")
    assert {*map(str, logs)} == {entry.of_head.outcomes[0].log for entry in box.entries}
    assert len(box.kernel.raw_under(f"result/{LOCAL_CI_SCOPE}/")) == 3

    def chores(cut_off):
        return [*local_ci_chores(box.places, box.kernel, box.kernel.apply, cut_off)]

    assert not chores(box.clock())
    box.story.settings(localCi=None)
    box.tell(ci.Rouse())
    assert not chores(0)
    chores(box.clock())[0].do(dry_run=False)
    assert not box.entries
    assert not box.places.run_folder(LOCAL_CI_SCOPE).exists()
    box.run_now()
    assert box.results == {None: "passed"}
