"""A pull request's waits, as the queue shows and ends them."""

from contextlib import nullcontext
from types import SimpleNamespace

from duscode.cli.commands.ship import see_merge
from duscode.protocol.bus.addresses import INBOX, RUNNER
from duscode.protocol.queue.messages import EndWait
from duscode.protocol.queue.view import read_queue
from tests.support.hosts.hub import TOKEN_VARIABLE


def test_the_queue_shows_what_it_waits_for_and_the_owner_can_look_now_or_stop(yard):
    def waits():
        shown = read_queue(yard.kernel).waits
        return [(each.track, each.wait.what, each.wait.next_look - yard.clock()) for each in shown]

    def end_wait(how):
        yard.kernel.post(RUNNER, EndWait(yard.run, "", how))
        return yard.settle()

    yard.hub.rulesets.append({"type": "merge_queue"})
    yard.with_ci()
    yard.ship()
    ((name, what, seconds),) = waits()
    assert (name, what, 0 < seconds <= 60) == ("pr-1", "ci", True)
    yard.hub.job("feature", "test", "passed")
    yard.card("merge_queue")
    assert waits() == []
    yard.answer("merge_queue", "wait")
    assert waits() == [("pr-1", "merge_queue", 300)]

    report = end_wait("abandoned")
    assert (report.state, report.pull_request.state, waits()) == ("ended", "open", [])
    yard.ship()
    yard.answer("merge_queue", "wait")
    yard.hub.merge(1)
    assert end_wait("resumed").pull_request.state == "merged"


def test_a_green_draft_says_how_to_go_on(yard):
    yard.with_ci()
    yard.ship(draft=True)
    yard.hub.job("feature", "test", "passed")
    assert yard.wait(120).shipping.doing.endswith("a draft; mark it as ready on the host")


def test_the_login_card_tells_of_the_latest_try(yard):
    yard.with_ci()
    token = yard.environment.pop(TOKEN_VARIABLE)
    yard.ship()
    assert "no token" in yard.card("host_login").question

    yard.environment[TOKEN_VARIABLE], yard.hub.expired = token, True
    yard.kernel.crash()  # The clerk starts again, with the new environment.
    yard.ship()
    assert "rejects the token" in yard.card("host_login").question


def test_a_yes_that_a_moved_base_voids_exits_3(yard, capsys):
    yard.with_ci()
    yard.green()
    yard.card("merge")
    yard.hub.push("main", {"other.txt": "x\n"})
    report = yard.answer("merge", "merge")
    workspace = SimpleNamespace(report=lambda _: report)
    assert see_merge(workspace, SimpleNamespace(follow=lambda *_, **__: None), yard.run) == 3
    assert "not merged yet" in capsys.readouterr().err


def test_an_answer_is_followed_until_the_inbox_has_opened_the_next_card(yard):
    yard.with_ci()
    yard.green()
    report, mail, rests = yard.wait(0), {INBOX: 1}, []

    def follow(_, until):
        rests.append(until())
        mail.clear()
        rests.append(until())

    history = SimpleNamespace(snapshot=nullcontext, load=yard.kernel.load, oldest_mail=mail.copy)
    workspace = SimpleNamespace(report=lambda _: report, history=history)
    see_merge(workspace, SimpleNamespace(follow=follow), yard.run)
    assert rests == [False, True]
