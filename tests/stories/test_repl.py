"""The real `dus` on a terminal, with a scripted model."""

import os
import re
import shutil
import signal
import subprocess
import threading

import pytest

from tests.stories.test_supervision_clients import install_copy
from tests.support.hosts.hosted import hosted
from tests.support.model_server import KEY, ModelServer, Reply, call
from tests.support.screens import CHOICES, ENTER, ESC, SHIFT_TAB, TAB, UP, Window, ctrl
from tests.support.story import track, until

PARTS = ("export", "reminders", "search")
READY = r"Ask mode|Auto mode"


def team(story, *parts, gated=()):
    """Dus plans a track for each part. A gated worker waits in a command until it is let on."""

    def script(request):
        if request.role == "lead":
            tracks = [track(name, False) for name in parts]
            plan = call("propose_plan", title="Three things", tracks=tracks, shared_files=[])
            reading = Reply("I will **read** first.", [call("read_file", path="README.md")])
            return plan if request.step else reading
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        name = request.prompts[0].split("rack ", 1)[1].split()[0]
        steps = [call("write_file", path=f"{name}.txt", content=f"the {name}\n")]
        steps += [call("run_command", command=story.gate(name))] * (name in gated)
        replies = sum(speaker == "assistant" for speaker, _ in request.messages)
        return steps[replies] if replies < len(steps) else "Done."

    return script


def opened(story):
    return [event.text for event in story.events("card.opened")]


def test_on_default_settings_three_tracks_ask_twice_while_two_repls_and_a_monitor_watch(story):
    story.settings(checks={"test": "true"})
    monitor = story.spawn("monitor", "--json", "--since", "0")
    with ModelServer(team(story, *PARTS, gated=["search"])) as server:
        story.settings(**server.settings())
        with Window(story) as first:
            first.shows(READY)
            first.say("Add three things")
            first.told(r"› Add three things[\s\S]*● I will read first\.[\s\S]*README\.md")
            with Window(story, "--resume", columns=200, rows=50) as second:
                second.shows(r"Resume a session[\s\S]*› Add three things +needs you")
                second.type(ENTER)
                second.shows(rf"I will read first[\s\S]*plan of 3 tracks[\s\S]*{CHOICES}")
                second.type("half a li")
                first.answer("plan of 3 tracks")
                second.hides("Needs you")
                story.reached("search")
                first.shows(r"✓ export +Merged[\s\S]*search +Working +\$0\.\d+ +\d+ s ago +\w+")
                first.shows(r"✓ reminders +Merged")
                first.type(ctrl("t") + UP + "d")
                first.told(r"\+the reminders")
                first.type(ESC)
                story.open("search")
                for window in (first, second):
                    window.told(r"What works now[\s\S]*Scorecards[\s\S]*Timeline[\s\S]*`/finish`")
                first.say("/finish")
                second.shows("press Tab to answer")
                first.answer("main")
                second.hides("Needs you")
                second.type("ne")
                second.shows("› half a line\n")
                story.event("session.finished")
                first.say("/cost")
                first.told(rf"\${server.cost():.2f} +This session")
                first.type(ctrl("d"))
                assert first.end() == 0

    assert len(opened(story)) == 2
    assert story.git("show", "main:search.txt") == "the search"
    until(lambda: "session.finished" in monitor.out)
    assert monitor.out.count('"track.merged"') == first.screen.whole.count(" landed as ") == 3


