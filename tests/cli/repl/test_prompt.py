"""The real prompt, keys and screen in this process, with a clock that the test moves."""

import asyncio
import contextlib
import io
import os
import re
import struct
import sys
import termios
from fcntl import ioctl

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.input import create_pipe_input

from duscode.cli.repl.cards import GLANCE_SECONDS, PAUSE_SECONDS, CardDesk
from duscode.cli.repl.keys import Bindings
from duscode.cli.repl.menu import Item
from duscode.cli.repl.plan_editor import edit_plan
from duscode.cli.repl.prompt import Prompt
from duscode.cli.repl.view import SUGGESTION, View
from duscode.protocol.inbox.cards import Card, Choice
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.report import Report
from duscode.protocol.scorecard import Scorecard
from duscode.protocol.track_report import TrackReport
from tests.support.screens import (
    DOWN,
    ENTER,
    ESC,
    RIGHT,
    SHIFT_TAB,
    TAB,
    UP,
    Emulator,
    ctrl,
    pasted,
)

HOSTILE = "a\x1b]0;owned\x07\x1b[2J\x1b]8;;http://x\x1b\\\x9b2J\u202e\x01z"


def card(name="one", detail="", question="May a run `make`?"):
    choices = (Choice("allow", "Allow it"), Choice("run", "For this run"), Choice("deny", "Deny"))
    return Card(name, "approval", question, "allow", choices, detail, "r", "a")


def board(*names, action="editing", title="Three", slowed=""):
    scores = Scorecard(None, 0, 0.25, 1, ())
    facts = {"commit": None, "verified": False, "reason": None, "checks": (), "review": None}
    tracks = [
        TrackReport(name=n, title=n, status="working", scorecard=scores, action=action, **facts)
        for n in names
    ]
    return [
        Report(run="r", title=title, state="running", tracks=tracks, notes=[slowed] * bool(slowed))
    ]


