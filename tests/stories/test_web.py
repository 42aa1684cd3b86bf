"""`dus web`, in real Chromium and over plain HTTP."""

import contextlib
import html
import http.client
import json
import re
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.bus.client import Client
from duscode.protocol.bus.launching import is_running
from duscode.protocol.inbox.cards import Choice
from duscode.protocol.inbox.notices import Suggestion
from duscode.protocol.inbox.web_address import address_file
from tests.support.browser import PHONE, chromium, fits_a_phone, needs_chromium, serve, tunnel
from tests.support.model_server import ModelServer, call
from tests.support.receivers import Mailbox
from tests.support.shells import SANDBOX_PROBLEM
from tests.support.story import PATIENCE_SECONDS, by_round, track, until

MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """The size of a phone. It must load nothing from elsewhere, and meet no error."""
    with browser.new_context(viewport=PHONE) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert errors == []
        assert {urlsplit(each.url).hostname for each in requests} <= {"127.0.0.1", "localhost"}
        assert not [each for each in requests if "token" in each.headers.get("referer", "")]


def fetch(url, path, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode(), reply.headers


@needs_chromium
def test_the_owner_watches_a_run_and_answers_its_card_from_the_emails_link(story, page):
    url, server = serve(story)
    token, main = url.partition("token=")[2], page.locator("main")
    page.goto(url)
    expect(main).to_contain_text("There is no run here yet")
    assert "token" not in page.url
    assert not is_running(story.places)

    prying = f"cat {address_file(story.places)}; " * (not SANDBOX_PROBLEM)
    failing = f"{prying}echo '{MARKUP}'; exit 1"
    mended = f"cat > {story.shared}/brief; echo '{MARKUP}' > export.txt"
    with Mailbox() as mailbox:
        story.settings(checks={"test": "true"}, notify={"urls": [mailbox.url], "afterSeconds": 0.1})
        running = story.start(
            track("export", by_round(failing, failing, mended)),
            track("search", f"{story.gate('x')}; echo s > search.txt"),
            flags=["--wait"],
        )
        row = main.locator("li", has_text="search")
        expect(row).to_contain_text("Working")
        expect(main.locator(".card")).to_contain_text(MARKUP)
        assert fits_a_phone(page, "board")
        page.fill("textarea", "Half a thought")
        story.open("x")
        expect(row).to_contain_text("Merged")
        expect(page.locator("textarea")).to_have_value("Half a thought")
        page.get_by_role("link", name="diff", exact=True).click()
        expect(page.locator("textarea")).to_have_count(0)
        page.go_back()
        expect(page.locator("textarea")).to_have_value("Half a thought")
        text = until(lambda: mailbox.messages, "the email")[0].get_content()
        to_card, to_unsubscribe = re.findall(r"http://\S+", text)

        page.goto(to_card)
        expect(main.locator(".card")).to_contain_text("export needs you")
        with tunnel(urlsplit(url).port) as port:
            page.goto(f"http://localhost:{port}{urlsplit(to_unsubscribe).path}")
            expect(main).to_contain_text("Stop all reminders to email")
            assert fits_a_phone(page, "unsubscribe")
            assert "muted" not in (story.home / ".config/duscode/config.json").read_text()
            wrong = fetch(
                url,
                urlsplit(to_unsubscribe).path + "0/mute",
                {"": ""},
                Origin=url[: url.index("/?")],
            )
            assert wrong[0] == 404
            page.click("text=Unsubscribe")
            expect(main).to_contain_text("Nothing is sent to email")

            page.goto(f"http://localhost:{port}{urlsplit(to_card).path}")
            expect(main).to_contain_text("This page needs its token")
            assert "export" not in page.content()
            assert fits_a_phone(page, "locked")
            for typed, then in (("guess", "That is not this page's token"), (url, "needs you")):
                page.fill("[name=token]", typed)
                page.click("button")
                expect(page.locator("body")).to_contain_text(then)
            page.fill("textarea", "Use the csv module")
            page.click("button:has-text('Recommended')")
            expect(main).to_contain_text("is not open")
            page.goto(url)
        running.result()
        assert "Use the csv module" in (story.shared / "brief").read_text()
        assert len(mailbox.messages) == 1

    for link, words in (
        ("Report", "Verified"),
        ("Timeline", "export landed as"),
        ("export", MARKUP),
        ("Diff", f"+{MARKUP}"),
        ("Runs", "2 merged"),
    ):
        page.get_by_role("link", name=link, exact=True).click()
        expect(main).to_contain_text(words)
        assert token not in page.content()
        assert (main.locator("img, script").count(), fits_a_phone(page, link)) == (0, True)

    server.process.terminate()
    expect(page.locator("#offline")).to_be_visible()
    assert token not in server.result(None).err + story.kernel_log()


@needs_chromium
def test_the_owner_steers_the_queue_and_a_parked_wait_and_answers_a_suggestion(story, page):
    def script(request):
        waiting = call("wait_for", what="time", why="the deploy", seconds=3600)
        return "Done." if request.step or not request.tools else waiting

    with ModelServer(script) as server:
        story.settings(mode="auto", **server.settings())
        story.dus("queue", "add", "--paused", "Write a.txt", "Write b.txt", "Write c.txt")
        page.goto(serve(story)[0].replace("/?", "/queue?"))
        rows = page.locator(".requests li")
        rows.last.locator("text=Move up").click()
        expect(rows.nth(1)).to_contain_text("c.txt")
        assert fits_a_phone(page, "queue")
        for name in ("b.txt", "c.txt"):
            rows.filter(has_text=name).locator("text=Remove").click()
            expect(page.locator("#told")).to_contain_text(f"request {'_abc'.index(name[0])}")
        page.click("button:text-is('Resume')")
        expect(page.locator("form.panel")).to_contain_text("waits for the deploy")
        assert fits_a_phone(page, "parked")
        page.click("text=Resume now")
        expect(rows.first).to_contain_text("Answered")

    edit = (Choice("keep", "Keep it"), Choice("edit", "Edit it"))
    with contextlib.closing(Client(story.places)) as client:
        client.tell(INBOX, Suggestion("key", "lesson", "Keep this lesson?", edit, MARKUP, "Old"))
    page.get_by_role("link", name="Cards").click()
    expect(page.locator("form pre")).to_have_text(MARKUP)
    assert fits_a_phone(page, "suggestion")
    page.click("text=Edit it")
    expect(page.locator("#told.failed")).not_to_be_empty()
    page.fill("textarea", "Test the empty list too")
    page.click("text=Edit it")
    expect(page.locator("main")).not_to_contain_text("Keep this lesson?")
    assert "Test the empty list too" in story.dus("lessons", "list").out


def test_it_refuses_strangers_and_answers_only_the_card_that_was_shown(story):
    run = story.run(track("a", "seq 30000 | tee a.txt; exit 1"), expect=3).json["run"]
    story.dus("down")
    url, server = serve(story, env={"WEB_CONCURRENCY": "auto"})
    origin, _, token = url.partition("/?token=")
    own = {"Authorization": f"Bearer {token}", "Origin": origin}
    status, shown, headers = fetch(url, "/cards", **own)
    assert (status, "default-src 'none'" in headers["Content-Security-Policy"]) == (200, True)
    fields = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', shown)
    answer = {name: html.unescape(value) for name, value in fields} | {"choice": "drop"}

    for code, path, body, sent in [
        (401, "/cards", None, {}),
        (401, "/cards?token=%C3%A9", None, {}),
        (401, "/act", answer, {"Origin": origin}),
        (401, "/unsubscribe/ab/mute", None, {}),
        (404, "/unsubscribe/ab", None, {}),
        (401, f"/act?token={token}", answer, {"Origin": origin}),
        (403, "/cards", None, own | {"Host": "localhost.example.com"}),
        (403, "/cards", None, own | {"Origin": "http://example.com"}),
        (403, "/act", answer, own | {"Origin": "http://127.0.0.1:1"}),
        (403, "/act", answer, {"Authorization": own["Authorization"]}),
        (404, "/act?" + "&".join(map("=".join, answer.items())), None, own),
        (404, "/static/../site.py", None, {}),
        (404, "/runs/nope/tracks/a", None, own),
        (400, "/act", {"action": "reply"}, own),
        (413, "/act", answer | {"text": "x" * 100_000}, own),
        (409, "/act", answer | {"shown": "another"}, own),
        (409, "/act", answer | {"choice": "perhaps"}, own),
    ]:
        status, text, _ = fetch(url, path, body, **sent)
        assert (status, "needs you" in text) == (code, False), (path, sent)
    assert not is_running(story.places)

    for choice, then in (("stop", "Stopped"), ("continue", "Needs you")):
        assert (
            fetch(url, "/act", {"action": "steer", "run": run, "choice": choice}, **own)[0] == 200
        )
        assert re.search(rf"<h1>.*>{then}<", fetch(url, "/", **own)[1])
    log = fetch(url, f"/runs/{run}/tracks/a", **own)[1]
    assert ("log&#39;s end" in log, "\n30000\n" in log, "\n1\n" in log) == (True, True, False)
    diff = fetch(url, f"/runs/{run}/tracks/a/diff", **own)[1]
    assert ("not all of it" in diff, ">+1<" in diff, ">+30000<" in diff) == (True, True, False)

    assert [fetch(url, "/act", answer, **own)[0] for _ in range(2)] == [200, 409]
    story.event("track.dropped")
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert address_file(story.places).stat().st_mode & 0o077 == 0
    assert story.dus("web").out.strip() == url
