import pytest

from duscode.cli.web.rendering import render
from duscode.protocol.inbox.cards import Card, Choice
from duscode.protocol.report import Report
from duscode.protocol.runs import Delivery
from duscode.protocol.shipping.report import JobReport, PullRequestReport, ShippingReport


def board(*cards, state="running", **facts):
    report = Report(run="run", title="Export", state=state, **facts)
    page = render("board.html", report=report, cards=cards, others=[], project="shop", path="/")
    return page.decode()


@pytest.mark.parametrize(("state", "opens"), [("running", False), ("failed", True)])
def test_the_ci_row_opens_on_a_failure_and_links_only_to_the_web(state, opens):
    jobs = [
        JobReport("<i>lint</i>", "passed", "javascript:alert(1)", False),
        JobReport("test", state, "https://ci.example/7", True),
    ]
    pull = PullRequestReport(number=7, url="", state="open", decision="pending", jobs=jobs)
    page = board(pull_request=pull, shipping=ShippingReport("waits for `<b>`", False, False))

    assert (" open>" in page, "ci red" in page) == (opens, opens)
    for shown in ("1 of 2 jobs passed", 'href="https://ci.example/7"', "<code>&lt;b&gt;</code>"):
        assert shown in page
    assert ("javascript:" in page, "<i>" in page) == (False, False)


def test_an_approval_hides_no_part_of_its_command():
    command = "ls\x1b[8m; rm x\r\u202e"
    page = board(Card("1", "approval", "May I?", "allow", (Choice("allow", "Yes"),), command))
    assert r"ls\x1b[8m; rm x\r\u202e" in page


def test_the_board_says_how_a_run_ended():
    assert "See what happened" in board(state="ended")
    assert "See what happened" not in board() + board(state="ended", reply="In app.py.")
    merged = Delivery("main", "77c7e3c614")
    assert "Merged into main as 77c7e3c6." in board(state="ended", delivery=merged)
