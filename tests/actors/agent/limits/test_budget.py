import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from duscode.actors.agent.assignment import Halted, Replied
from duscode.actors.inbox.taking_up import take_up
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.inbox.notices import Lapsed, Taken
from tests.support.agents import RecordingDesk
from tests.support.model_server import Reply, call

DEAR = Reply(calls=[call("list_files", glob="*")], usage=(1000, 8000))
"""$0.123, which is nearly all that a call reserves."""


def three_at_once(studio, desk, **options):
    with ThreadPoolExecutor(3) as pool:
        turns = [pool.submit(studio.run, name=name, desk=desk(), **options) for name in "abc"]
        return [turn.result() for turn in turns]


def test_three_workers_stay_within_the_runs_budget_and_share_one_card(studio):
    studio.server.script = lambda request: DEAR
    desks = [RecordingDesk() for _ in range(3)]
    for desk in desks:
        desk.answers = ["stop"]

    endings = three_at_once(studio, iter(desks).__next__, budget=1)

    assert all(isinstance(ending, Halted) for ending in endings)
    assert 0.85 < studio.server.cost() <= 1
    assert sum(desk.cost for desk in desks) == pytest.approx(studio.server.cost())
    assert len({card for desk in desks for card in desk.cards}) == 1


def test_more_raises_the_cap_once_however_many_hear_it(studio):
    together, cards = threading.Barrier(3, timeout=20), set()

    class Desk(RecordingDesk):
        def ask(self, question):
            cards.add(question.question)
            together.wait()
            return Answer("card", "more" if "$0.00" in question.question else "stop")

    studio.server.script = lambda request: DEAR
    three_at_once(studio, Desk, budget=0)

    assert sorted(card.split(":")[0][-5:] for card in cards) == ["$0.00", "$1.00"]
    assert 0.85 < studio.server.cost() <= 1


def test_a_call_waits_with_no_card_when_only_a_reservation_is_in_the_way(studio):
    waiting = threading.Event()

    class Desk(RecordingDesk):
        def waiting(self, wait):
            if wait.what == "budget":
                waiting.set()
            return super().waiting(wait)

    studio.server.script = lambda request: waiting.wait(20) and "Done."

    assert three_at_once(studio, Desk, budget=0.2) == [Replied("Done.")] * 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"taskBudgetUsd": 0.3}, "The task of adder"),
        ({"workers": {"perTaskUsd": 0.3}}, "The task of adder"),
        ({"role": "lead", "taskBudgetUsd": 0.3, "workers": {"perTaskUsd": 9}}, "The task of Dus"),
        ({"dailyBudgetUsd": 0.3}, "Today's work"),
        ({"budget": 0.3}, "This run"),
    ],
)
def test_each_cap_stops_the_work_and_can_be_raised_after_a_stop(studio, options, words):
    studio.desk.answers = ["stop", "more"]

    assert studio.run(DEAR, DEAR, **options).reason.startswith(f"{words} has reached its budget")
    assert studio.run("Done.", **options) == Replied("Done.")
    assert [card.kind for card in studio.desk.cards] == ["budget", "budget"]
    assert {choice.id for choice in studio.desk.cards[0].choices} == {"more", "stop"}


def test_the_reviewer_counts_against_the_task_and_other_runs_against_the_day(studio):
    studio.desk.answers = ["stop", "stop"]
    studio.run(DEAR, "Done.")

    assert isinstance(studio.run(role="reviewer", taskBudgetUsd=0.2), Halted)
    assert isinstance(studio.run(run="run-2", dailyBudgetUsd=0.2), Halted)


def test_an_unknown_price_is_said_once_for_a_run(studio):
    studio.settings["models"]["standard"] = "local:unpriced"

    studio.run(DEAR, "Done.")
    studio.run("Done.", name="other")

    ((topic, text),) = studio.desk.notices
    assert topic == "cost"
    assert "local:unpriced is not known" in text


def test_a_billed_model_with_no_known_price_still_meets_the_caps(studio, monkeypatch):
    monkeypatch.setattr("duscode.actors.drivers.models.prices.is_loopback", lambda url: False)
    studio.use("anthropic")
    studio.server.script, studio.desk.answers = lambda request: DEAR, ["stop"]

    assert isinstance(studio.run(models={"standard": "anthropic:unheard-of"}, budget=0.5), Halted)
    assert studio.desk.cards[0].kind == "budget"
    assert "count at that of anthropic:claude-opus" in studio.desk.notices[0][1]


def test_a_reply_with_no_usage_is_estimated(studio):
    studio.run(Reply("Done.", usage=(0, 0)))

    assert studio.desk.cost > 0


def spending(count, *, fails=False):
    """Steps of $0.123 each, the first of which edits a file."""
    calls = [call("write_file", path="src/a", content="a")]
    for number in range(1, count):
        calls.append(
            call("read_file", path="missing") if fails else call("search", pattern=f"{number}")
        )
    return [Reply(calls=[each], usage=(1000, 8000)) for each in calls]


def test_work_that_goes_well_is_offered_more_while_it_still_has_money(studio):
    class Taking(RecordingDesk):
        def suggest(self, offer):
            super().suggest(offer)
            if len(self.offers) == 1:
                self.cost_then = self.cost
                take_up(None, studio.site.places, Taken(offer, Answer(offer.id, "more")))

    desk = Taking()

    assert studio.run(*spending(8), "Done.", desk=desk, taskBudgetUsd=0.9) == Replied("Done.")
    offer, lapsed = desk.offers
    assert "has spent $0.61 of its budget of $0.90. It is going well." in offer.text
    assert "Left: running its tests, its report; roughly $" in offer.text
    assert (desk.cost_then < 0.7, desk.cost > 0.9, desk.cards) == (True, True, [])
    assert lapsed == Lapsed(offer.id)


def test_an_offer_that_is_not_taken_raises_nothing_and_gives_way_to_the_card(studio):
    studio.desk.answers = [lambda: isinstance(studio.desk.offers[-1], Lapsed) and "stop"]

    assert isinstance(studio.run(*spending(7), taskBudgetUsd=0.9), Halted)
    assert studio.server.cost() <= 0.9


def test_work_that_repeats_itself_is_offered_nothing(studio):
    studio.run(*spending(5, fails=True), "Done.", taskBudgetUsd=0.9)

    assert studio.desk.offers == []


def test_a_cap_that_workers_share_is_offered_on_the_word_of_one_that_is_named(studio):
    studio.run(*spending(5), "Done.", budget=0.9)

    text = studio.desk.offers[0].text
    assert text.startswith("This run has spent $0.61 of its budget of $0.90. The track adder is")
