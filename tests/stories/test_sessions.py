"""A session through its client, as the REPL drives it."""

import contextlib
import os
import signal
import threading
from pathlib import Path

import pytest

from duscode.cli.session import opening, own_edits
from duscode.cli.web.actions import Reply
from duscode.cli.web.rendering import fingerprint
from duscode.protocol.errors import UsageError
from tests.support.fake_agent import FakeAgent
from tests.support.hosts.hosted import hosted
from tests.support.hosts.hub import TOKEN_VARIABLE
from tests.support.model_server import KEY, ModelServer, call
from tests.support.shells import SANDBOX_PROBLEM, write
from tests.support.story import until
from tests.support.terminal import Terminal

LINES = "".join(f"line {number}\n" for number in range(10))


class Owner:
    """Sits at one session. Dus takes the steps that `asks` gives it, in order."""

    def __init__(self, story, server):
        self.story, self.server, self.steps = story, server, []
        self.worker = lambda request: "Done."
        server.script = self._script

    def open(self, **how):
        self.client = opening.new(self.story.root, **how)
        self.stream, self.heard, self.events = self.client.stream(0), [], []

    def asks(self, text, *steps):
        self.steps += steps
        self.client.say(text)

    def until(self, condition):
        def look():
            news = self.stream.next(0.05)
            self.heard += news.entries
            self.events += news.events
            return condition(self.stream.view())

        return until(look, f"the session\n{self.story.kernel_log()}")

    def rests(self, state="idle"):
        view = self.until(lambda view: view.state not in ("working", "paused") and view)
        assert view.state == state, (view, self.story.kernel_log())
        return view

    def card(self, kind):
        (card,) = self.rests("needs_you").cards
        assert card.kind == kind, card
        return card

    def last(self, kind):
        return [e.text for e in self.client.conversation().entries if e.kind == kind][-1]

    @property
    def dus_read(self):
        return [request for request in self.server.requests if request.role == "lead"][-1]

    def kill(self, kind):
        (pid,) = [p.pid for p in self.client.workspace.live().processes if p.kind == kind]
        os.kill(pid, signal.SIGKILL)

    def _script(self, request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        step = self.steps.pop(0) if request.role == "lead" else self.worker
        return step(request) if callable(step) else step


@pytest.fixture
def owner(story, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in {**story.env, "OPENAI_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    story.commit({"app.txt": LINES, ".gitignore": ".env\n"})
    with ModelServer(None) as server:
        story.settings(checks={"test": "! grep -q broken app.txt"}, **server.settings())
        owner = Owner(story, server)
        yield owner
        owner.stream.close()
        owner.client.workspace.close()


def edit(old, new):
    return call("edit_file", path="app.txt", old=old, new=new)


def plan(*names):
    tracks = [{"name": n, "builds": f"Write {n}.txt", "files": [f"{n}.txt"]} for n in names]
    return call("propose_plan", title="Parts", tracks=tracks)


def builds_its_file(request):
    name = next(n for n in "abc" if f"Write {n}.txt" in request.prompt.partition("\n- ")[0])
    steps = [
        call("write_file", path=f"{name}.txt", content="x\n"),
        call("run_command", command=f"echo {name} >> {name}.txt"),
        f"I wrote {name}.txt.",
    ]
    return steps[request.step]


def test_small_edits_are_checked_undone_and_finished_beside_the_owners_own(story, owner):
    mine = LINES.replace("line 9", "mine")
    write(story.root, {"app.txt": mine, "notes.txt": "mine\n", ".env": "PIN=4711\n"})
    start = story.git("rev-parse", "HEAD")
    owner.open()
    owner.client.set_mode("auto")
    looks = [
        call("read_file", path=".env"),
        call("run_command", command="cat .env; touch .git/x .duscode/x; echo made > made.txt"),
    ]
    owner.asks("Change one", looks, edit("line 1", "broken"), f"Done with {KEY} now.")
    owner.steps += [edit("broken", "one"), "Mended."]
    owner.rests()
    seen = owner.client.conversation().entries
    told = "".join(entry.text for entry in seen)
    assert "".join(entry.text for entry in owner.heard) == told
    assert [e.text for e in seen if e.kind == "dus"] == [
        "Done with [masked secret] now.",
        "Mended.",
    ]
    assert "-broken\n+one" in owner.last("diff")
    assert owner.last("notice").startswith("Dus's edits are Verified.")
    assert "one of the owner's private files" in told
    if not SANDBOX_PROBLEM:
        assert "4711" not in told
        assert not [*story.root.glob(".*/x")]
    # Where the sandbox has no overlays, a command's changes are in doubt.
    owner.client.edits().settle(own_edits.in_doubt(owner.client), dus=True)
    (row,) = owner.client.report().tracks
    assert (row.uncommitted, row.verified, row.commit) == (True, True, None)
    assert (story.git("branch", "--show-current"), story.git("rev-parse", "HEAD")) == (
        "main",
        start,
    )

    owner.asks("Now five", edit("line 5", "five"), "Changed.")
    assert owner.rests().cost_usd == pytest.approx(owner.server.cost())
    assert "Change one" in owner.dus_read.prompts[0]
    assert own_edits.undo(owner.client) == ["app.txt"]
    assert (story.root / "app.txt").read_text() == mine.replace("line 1", "one")
    (row,) = owner.client.report().tracks
    assert (row.status, row.verified, row.folder) == ("dropped", False, None)

    owner.asks("Now seven", edit("line 7", "seven"), "Changed.")
    owner.rests()
    owner.client.finish()
    card = owner.card("merge")
    with pytest.raises(UsageError, match="being merged"):
        own_edits.undo(owner.client)
    owner.client.answer(card, "not_now")
    owner.rests()
    assert (story.git("rev-parse", "HEAD"), own_edits.undo(owner.client)) == (start, ["app.txt"])

    owner.client.finish()
    card = owner.card("merge")
    assert "Your uncommitted changes stay out: app.txt, notes.txt." in card.detail
    assert story.git("rev-parse", "main") == start
    owner.client.answer(card, "merge")
    owner.rests("finished")
    assert story.git("show", "main:app.txt") + "\n" == LINES.replace("line 1", "one")
    assert story.git("show", "main:made.txt") == "made"
    assert story.git("status", "-sb") == "## main\n M app.txt\n?? notes.txt"
    with pytest.raises(UsageError, match="nothing to undo"):
        own_edits.undo(owner.client)


def test_a_three_track_plan_asks_twice_and_dus_learns_what_landed(story, owner):
    owner.worker = builds_its_file
    owner.open()
    owner.asks("Anything here?", "Little.")
    owner.rests()
    owner.asks("Build it", plan("a", "b", "c"))
    card = owner.card("plan")
    assert card.recommended == "approve"
    story.dus("answer", card.id, "approve", f"Use {KEY}", env={"OPENAI_API_KEY": KEY})
    owner.rests()
    kept = (path.read_bytes() for path in story.places.state.rglob("*") if path.is_file())
    assert not any(KEY.encode() in content for content in kept)
    assert [(t.status, t.verified) for t in owner.client.report().tracks] == [("merged", True)] * 3
    assert story.git("branch", "--show-current") == owner.client.session.branch != "main"
    assert (story.root / "c.txt").read_text() == "x\nc\n"
    owner.asks("What happened?", "All three landed.")
    owner.rests()
    assert "Its report: I wrote b.txt." in owner.dus_read.prompt
    owner.client.finish()
    card = owner.card("merge")
    assert "Tracks that landed: a, b, c." in card.detail
    owner.client.set_mode("auto")
    owner.asks("One more", edit("line 1", "one"), "Changed.")
    owner.until(lambda view: len(view.session.runs) == 4 and not view.boards)
    owner.client.answer(card, "merge")
    owner.until(lambda view: view.state == "idle")
    assert owner.client.report().delivery is None
    assert story.git("show", "main:a.txt") == "x\na"
    assert story.git("log", "-1", "--format=%s", "main").endswith(": Build it")
    built = owner.client.session.runs[1]
    assert "Merged into main as" in story.dus("report", built).out
    assert len(story.events("card.opened")) == 2


def test_after_a_merge_on_the_host_the_next_pull_request_tells_only_of_later_work(story, owner):
    with hosted("github", story) as hub:
        owner.worker = builds_its_file
        owner.open()
        owner.client.set_mode("auto")
        owner.asks("Build it", plan("a"))
        owner.client.answer(card := owner.card("plan"), card.recommended)
        owner.rests()
        story.dus("ship", "--until", "pr", env={"OPENAI_API_KEY": KEY})
        hub.merge(1)
        owner.asks("Change one", edit("line 1", "one"), "Changed.")
        owner.rests()
        story.dus("ship", "--until", "pr", env={"OPENAI_API_KEY": KEY})

        assert hub.pulls() == {1: "merged", 2: "open"}
        assert hub.all_pulls[2].title == story.git("log", "-1", "--format=%s") == "Change one"
        assert ["| a |" in pull.body for pull in hub.all_pulls.values()] == [True, False]
        built = owner.client.session.runs[0]
        assert owner.client.report(built).delivery.pull_request == 1
        change = story.dus("diff", "--run", built).out
        assert ("a.txt" in change, "app.txt" in change) == (True, False)


def test_work_that_plan_mode_holds_back_says_so_and_is_not_waited_for(story, owner):
    owner.worker = lambda _: call("run_command", command=story.gate("a"))
    owner.open()
    owner.client.set_mode("auto")
    owner.asks("Build it", plan("a"))
    owner.client.answer(card := owner.card("plan"), card.recommended)
    story.reached("a")
    owner.client.set_mode("plan")
    report = story.dus("continue", "--json", expect=1, env={"OPENAI_API_KEY": KEY}).json
    assert "in Plan mode" in report["tracks"][0]["reason"]


def test_steering_interrupts_and_crashes_lose_neither_conversation_nor_files(story, owner):
    owner.open(worktree=True)
    folder = Path(owner.client.session.folder)
    owner.asks("Start", edit("line 1", "one"), call("run_command", command=story.gate("first")))
    owner.card("approval")
    owner.asks("Be brief")
    assert owner.last("notice") == "Dus reads that once you answer its card."
    owner.client.set_mode("auto")
    story.reached("first")
    owner.asks("Use tabs", call("run_command", command=story.gate("second")))
    story.open("first")
    story.reached("second")
    assert owner.dus_read.prompt == "The owner says:\nUse tabs"

    owner.steps.append(call("run_command", command=story.gate("third")))
    owner.kill("lead")
    story.reached("third")
    owner.stream.close()
    thinking, released = threading.Event(), threading.Event()
    owner.steps.append(lambda _: thinking.set() or (released.wait(60) and "Too late."))
    owner.kill("supervisor")
    until(lambda: not owner.client.workspace.live())
    (summary,) = opening.summaries(story.root)
    assert (summary.session.title, summary.state) == ("Start", "paused")
    owner.client.workspace.close()
    owner.client = opening.resume(summary.branch, story.root)
    assert "stopped unexpectedly" in owner.client.meanwhile().restart
    owner.stream = owner.client.stream()
    owner.until(lambda _: thinking.is_set())

    with contextlib.ExitStack() as stack:
        stack.callback(released.set)
        assert owner.client.interrupt()
        owner.asks("Where were we?", "At line one.")
        owner.rests()
    steers = [f"The owner says:\n{words}" for words in ("Be brief", "Use tabs")]
    assert owner.dus_read.prompts[:3] == ["Start", *steers]
    assert "interrupted your last turn" in owner.dus_read.prompt
    assert owner.last("dus") == "At line one."
    assert (story.root / "app.txt").read_text() == LINES
    assert "one" in (folder / "app.txt").read_text()
    assert "-line 1\n+one\n" in own_edits.patch(owner.client)[0]
    assert "`git diff`" in story.dus("diff", "dus", "--run", owner.client.session.runs[0]).err
    assert own_edits.undo(owner.client) == ["app.txt"]
    assert own_edits.patch(owner.client) == ("", [])
    assert story.git("status", "--porcelain", cwd=folder) == ""


def test_dus_steers_a_planned_worker_and_stop_and_the_queue_cover_the_session(story, owner):
    def worker(request):
        if "Be brief" in request.prompt:
            return builds_a[request.step]
        return call("run_command", command=story.gate("worker"))

    builds_a = [call("write_file", path="a.txt", content="a\n"), "Done."]
    owner.worker = worker
    owner.open()
    owner.client.set_mode("auto")
    owner.asks("Build it", edit("line 1", "one"), plan("a", "b"), plan("a"))
    first = owner.card("plan")
    on_the_page = Reply(first.id, fingerprint(first), "revise", f"Only a, with {KEY}")
    on_the_page.do(owner.client.workspace)
    assert owner.last("owner") == "Only a, with [masked secret]"
    card = owner.until(lambda view: next((c for c in view.cards if c.id != first.id), None))
    assert "Dus's edits, which stay as they are: app.txt." in card.detail
    owner.client.answer(card, "commit")
    story.reached("worker")
    owner.asks("Tell it to be brief", call("message_worker", name="a", message="Be brief"), "Told.")
    owner.until(lambda view: len(view.boards) == 1 and not view.dus_is_busy)
    assert not owner.client.interrupt()
    assert owner.client.stop()
    owner.rests("stopped")
    owner.steps += [call("write_file", path="q.txt", content="q\n"), "Wrote it."]
    owner.client.queue("Then write q.txt")
    assert owner.client.carry_on()
    owner.rests()
    assert story.git("status", "--porcelain") == ""
    assert {"a.txt", "q.txt"} < {*story.git("ls-files").split()}
    assert story.git("log", "-1", "--format=%s", "--", "app.txt") == "Build it"

    story.git("branch", "-f", "main", "HEAD")
    story.dus("clean", "--older-than", "0d")
    assert (opening.summaries(story.root), owner.client.workspace.runs()) == ([], [])
    assert story.git("for-each-ref", "refs/duscode") == ""


def test_a_merged_worker_is_resumed_with_its_memory_in_a_later_request(story, owner):
    steps = [call("write_file", path="side.txt", content="one\n"), "One."]
    steps += [call("run_command", command="echo two >> side.txt"), "Two."]
    owner.worker = lambda request: steps[sum(who == "assistant" for who, _ in request.messages)]
    owner.open()
    owner.client.set_mode("auto")
    first = call("spawn_worker", task="Write side.txt", name="side")
    for step in (first, call("message_worker", name="side", message="Add two")):
        owner.asks("Use a worker", step, *["Done."] * 2)
        owner.client.answer(owner.card("merge"), "merge")
        owner.rests()
        owner.steps.clear()
    assert story.git("show", "HEAD:side.txt") == "one\ntwo"


def test_unchecked_edits_are_not_committed_with_a_secret_or_a_marker(story, owner):
    start = story.git("rev-parse", "HEAD")
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1Ab"
    leak = call("run_command", command=f"printf %s%s {token[:9]} {token[9:]} > key.txt")
    owner.open()
    owner.client.set_mode("auto")
    owner.asks("Build it", [leak, edit("line 1", "<<<<<<< HEAD")], plan("a"))
    owner.client.answer(owner.card("plan"), "commit")
    card = until(lambda: [c for c in owner.stream.view().cards if c.kind == "setup_failed"])[0]
    assert "app.txt:2" in card.question
    assert "key.txt:1" in card.question
    owner.client.answer(card, "stop")
    owner.until(lambda view: view.state == "stopped")
    with pytest.raises(UsageError, match="not committed"):
        owner.client.finish()
    assert story.git("rev-list", "--branches", f"^{start}") == ""


def test_an_installed_agent_streams_and_its_edits_can_be_undone(story, owner):
    agent = FakeAgent(story.home)
    first = [["say", "Writing "], ["say", "it."], ["write", "new.txt", "x\n"], ["say", "Done."]]
    agent.script(first, [["say", "I wrote new.txt."]], loads=False)
    story.settings(engine="fake", mode="auto", **agent.settings)
    owner.open()
    for words in ("Write it", "What did you do?"):
        owner.asks(words)
        owner.rests()
    said = [(entry.kind, entry.text) for entry in owner.client.conversation().entries]
    assert said[1:3] == [("dus", "Writing it."), ("tool", "edit: Write")]
    assert owner.last("diff").endswith("+x")
    assert "Write it\n\nYou replied:\nDone." in agent.heard("prompt")[1]
    assert own_edits.undo(owner.client) == ["new.txt"]


def test_on_a_terminal_one_card_approves_the_workers_of_a_plan_that_starts_at_once(story):
    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        if request.step == 2:
            return call("run_command", command="echo far", network=True)
        return builds_its_file(request) if request.step < 2 else "Done."

    with ModelServer(script) as server:
        story.settings(checks={"test": "true"}, **server.settings())
        tracks = story.plan({"name": "a", "builds": "Write a.txt", "files": ["a.txt"]})
        with Terminal(story, "run", "--plan", tracks) as terminal:
            terminal.expect("May the workers edit their own files(?s:.*)Enter takes")
            terminal.type("\n")
            if SANDBOX_PROBLEM:
                terminal.expect("with no sandbox(?s:.*)Enter takes")
                terminal.type("\n")
            terminal.expect("with the network(?s:.*)Enter takes")
            terminal.type("\n")
            terminal.expect("What works now")
    assert len(story.events("card.answered")) == 2 + bool(SANDBOX_PROBLEM)


def test_ship_it_commits_only_duss_edits_on_a_new_branch_and_opens_a_pull_request(
    story, owner, monkeypatch
):
    with hosted("github", story) as hub:
        monkeypatch.setenv(TOKEN_VARIABLE, hub.token)
        story.settings(mode="auto")
        owner.open()
        owner.asks("Rename line 1", edit("line 1", "first"), "Renamed.")
        owner.rests()
        write(story.root, {"notes.txt": "mine\n"})
        owner.asks("Ship it", call("ship", until="pr"), "Shipping.")
        card = owner.card("other_changes")
        story.dus("answer", card.id, "leave")
        owner.rests()

        pull = hub.all_pulls[1]
        assert (pull.title, pull.branch) == ("Rename line 1", story.git("branch", "--show-current"))
        assert hub.git("diff", "--name-only", "main", pull.branch) == "app.txt"
        assert (card.detail, story.git("status", "--porcelain")) == ("notes.txt", "?? notes.txt")