class Seat(io.TextIOBase):
    """Sits where the owner does, and also takes the prompt's output and its actions."""

    encoding = "utf-8"

    def __init__(self, descriptor, columns, rows):
        self._descriptor = descriptor
        self.screen = Emulator(columns, rows)
        self.raw, self.done, self.now = "", [], 0.0
        ioctl(descriptor, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def fileno(self):
        return self._descriptor

    def isatty(self):
        return True

    def write(self, text):
        self.raw += text
        self.screen.feed(text.replace("\n", "\r\n").encode())

    def submit(self, text):
        self.done.append(text)

    def answer(self, card, choice, *, with_words):
        self.done.append((card.id, choice.id, *["words"] * with_words))

    def interrupt(self):
        self.done.append("interrupt")

    def cycle_mode(self):
        self.done.append("mode")

    def open_track(self, place, what):
        self.done.append((place[1], what))

    def commands(self):
        return [Item("/finish ", "/finish", "Merge it"), Item("/cost ", "/cost", "Show the money")]

    def files(self):
        return ["src/", "src/export.py", "my notes.md", HOSTILE]

    async def press(self, *keys):
        for key in keys:
            self.keys.send_text(key)
            parsed = self.keys.read_keys() + self.keys.flush_keys()
            self.prompt.screen.key_processor.feed_multiple(parsed)
            self.prompt.screen.key_processor.process_keys()
            await self.look()
        return self.screen.shown

    async def show(self, **facts):
        self.prompt.show(View(**facts))
        return await self.look()

    async def wait(self, seconds=PAUSE_SECONDS):
        self.now += seconds
        return await self.look()

    async def until(self, pattern):
        while not re.search(pattern, await self.look()):
            await asyncio.sleep(0.001)

    async def look(self):
        for _ in range(2):
            self.prompt.redraw()
            while self.prompt.screen.invalidated:
                await asyncio.sleep(0)
        return self.screen.shown


@pytest.fixture
def sit(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    async def run(seat, scene):
        seat.prompt = Prompt(seat, InMemoryHistory(), "ask")
        seat.prompt.desk = CardDesk(lambda: seat.now)
        Bindings(seat.prompt)
        running = asyncio.ensure_future(seat.prompt.screen.run_async(set_exception_handler=False))
        await asyncio.sleep(0)
        try:
            await scene(seat)
        finally:
            running.cancel()

    def sit(columns=80, rows=24):
        def play(scene):
            with contextlib.ExitStack() as stack:
                for end in (ends := os.openpty()):
                    stack.callback(os.close, end)
                seat = Seat(ends[1], columns, rows)
                seat.keys = stack.enter_context(create_pipe_input())
                stack.enter_context(create_app_session(input=seat.keys))
                stack.enter_context(monkeypatch.context()).setattr(sys, "stdout", seat)
                asyncio.run(run(seat, scene))

        return play

    return sit


def test_a_card_that_appears_during_typing_takes_none_of_it(sit):
    @sit()
    async def _(seat):
        await seat.press("use port ")
        await seat.show(cards=[card()])
        assert "(recommended)" not in await seat.wait(60)
        await seat.press("1", "2", ENTER, ENTER, "3", ctrl("u"), ENTER, pasted("1"), ctrl("u"))
        assert seat.done == ["use port 12"]
        assert "› 1. Allow it (recommended)" in await seat.wait()
        await seat.press(ENTER)
        assert seat.done[1:] == [("one", "allow")]


def test_a_key_that_comes_with_the_card_or_is_held_down_answers_nothing(sit):
    @sit()
    async def _(seat):
        await seat.wait(60)
        await seat.show(cards=[card(), card("two")])
        assert "› 2\n" in await seat.press("2")
        await seat.press(ctrl("u"))
        await seat.wait()
        for _ in range(5):
            await seat.press(ENTER)
            await seat.wait(0.5)
        assert seat.done == [("one", "allow")]


def test_a_card_answered_elsewhere_goes_and_its_successor_does_not_inherit_the_key(sit):
    @sit()
    async def _(seat):
        await seat.show(cards=[card(detail="make clean"), card("two", question="Next?")])
        assert "make clean" in await seat.wait(GLANCE_SECONDS)
        await seat.show(cards=[card("two", question="Next?")])
        await seat.press(ENTER)
        assert seat.done == []
        await seat.show()
        assert not re.search("make|Next|Needs you", seat.screen.whole)


def test_tab_turns_to_the_card_and_keeps_the_line(sit):
    @sit()
    async def _(seat):
        await seat.press("half a li")
        await seat.show(cards=[card()])
        assert "(recommended)" not in await seat.press(TAB)
        await seat.wait(GLANCE_SECONDS)
        await seat.press(TAB + "1", *"\x7f\x7f")
        await seat.press(TAB, DOWN, RIGHT, "ne", ENTER)
        assert seat.done == [("one", "run", "words"), "half a line"]


def test_a_card_can_wait_for_later(sit):
    @sit()
    async def _(seat):
        await seat.show(cards=[card()])
        await seat.wait()
        assert "1 card open (Tab)" in await seat.press(ESC)
        await seat.press(ESC, TAB)
        await seat.wait()
        await seat.press("3")
        assert seat.done == ["interrupt", ("one", "deny")]


def test_a_suggestion_takes_no_key_until_the_owner_turns_to_it(sit):
    @sit()
    async def _(seat):
        offer = Card(
            "s", SUGGESTION, "Saved", "keep", (Choice("keep", "Keep"), Choice("no", "Undo"))
        )
        await seat.show(cards=[offer])
        assert "◆ Saved  Tab: Keep / Undo" in await seat.wait()
        await seat.press(ENTER)
        assert "Saved" not in await seat.press(TAB, "2")
        assert seat.done == [("s", "no")]


def test_what_an_approval_covers_is_shown_whole_however_long(sit):
    @sit()
    async def _(seat):
        lines = [f"step-{number:03}" for number in range(100)]
        await seat.show(cards=[card(detail="\n".join(lines))], reports=board(*"abcdefghijkl"))
        assert "(recommended)" in await seat.wait()
        assert re.findall(r"step-\d+", seat.screen.whole) == lines


def test_a_half_typed_line_survives_news_dialogs_and_the_board(sit):
    @sit()
    async def _(seat):
        await seat.press("漢字 and mo")
        for number in range(100):
            seat.prompt.print([[f"event {number}"]])
            if number % 20 == 0:
                await seat.show(reports=board("a", "b"), doing="thinking")
        await seat.press("\x1bOQ")  # F2
        await seat.press(ctrl("r"), "x", ESC, ctrl("t"), DOWN, "x", "d", "f", "l", ESC, SHIFT_TAB)
        await seat.press("r", "\x1bOR", "e", ENTER)  # F3
        opened = [("a", "log"), ("b", "diff"), ("b", "findings"), ("b", "log")]
        assert seat.done == [*opened, "mode", ("b", "diff"), "漢字 and more"]
        assert re.findall(r"event (\d+)", seat.screen.whole) == [str(n) for n in range(100)]
        assert seat.screen.whole.count("Three") == 1


def test_lines_pastes_and_the_history(sit):
    @sit()
    async def _(seat):
        await seat.press("a", "\x1b[13;2u", "b", ESC + ENTER, "c\\", ENTER, "d", "\n")
        log = "\r\n".join(["line"] * 50)
        assert "› see [paste 1: 50 lines]" in await seat.press("see ", pasted(log))
        await seat.press(ENTER, "lost?", ctrl("c"))
        assert "› lost?" in await seat.press(UP)
        await seat.press(ctrl("r"), "b c", ENTER, ENTER)
        assert seat.done == ["a\nb\nc\nd", "see " + log.replace("\r", ""), "a\nb\nc\nd"]


def test_commands_are_found_by_name_or_description_and_files_by_any_part(sit):
    @sit()
    async def _(seat):
        await seat.press("/")
        await seat.until(r"› /finish +Merge it\n +/cost +Show")
        assert "› /cost\n" in await seat.press("money", ENTER)
        await seat.press(ENTER, "read @")
        await seat.until("src/")
        await seat.press("EXP", TAB, "@note", ENTER, "me@x", ENTER)
        assert seat.done == ["/cost", 'read @src/export.py @"my notes.md" me@x']


def test_a_plan_is_edited_by_field_and_waits_follow_a_new_name(sit):
    @sit()
    async def _(seat):
        plan = Plan((TrackPlan("a", "A", ("a.py",)), TrackPlan("b", "B", ("b",), waits_for=("a",))))
        editing = asyncio.ensure_future(edit_plan(seat.prompt.dialogs, plan))
        await seat.look()
        await seat.press(ENTER, "files", ENTER, ", docs/**", ENTER)
        await seat.press("a", ENTER, "name", ENTER, "pi", ENTER, "save", ENTER)
        first, second = (await editing).tracks
        assert (first.name, first.files, second.waits_for) == ("api", ("a.py", "docs/**"), ("api",))


def test_keys_in_one_burst_go_to_each_question_in_turn_and_then_to_the_line(sit):
    @sit()
    async def _(seat):
        dialogs = seat.prompt.dialogs

        async def ask():
            why = await dialogs.words("Why not?")
            kind = await dialogs.pick("Kind", [Item(1, "one"), Item(2, "two")])
            seat.done.append((why, kind, await dialogs.words("Key", secret=True)))

        seat.answer = lambda *_, **__: seat.prompt.screen.create_background_task(ask())
        await seat.show(cards=[card()])
        await seat.wait()
        await seat.press(f"3too slow{ENTER}two{ENTER}hunter2{ENTER}next")
        await seat.until("next")
        assert seat.done == [("too slow", 2, "hunter2")]
        assert seat.prompt.line.buffer.text == "next"


@pytest.mark.parametrize(("columns", "rows"), [(80, 24), (200, 50), (40, 12), (12, 5)])
def test_a_full_frame_fits_and_leaves_nothing_in_the_scrollback(sit, columns, rows):
    @sit(columns, rows)
    async def _(seat):
        team = board(*(f"t{n}" for n in range(60)), action="編集中 " * 40, slowed="Load is 9")
        writing = [[f"row {n}"] for n in range(80)]
        await seat.show(reports=team, cards=[card()], writing=writing, doing="x" * 300)
        shown = await seat.wait()
        assert "Deny" in shown or rows < 12
        assert "Load is 9" in shown or rows < 24
        await seat.press(pasted("wide 字\n" * 7), ctrl("c"))
        await seat.show()
        assert len(seat.screen.whole.split("\n")) == 4


def test_no_text_drives_the_terminal_and_no_color_is_obeyed(sit, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    @sit()
    async def _(seat):
        seat.prompt.print([[(HOSTILE, "red")]])
        seat.prompt.screen.name_window(HOSTILE)
        facts = {"doing": HOSTILE, "branch": HOSTILE, "writing": [[HOSTILE]]}
        team = board(HOSTILE, action=HOSTILE, title=HOSTILE)
        await seat.show(reports=team, cards=[card("x", HOSTILE, HOSTILE)], **facts)
        await seat.wait()
        await seat.press("@own")
        await seat.until(r"─\n› a")
        await seat.press(TAB)
        assert not re.search("\x1b]0|\x1b]8|\x1b\\[2J|[\x9b\u202e\x01]", seat.raw)
        assert not re.search(r"\x1b\[[0-9;]*\b[349][0-8](;[0-9]+)*m", seat.raw)
        assert seat.screen.title.startswith(r"a\x1b]0;owned")


def test_the_keys_for_findings_for_a_saved_text_and_for_leaving(sit):
    @sit()
    async def _(seat):
        await seat.show(reports=board("a", "b"))
        await seat.press("\x1bOS", ctrl("t"), ctrl("n"), "f", ctrl("p"), "l", ESC)  # F4 first
        seat.prompt.line.put("\ufeffone\r\ntwo\r")
        await seat.press(ENTER)
        assert seat.done == [("a", "findings"), ("b", "findings"), ("a", "log"), "one\ntwo"]
        assert "Ctrl-C again" in await seat.press(ctrl("c"))
        seat.prompt.screen.exit = lambda: seat.done.append("left")
        await seat.press(ctrl("c"))
        assert seat.done[4:] == ["interrupt", "left"]
