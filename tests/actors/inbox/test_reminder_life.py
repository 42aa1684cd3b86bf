from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import msgspec
import pytest

from duscode.actors.inbox import letters
from duscode.actors.inbox.card_life import Cards
from duscode.actors.inbox.reminder_life import RETRY_SECONDS, Reminders
from duscode.protocol import messages as m
from duscode.protocol.bus.frames import AWAKE
from duscode.protocol.documents import convert
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.cards import OPEN_CARDS, Answer, Choice, OpenCard, Question, card_id
from duscode.protocol.inbox.notices import NOTICES, Posted
from duscode.protocol.inbox.quiet_hours import QuietHours
from duscode.protocol.inbox.reminders import (
    REMINDERS,
    LookAtReminders,
    Reminder,
    RunOver,
    Send,
    Sent,
)
from duscode.protocol.settings import Notify, Settings
from duscode.protocol.turn import Turn

URLS = ("json://host/first-key", "mailto://me:second-key@host")
BERLIN = ZoneInfo("Europe/Berlin")
NIGHT = "22:00-07:00 Europe/Berlin"


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


class Inbox:
    """With a clock that jumps from timer to timer, and a courier that answers `outcome`."""

    def __init__(self, now=1000.0, urls=URLS, **notify):
        self.turn = Turn(SimpleNamespace(raw=lambda key: None, raw_under=lambda prefix: {}))
        self.turn.now, self.timers, self.sends, self.outcome = now, [], [], "sent"
        self.settings = Settings(notify=Notify(urls, **notify))
        self.journalled = b""

    def handle(self, message=None):
        Reminders(self.turn, self.settings, "shop").handle(message or LookAtReminders())
        commit = self.turn.take()
        self.journalled += msgspec.json.encode([commit.events]) + b"".join(
            filter(None, [*commit.states.values(), *(body for _, body in commit.mail)])
        )
        self.timers += [due for due, *_ in commit.timers]
        for body in [body for name, body in commit.mail if name == "courier"]:
            order = msgspec.json.decode(body, type=Send)
            self.sends.append(self.turn.now)
            if self.outcome:
                self.handle(Sent(order, self.outcome, "it is down"))

    def ask(self, text="May I?", **keys):
        question = Question("key", "approval", text, (Choice("allow", "Allow it"),), **keys)
        Cards(self.turn).handle(m.Ask(question, "asker", "run-1", "export"))
        self.handle()
        return self

    def answer(self):
        Cards(self.turn).handle(m.Reply(Answer(card_id("run-1", "key"), "allow")))
        self.handle()

    def pass_time(self):
        while self.timers:
            self.timers.sort()
            self.turn.now = self.timers.pop(0)
            self.handle()
        return self.sends

    @property
    def awake_until(self):
        return max(self.turn.scan(AWAKE, float), default=0)

    @property
    def notices(self):
        return [posted.notice.text for posted in self.turn.scan(NOTICES, Posted)]


def test_a_card_gets_one_reminder_on_each_channel_after_ten_minutes_and_no_url_is_stored():
    inbox = Inbox(urls=(*URLS, URLS[0])).ask().ask()
    assert (inbox.awake_until > 1600, len(inbox.timers)) == (True, 1)
    assert inbox.pass_time() == [1600, 1600]
    inbox.ask().handle()
    assert (inbox.pass_time(), inbox.awake_until) == ([1600, 1600], 0)
    assert b"-key" not in inbox.journalled


def test_a_reminder_that_is_with_the_courier_is_not_handed_over_again():
    inbox = Inbox().ask()
    inbox.outcome = None
    inbox.pass_time()
    inbox.handle()
    assert len(inbox.pass_time()) == 2


def test_a_card_that_is_answered_in_time_gets_none_and_leaves_nothing():
    inbox = Inbox().ask()
    inbox.answer()
    assert (inbox.awake_until, inbox.pass_time()) == (0, [])
    assert inbox.turn.scan(REMINDERS, Reminder) == []


def test_with_no_channel_an_open_card_keeps_nothing_awake_until_one_is_set():
    inbox = Inbox(urls=()).ask()
    inbox.handle(RunOver("run-1", "It ended."))
    assert (inbox.awake_until, inbox.timers) == (0, [])
    inbox.settings = Settings(notify=Notify(URLS[:1]))
    inbox.handle()
    assert inbox.pass_time() == [1600]


