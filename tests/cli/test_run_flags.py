"""What the flags of `dus run`, `dus continue` and `dus ship` ask of the runner."""

import time

import pytest

from duscode.cli.commands import ship, work
from tests.support.story import track

HOSTS = {"127.0.0.1": {"kind": "gitea"}}


@pytest.fixture
def here(story, dus, monkeypatch):
    """`dus`, in the story's project. Its host is named and never called."""
    story.settings(checks={"test": "true"}, sandbox=False, hosts=HOSTS)
    story.git("remote", "add", "origin", "https://127.0.0.1/owner/project.git")
    monkeypatch.chdir(story.root)
    monkeypatch.setenv("HOME", str(story.home))
    return dus


@pytest.fixture
def started(story, here, monkeypatch):
    def start(*flags):
        orders = []
        monkeypatch.setattr(work, "start", lambda _, order, __: orders.append(order) or 0)
        here("run", "--plan", str(story.plan(track("a"))), *flags)
        return orders[0]

    return start


def test_the_budget_is_the_flags_or_else_the_settings_and_a_deadline_counts_from_now(
    story, started
):
    story.settings(mode="auto", lead={"budgetUsd": 7})
    saved = started()
    assert (saved.terms.mode, saved.terms.budget_usd, saved.run.deadline) == ("auto", 7, None)

    before = time.time()
    given = started("--mode", "ask", "--budget", "2", "--deadline", "6h")
    assert (given.terms.mode, given.terms.budget_usd) == ("ask", 2)
    assert before <= given.run.deadline - 6 * 3600 <= time.time()


def test_with_wait_it_needs_no_mode_and_a_draft_goes_only_as_far_as_green(started):
    order = started("--wait", "--ship", "--draft")
    assert (order.terms.mode, order.run.ship.draft, order.run.ship.until) == ("ask", True, "green")


def test_ship_takes_the_branch_when_nothing_has_its_key(story, here, monkeypatch):
    sent = []
    monkeypatch.setattr(ship.shipping, "adopt", lambda *_: None)
    monkeypatch.setattr(ship, "ship_run", lambda _, run, order, __: sent.append((run, order)) or 0)
    story.git("switch", "-qc", "feature")
    here("ship", "--key", "nightly", "--draft", "--until", "pr")

    ((run, order),) = sent
    assert (run.branch, order.key, order.draft, order.until) == ("feature", "nightly", True, "pr")


def test_what_names_no_run_or_ships_nothing_is_refused(story, here):
    for line, said in {
        "continue --key nightly": "No run here has the key `nightly`",
        "continue --draft": "Add `--ship`",
        f"run --wait --until pr --plan {story.plan(track('a'))}": "Add `--ship`",
        "ship one --key nightly": "Give one of them",
        "ship verify --key nightly": "ships nothing",
        "ship one": "no run here yet",
        "ship verify one": "no run here yet",
    }.items():
        assert said in here(*line.split(), expect=2), line


def test_a_plan_file_given_without_its_flag_is_not_taken_for_a_request(story, here):
    plan = str(story.plan(track("a")))
    assert f"use `--plan {plan}`" in here("run", "--mode", "auto", plan, expect=2)