def test_a_plan_is_edited_checked_again_and_started_with_each_step_approved(story):
    story.settings(checks={"test": "true"})
    with ModelServer(team(story, "export", "search")) as server:
        story.settings(**server.settings())
        with Window(story, env={"NO_COLOR": "1"}) as window:

            def edit(keys, field, text):
                window.answer("Needs you", keys)
                for shown, typed in (("Edit the plan", "search"), ("Edit search", field)):
                    window.shows(shown)
                    window.say(typed)
                window.shows("with commas between")
                window.say(ctrl("u") + text)
                window.shows("Edit the plan")
                window.type(ENTER)

            window.shows(READY)
            window.say("Add two things")
            edit("3", "waits", "nothing-like-it")
            window.shows("Your edit cannot run")
            edit(ENTER, "waits", "export")
            window.answer("Start this plan", "2")
            window.shows(r"search +Waiting .* waits for export")
            window.answer(r"export[\s\S]*\+the export")
            window.answer(r"search[\s\S]*\+the search")
            window.told("What works now")
            assert "nothing-like-it" in window.screen.whole
            assert not re.search(rb"\x1b\[[0-9;]*\b[349][0-8](;[0-9]+)*m", window.raw)


def test_dus_is_steered_and_interrupted_and_its_edit_is_undone(story):
    asked, may_answer = threading.Semaphore(0), threading.Semaphore(0)

    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        if "in capitals" in request.prompt:
            edit = call("edit_file", path="README.md", old="A project", new="A PROJECT 漢字")
            return "It is in capitals.\x1b]0;owned\x07" if request.step else edit
        asked.release()
        may_answer.acquire(timeout=120)
        return call("list_files", glob="*")

    with ModelServer(script) as server:
        story.settings(**server.settings())
        editor = story.folder / "editor"
        editor.write_text('#!/bin/sh\necho "Make it louder" > "$1"\n')
        editor.chmod(0o755)
        with Window(story, env={"EDITOR": str(editor)}) as window:
            window.shows("Ask mode")
            window.type(SHIFT_TAB + ctrl("g"))
            window.shows(r"› Make it louder\n[\s\S]*Auto mode")
            window.type(ENTER)
            assert asked.acquire(timeout=120)
            window.say("in capitals")
            window.told(r"› in capitals\n\n.*Esc interrupts")
            may_answer.release()
            window.told(r"-A project\.\n.*\+A PROJECT 漢字\.[\s\S]*It is in capitals")
            story.event("run.ended")
            window.say("/undo")
            window.told("Took back Dus's edits to README.md")
            assert (story.root / "README.md").read_text() == "A project.\n"
            window.say("Think for ever")
            assert asked.acquire(timeout=120)
            window.shows("Esc interrupts")
            window.type(ESC)
            window.hides("Esc interrupts")
            may_answer.release()
            assert b"\x1b]0;owned" not in window.raw
    assert opened(story) == []


def test_leaving_keeps_the_work_and_each_kind_of_restart_is_named(story):
    code = install_copy(story)
    story.settings(checks={"test": "true"}, mode="auto")
    with ModelServer(team(story, "export", "search", gated=["search"])) as server:
        story.settings(**server.settings())
        with Window(story, "--worktree") as window:
            window.shows(READY)
            window.say("Add two things")
            window.answer("Start this plan")
            story.reached("search")
            supervisor = next(
                p for p in story.dus("ps", "--json").json if p["kind"] == "supervisor"
            )
            os.kill(supervisor["pid"], signal.SIGKILL)
            window.told("Duscode stopped unexpectedly")
            window.type(ctrl("d"))
            session = window.told(r"goes on without you\.\s+`dus --resume (\S+)`")[1]
            assert window.end() == 0

        story.dus("down")
        with Window(story, "--resume", session) as window:
            window.told(r"Add two things[\s\S]*Duscode was restarted")
            assert window.screen.whole.count("Duscode was") == 1
            assert "unexpectedly" not in window.screen.whole
            window.say("/stop")
            window.shows("stopped ·")
            window.say("/continue")
            window.hides("stopped ·")
            window.type(ctrl("d"))
            window.end()

        story.dus("down")
        (code / "protocol/errors.py").touch()
        story.open("search")
        with Window(story, "--resume", session) as window:
            window.told(r"Duscode was updated at \d+[\s\S]*What works now")
            assert "restarted" not in window.screen.whole
    assert story.git("branch", "--show-current") == "main"