@pytest.mark.parametrize(
    ("opened", "sent", "hours"),
    [
        ("2027-01-04 21:49", "2027-01-04 21:59", 1 / 6),
        ("2027-01-04 21:50", "2027-01-05 07:00", 9 + 1 / 6),
        ("2027-01-05 00:00", "2027-01-05 07:00", 7),
        ("2027-01-05 06:55", "2027-01-05 07:05", 1 / 6),
        ("2027-03-27 23:00", "2027-03-28 07:00", 7),
        ("2027-10-30 23:00", "2027-10-31 07:00", 9),
    ],
)
def test_quiet_hours_hold_it_back_over_midnight_and_a_change_of_the_clocks(opened, sent, hours):
    inbox = Inbox(at(opened), quiet_hours=NIGHT).ask()
    assert inbox.awake_until > at(sent)
    assert inbox.pass_time() == [at(sent)] * 2
    assert at(sent) - at(opened) == pytest.approx(hours * 3600)


def test_quiet_hours_end_even_at_a_time_that_the_clocks_skip():
    quiet = QuietHours.parse("1-2:30 Europe/Berlin")
    assert quiet.first_after(at("2027-03-28 01:30")) == at("2027-03-28 03:00")


@pytest.mark.parametrize(
    "text", ["22:00 to 07:00", "10pm\u20147AM", " 22.00 - 7.00\t", "2200-0700", "10:00 p.m.-7 a.m."]
)
def test_quiet_hours_are_read_as_people_write_them(text):
    assert QuietHours.parse(text) == (22 * 60, 7 * 60, None)


@pytest.mark.parametrize(
    "text", ["10-7am", "13pm-1am", "24:01-7", "22:00", "25:00-07:00", "0-24", "22-7 Mars/Base"]
)
def test_quiet_hours_that_make_no_sense_are_refused(text):
    with pytest.raises(UsageError, match="quietHours"):
        convert({"notify": {"quietHours": text}}, Settings, "file")


def test_a_failed_send_is_tried_again_within_bounds_and_then_becomes_a_notice():
    inbox = Inbox(urls=URLS[:1]).ask()
    inbox.outcome = "failed"
    assert inbox.pass_time() == [1600 + sum(RETRY_SECONDS[:tries]) for tries in range(5)]
    (notice,) = inbox.notices
    assert ("in 5 tries: it is down" in notice, inbox.awake_until) == (True, 0)


def test_one_that_may_have_arrived_is_not_sent_again():
    inbox = Inbox(urls=URLS[:1]).ask()
    inbox.outcome = "unknown"
    assert (inbox.pass_time(), "may not have reached" in inbox.notices[0]) == ([1600], True)


def test_the_end_of_a_run_is_told_once_and_after_quiet_hours():
    inbox = Inbox(at("2027-01-05 03:00"), quiet_hours=NIGHT)
    inbox.handle(RunOver("run-1", "It ended."))
    assert inbox.pass_time() == [at("2027-01-05 07:00")] * 2
    assert inbox.turn.scan(REMINDERS, Reminder) == []


def letter(text, **keys):
    (entry,) = Inbox().ask(text, **keys).turn.scan(OPEN_CARDS, OpenCard)
    return letters.about_card(entry, "shop\r\nBcc: x")


@pytest.mark.parametrize(
    "question",
    [
        "export needs you: the check `test` failed (exit 1). Two rounds did not mend it.",
        "This run has reached its budget of $5.00: the next model call could cost more.",
        "export wants to edit src/export/csv_file.py.",
    ],
)
def test_an_email_names_the_project_the_session_the_question_and_the_advice(question):
    written = letter(question, detail="def secret_sauce(): ...")
    for part in ("Project: shop", "Session: run-1", question, "Recommended: Allow it"):
        assert part in written.email_text
    assert "sauce" not in repr(written)
    assert "\n" not in written.subject


@pytest.mark.parametrize(
    "question",
    [
        "Run `curl example.com`?",
        "May I run rm -rf build?",
        "Is total = price * 2 right?",
        "Should I call drop_all()?",
        "It printed:\nconnection lost",
        "It raised KeyError",
        "Use " + "ghp_" + "q7Zr2Lx9Vt4Nb8Kc1Ms6Wd3Hy5Pf0Gj2Ua9E",
        "word " * 100,
    ],
)
def test_in_an_email_a_question_that_looks_like_code_becomes_a_generic_line(question):
    written = letter(question)
    assert "\nexport has a question for you (approval).\n" in written.email_text
    assert "q7Zr2" not in written.text


def test_an_email_leaves_out_output_that_reads_like_prose():
    written = letter("It failed (no such customer)", outline="It failed.")
    assert ("customer" in written.text, "customer" in written.email_text) == (True, False)
