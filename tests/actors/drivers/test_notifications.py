import json
import socket
import sys
import threading

import pytest
import requests
from apprise.plugins.slack import NotifySlack

from duscode.actors.drivers.notifications import sending
from duscode.actors.drivers.notifications.channels import Channel
from duscode.actors.inbox.letters import as_text
from tests.support.receivers import HOOK_KEY, PASSWORD, Mailbox, Webhook

SLACK = "https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/" + "TIiajkdnlazkcOXr"
TEAMS = (
    "https://prod-1.westus.logic.azure.com:443/workflows/ab12/triggers/manual/paths/invoke?sig=c3"
)
SHOUTING = as_text("<!channel> <@U1> @here <at>Ann</at> **bold** [here](http://evil.example)")


@pytest.fixture(scope="module")
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.mark.parametrize(
    ("url", "title"),
    [
        (SLACK, "Slack"),
        (TEAMS, "Teams"),
        ("mailtos://me:pw@example.com?smtp=smtp.example.com&to=me@example.com", "email"),
        ("jsons://example.com/hook", "jsons"),
    ],
)
def test_the_documented_forms_are_understood(url, title):
    assert (sending.flaw_of(Channel(url)), Channel(url).title[:-9]) == ("", title)


@pytest.mark.parametrize(
    "url", ["", "me@example.com", "nope://x", "https://example.com", "json://["]
)
def test_an_unusable_url_is_explained_and_not_quoted(url):
    outcome, problem = sending.send(Channel(url), "s", "t")
    assert (outcome, "Apprise" in problem, "example" in problem) == ("failed", True, False)


def test_a_channels_id_owes_nothing_to_its_password():
    one, other = (Channel(f"mailto://me:{word}@host?to=a@b.c&pass={word}") for word in ("p@1", "2"))
    assert one.id == other.id != Channel("mailto://me:2@host?to=x@b.c&pass=2").id
    assert "p@1" not in repr(one)


def test_slack_gets_plain_text_that_mentions_no_one(hook, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.address}")
    assert sending.send(Channel(SLACK), "Subject", SHOUTING).outcome == "sent"
    (post,) = hook.posts
    assert post["mrkdwn"] is False
    assert not {"<", "@"} & set(post["attachments"][0]["text"])
    assert "://" not in json.dumps(post)


def test_teams_gets_no_mention_and_no_markup(hook, monkeypatch):
    post = requests.post
    monkeypatch.setattr(requests, "post", lambda _, **rest: post(f"http://{hook.address}", **rest))
    assert sending.send(Channel(TEAMS), "Subject", SHOUTING).outcome == "sent"
    card = hook.posts[0]["attachments"][0]["content"]
    assert not card["msteams"].get("entities")
    assert r"\*\*bold\*\* \[here\] \(http: //" in card["body"][-1]["text"]


def test_an_email_is_plain_text_and_takes_no_header_from_it(mailbox):
    subject, text = "Hi\r\nBcc: x@example.com", "<b>one</b>\r\n.\r\nBcc: x@example.com"
    assert sending.send(Channel(mailbox.url), subject, text).outcome == "sent"
    message = mailbox.messages.pop()
    assert (message["Bcc"], message.get_content_type()) == (None, "text/plain")
    assert message.get_content().split() == text.split()


def test_a_failure_says_why_and_shows_no_key(hook, mailbox, capfd):
    hook.status = 404
    assert sending.send(Channel(hook.url), "s", "t") == ("failed", "it answered with HTTP 404")
    wrong = Channel(mailbox.url.replace(PASSWORD, "wrong"))
    assert sending.send(wrong, "s", "t") == ("failed", "it refused the login")
    assert HOOK_KEY not in "".join(capfd.readouterr())


def test_a_message_that_was_read_but_not_answered_may_have_arrived(hook, monkeypatch):
    monkeypatch.setattr(sending, "_READ_SECONDS", 0)
    hook.answering.clear()
    assert sending.send(Channel(f"{hook.url}?rto=0.05"), "s", "t").outcome == "unknown"


def test_a_message_counts_as_under_way_only_from_just_before_it_leaves(hook, mailbox):
    def arrived_at_leaving(url, inbox):
        noted = []
        sending.send(Channel(url), "s", "t", on_leaving=lambda: noted.append(len(inbox)))
        return noted

    assert arrived_at_leaving(mailbox.url.replace(PASSWORD, "wrong"), mailbox.messages) == []
    assert arrived_at_leaving(mailbox.url, mailbox.messages) == [len(mailbox.messages) - 1]
    assert arrived_at_leaving(hook.url, hook.posts) == [0]
    mailbox.messages.clear()


@pytest.mark.parametrize(("scheme", "outcome"), [("json", "unknown"), ("jsons", "failed")])
def test_a_hang_up_is_tried_again_only_if_it_came_before_the_message(scheme, outcome):
    def hang_up():
        with listener.accept()[0] as peer:
            peer.recv(9999)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up).start()
        url = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}/"
        assert sending.send(Channel(url), "s", "t").outcome == outcome


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has its own program")
def test_the_desktop_gets_arguments_and_no_markup(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert sending.flaw_of(Channel("desktop://")) == "`notify-send` is not installed"
    program = tmp_path / "notify-send"
    program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/said\n')
    program.chmod(0o755)
    assert sending.send(Channel("desktop://"), "-x", "<b>$(id)").outcome == "sent"
    assert (tmp_path / "said").read_text().splitlines()[1:] == ["--", "-x", "&lt;b&gt;$(id)"]


@pytest.mark.parametrize("scheme", ["mailtos", "sendgrid", "acs", "sequenzy", "pingram"])
def test_a_service_that_sends_email_gets_the_emails_careful_text(scheme):
    assert Channel(f"{scheme}://key").is_email
