"""Reminders and feedback, as a real SMTP server and a real webhook receiver see them."""

import contextlib
import json
import os
import subprocess
import time

import pytest

from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.bus.client import Client
from duscode.protocol.bus.launching import is_running
from duscode.protocol.inbox.reminders import RunOver
from duscode.protocol.inbox.self_review import WEEK_SECONDS, review_file
from tests.support.receivers import HOOK_KEY, PASSWORD, Mailbox, Webhook
from tests.support.shells import write
from tests.support.story import track, until

HASTY = {"DUS_IDLE_SECONDS": "0.5"}


@pytest.fixture
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


def test_each_card_gets_one_reminder_on_each_channel_whatever_is_killed(story, mailbox, hook):
    # The owner's clock is set to midnight, whatever the time is here.
    story.env["TZ"] = f"OWN{time.gmtime().tm_hour}"
    notify = {"urls": [mailbox.url, hook.url], "afterSeconds": 0.1}
    story.settings(notify=notify | {"quietHours": "23:00-02:00"}, feedback={"sendTo": hook.url})
    failing = f"env > {story.shared}/env; echo ledger of customer Ann is short; exit 1"
    report = story.run(track("a", failing), expect=3, env=HASTY).json
    (card,) = report["cards"]

    time.sleep(1.5)  # Three times the idle limit.
    assert is_running(story.places)
    assert (mailbox.messages, hook.posts) == ([], [])

    story.kill_everything()
    story.settings(notify=notify)
    hook.answering.clear()
    story.dus("up")
    until(lambda: hook.posts, "the webhook")
    assert story.dus("status", "--json").json["state"] == "needs_you"
    story.kill_everything()  # It has arrived, and the sender does not know.
    hook.answering.set()
    story.dus("up")
    story.event("notice.posted")

    ((mail,), (post,)) = mailbox.messages, hook.posts
    text = mail.get_content()
    assert card["question"] in post["message"]
    for part in ("Project: project", report["run"], "a needs you", f"/cards/{card['id']}"):
        assert part in text
    assert mail["List-Unsubscribe"].strip(" <>") in text
    assert not [word for word in ("ledger", "echo", "token", PASSWORD) if word in text]
    (notice,) = story.dus("notices", "--json").json["notices"]
    assert "may not have reached json" in notice["notice"]["text"]

    story.answer("track_failed", "drop", expect=1)
    until(lambda: len(story.events("reminder.sent")) == 3, "word of the end")
    assert [each["Subject"] for each in mailbox.messages[1:]] == [
        "Duscode's run in project is over"
    ]
    assert ["0 of 1 track landed" in each["message"] for each in hook.posts] == [False, True]
    kept = [story.shared / "env", *story.places.state.rglob("*")]
    written = b"".join(path.read_bytes() for path in kept if path.is_file())
    assert not [key for key in (PASSWORD, HOOK_KEY) if key.encode() in written]


def test_a_channel_is_checked_as_it_is_saved_and_the_doctor_sends_a_test(story, hook):
    assert "not saved" in story.dus("config", "set", "notify.urls", "nope://key", expect=2).err
    story.dus("config", "set", "notify.urls", hook.url, "--user")
    assert (story.home / ".config/duscode/config.json").stat().st_mode & 0o077 == 0

    found = story.dus("doctor", "--notify", "--json", expect=None).json
    assert [each["status"] for each in found if each["name"] == "reminders"] == ["ok"]
    assert [post["title"] for post in hook.posts] == ["A test from Duscode"]
    assert HOOK_KEY not in json.dumps(found)


def test_the_end_of_a_run_is_sent_only_if_its_terminal_has_closed(story, hook):
    story.settings(notify={"urls": [hook.url]})
    story.dus("up")
    closed = subprocess.Popen(["true"])
    closed.wait()
    with contextlib.closing(Client(story.places)) as client:
        for run, terminal in (("watched", os.getpid()), ("left", closed.pid)):
            client.tell(INBOX, RunOver(run, "It ended.", terminal))

    assert story.event("reminder.sent").run == "left"
    assert len(hook.posts) == 1


def test_the_self_review_runs_at_the_first_start_after_it_is_due_and_shares_counts(story, hook):
    story.settings(selfReview=False, feedback={"sendTo": hook.url}, stall={"quietSeconds": 0.2})
    stamp = json.dumps({"time": time.time() - WEEK_SECONDS})
    write(story.home, {review_file(story.places).relative_to(story.home): stamp})
    os.mkfifo(story.shared / "go")
    running = story.start(track("a", f"read line < {story.shared}/go; echo a > a.txt"), env=HASTY)
    story.event("actor.quiet", "a")
    (story.shared / "go").write_text("on\n")
    running.result()
    until(lambda: not is_running(story.places), "the idle exit")
    assert (review_file(story.places).read_text(), hook.posts) == (stamp, [])

    story.settings(selfReview=None)
    story.dus("up")
    story.event("reminder.sent")
    assert [post["message"] for post in hook.posts] == ["stall_alarm: 1"]
    assert story.dus("feedback", "--sent", "--json").json["last"] == "stall_alarm: 1"
    assert "stall.quietSeconds" in story.dus("notices").out
    assert story.dus("notices", "--json").json["notices"] == []
    assert len(story.events("notice.posted")) == len(hook.posts) == 1