def test_a_first_run_takes_a_key_that_is_not_saved_then_a_skill_and_an_undo(story):
    story.settings(engine=None)
    with (
        ModelServer(lambda request: "Hello from the model.") as server,
        Window(story, env={"ANTHROPIC_BASE_URL": server.url}) as window,
    ):
        window.shows("Watch the demo")
        for typed, then in (("Paste", "Which kind"), ("", "not shown"), (KEY, "Saved")):
            window.say(typed)
            window.shows(then)
        window.say("/explain-this")
        window.shows(r"› \[explain-this-codebase\]")
        window.say("From now on, answer in German.")
        window.told(r"› \[explain-this-codebase\] From now on[\s\S]*● Hello from the model")
        window.shows("Tab: Keep it / Undo")
        assert "German" in story.dus("memory").out
        window.type(TAB)
        window.answer("Saved for", "2")
        story.event("suggestion.answered")
        until(lambda: "German" not in story.dus("memory").out)
        window.say("/settings get engine")
        window.told("\nbuilt-in:anthropic\n")
        with Window(story, env={"ANTHROPIC_BASE_URL": server.url}) as next_day:
            next_day.shows("Ask mode|Auto mode")
            next_day.say("Hello")
            next_day.shows("Paste your ANTHROPIC_API_KEY")
            next_day.say(KEY)
            next_day.told("● Hello from the model")
    assert KEY.encode() not in window.raw
    stored = (path for path in story.home.rglob("*") if path.is_file())
    assert [path for path in stored if KEY.encode() in path.read_bytes()] == []


def test_dus_edits_are_shipped_with_a_ci_row_and_the_merge_card_in_place(story):
    def script(request):
        return "Done." if request.step else call("write_file", path="a.txt", content="a\n")

    story.settings(checks={"test": "true"}, shipping={"pollSeconds": 0.5}, mode="auto")
    with hosted("github", story) as hub, ModelServer(script) as server:
        story.settings(**server.settings())
        hub.add_ci(test="true")
        with Window(story) as window:
            window.shows(READY)
            window.say("Add a file")
            window.told("edits are Verified")
            (story.root / "mine.txt").write_text("mine")
            window.say("/ship")
            window.answer("mine.txt")
            window.shows(r"CI  #1  pending")
            (branch,) = hub.tips.keys() - {"main"}
            hub.job(branch, "test", "passed")
            window.answer("Merge")
            window.told(r"\ntest  http\S+\n[\s\S]*Pull request 1  merged")
        assert hub.pulls() == {1: "merged"}
        assert "mine.txt" not in hub.git("ls-tree", "main")


def test_with_no_terminal_it_names_the_headless_command(story):
    assert "dus run" in story.dus(expect=2).err


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_a_resize_leaves_one_prompt_and_the_line_as_it_was(story):
    def tmux(*words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", story.folder / "tmux", *words]
        return subprocess.check_output(command, cwd=story.root, env=story.env, text=True)

    def shows(pattern):
        return until(lambda: re.search(pattern, tmux("capture-pane", "-p", "-S", "-")), pattern)

    story.env["SHELL"] = "/bin/sh"  # The user's own may be `nologin`.
    tmux("new-session", "-d", "-x", "200", "-y", "50", story.program)
    try:
        shows(READY)
        tmux("send-keys", "/help", "Enter")
        shows("Ctrl-D")
        tmux("send-keys", "-l", "漢字 half")
        for columns in (80, 120, 50):
            shows("› 漢字 half")
            tmux("resize-window", "-x", str(columns), "-y", "24")
            whole = shows(rf"\n─{{{columns - 1}}}\n› 漢字 half\n─{{{columns - 1}}}\n").string
            assert len(re.findall("─+", whole)) == 2
            assert "Ctrl-D" in whole
    finally:
        tmux("kill-server")
