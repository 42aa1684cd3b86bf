"""What each key does, by where the keys go."""

import asyncio
from collections.abc import Callable
from functools import partial

from prompt_toolkit.filters import Condition, FilterOrBool, to_filter
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyPressEvent
from prompt_toolkit.keys import Keys

from duscode.cli.repl.drawing import board
from duscode.cli.repl.menu import Item, Menu
from duscode.cli.repl.prompt import Focus, Prompt

KEYS = (
    ("Enter", "Send. While Dus works, this steers it"),
    ("Alt-Enter, \\ Enter", "Start a new line"),
    ("/ and @", "Commands and skills; files"),
    ("↑ ↓, Ctrl-R", "Walk the history; search it"),
    ("Ctrl-G", "Write the message in $EDITOR"),
    ("Shift-Tab", "Cycle Plan, Ask and Auto"),
    ("Esc", "Interrupt Dus. /stop also stops the workers"),
    ("F2, F3, F4", "Open the marked track's log, diff or findings"),
    ("Ctrl-T", "Mark another track; there l, d and f do the same"),
    ("Tab", "Turn to the card, and back to your line"),
    ("Ctrl-C", "Clear the line, or interrupt; twice leaves"),
    ("Ctrl-D", "Leave. Work goes on"),
)
_LEAVING = "Press Ctrl-C again to leave. Work goes on without you."
# Shift-Enter, from the terminals that tell it from Enter.
ANSI_SEQUENCES["\x1b[27;2;13~"] = ANSI_SEQUENCES["\x1b[13;2u"] = (Keys.Escape, Keys.ControlM)


class Bindings:
    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self._buffer = prompt.line.buffer
        self._alone = Condition(lambda: not prompt.screen.key_processor.input_queue)
        self._bind_typing()
        self._bind_lists()
        self._bind_card()
        self._bind_board()

    def _on(
        self,
        keys: str,
        act: Callable[[], object],
        *where: Focus,
        when: FilterOrBool = True,
        eager: FilterOrBool = False,
    ) -> None:
        """Alternatives have `|` between them. With no `where`, it holds everywhere."""
        there = Condition(lambda: not where or self._prompt.focus in where) & to_filter(when)

        def handle(_: KeyPressEvent) -> None:
            act()

        for sequence in keys.split("|"):
            self._prompt.keys.add(*sequence.split(), filter=there, eager=eager)(handle)

    def _bind_typing(self) -> None:
        prompt, screen = self._prompt, self._prompt.screen
        # Alt and a key arrive together. An Esc that came alone need not wait for a second key.
        self._on("escape", self._escape, when=self._alone, eager=self._alone)
        self._on("enter", self._enter, "line", "menu")
        # Ctrl-J stays Enter, which is how one arrives that was typed before the prompt was up.
        self._on("escape enter", lambda: screen.current_buffer.insert_text("\n"))
        self._on("c-g|c-x c-e", self._edit, "line", "menu", "card", "dialog")
        self._on("c-r", self._search_history, "line", "menu", "card")
        self._on("c-s", lambda: None)
        self._on("s-tab", prompt.actions.cycle_mode)
        self._on("c-c", self._cancel)
        self._on("c-z", screen.suspend_to_background)
        empty = Condition(lambda: not self._buffer.text)
        self._on("c-d", screen.exit, "line", "card", "board", when=empty)
        self._on("backspace", lambda: setattr(prompt, "chip", ""), "line", when=empty)
        prompt.keys.add(Keys.BracketedPaste)(self._paste)

    def _bind_lists(self) -> None:
        prompt = self._prompt
        listing = Condition(lambda: bool(self._menu()))
        for keys, step in (("up|c-p", -1), ("down|c-n", 1), ("pageup", -8), ("pagedown", 8)):
            self._on(keys, partial(self._move, step), "menu", "dialog", when=listing)
            self._on(keys, partial(self._move, step), "card", "board")
        self._on("c-r", partial(self._move, 1), "dialog")
        self._on("enter", self._accept, "dialog")
        self._on("tab", prompt.completion.accept, "menu")

    def _bind_card(self) -> None:
        # A tab with more keys right behind it is part of a paste.
        self._on("tab", self._prompt.desk.turn, "line", "card", when=self._alone)
        self._on("tab", lambda: self._buffer.insert_text("\t"), "line", "card", when=~self._alone)
        self._on("enter", self._answer, "card")
        self._on("right", partial(self._answer, with_words=True), "card")
        for number in range(9):
            exists = Condition(partial(self._has_choice, number))
            self._on(str(number + 1), partial(self._answer, number), "card", when=exists)

    def _bind_board(self) -> None:
        self._on("c-t", self._to_board, "line", "menu", "card")
        self._on("c-t", partial(self._move, 1), "board")
        self._on(f"{Keys.Any.value}|backspace", lambda: None, "board")
        for key, what in (("l|enter", "log"), ("d", "diff"), ("f", "findings")):
            self._on(key, partial(self._open_track, what), "board")
        for key, what in board.OPENERS.items():
            self._on(key, partial(self._open_track, what))

    def _menu(self) -> Menu[str] | None:
        dialog = self._prompt.dialogs.open
        return dialog.menu if dialog else self._prompt.completion.menu

    def _move(self, step: int) -> None:
        prompt = self._prompt
        if prompt.focus == "card":
            prompt.desk.move(step)
        elif prompt.track and prompt.focus == "board":
            places = board.places(prompt.view.reports)
            prompt.track = prompt.last_track = places[
                (places.index(prompt.track) + step) % len(places)
            ]
        elif menu := self._menu():
            menu.move(step)

    def _accept(self) -> None:
        self._prompt.dialogs.accept()
        self._let_the_next_question_open()

    def _let_the_next_question_open(self) -> None:
        """Keys that came in one burst, as over a slow link, wait for it and are then its own."""
        processor = self._prompt.screen.key_processor

        def go_on() -> None:
            processor.feed_multiple(behind, first=True)
            processor.process_keys()

        if behind := processor.empty_queue():
            asyncio.get_running_loop().call_soon(go_on)

    def _enter(self) -> None:
        prompt, completion = self._prompt, self._prompt.completion
        prompt.desk.typed()
        if completion.menu and completion.menu.chosen:
            runs_it = completion.names_a_command
            completion.accept()
            if not runs_it:
                return
        if self._buffer.document.text_before_cursor.endswith("\\"):
            self._buffer.delete_before_cursor()
            self._buffer.insert_text("\n")
        elif (text := prompt.line.take()) or prompt.chip:
            completion.close()
            prompt.actions.submit(text)

    def _escape(self) -> None:
        prompt, desk = self._prompt, self._prompt.desk
        match prompt.focus:
            case "dialog":
                prompt.dialogs.cancel()
            case "board":
                prompt.track = None
            case "menu":
                prompt.completion.close()
            case "card" if desk.card:
                desk.put_aside(desk.card)
            case _:
                prompt.actions.interrupt()
        desk.typed()

    def _cancel(self) -> None:
        prompt = self._prompt
        if prompt.focus in ("dialog", "board"):
            self._escape()
        elif self._buffer.text or prompt.chip:
            prompt.line.take()
            prompt.completion.close()
            prompt.desk.typed()
            prompt.chip = ""
        elif prompt.hint == _LEAVING:
            prompt.screen.exit()
        else:
            prompt.actions.interrupt()
            prompt.flash(_LEAVING)

    def _paste(self, event: KeyPressEvent) -> None:
        if self._prompt.dialogs.open:
            event.current_buffer.insert_text("\n".join(event.data.splitlines()))
        else:
            self._prompt.track = None
            self._prompt.line.paste(event.data)

    def _edit(self) -> None:
        dialog = self._prompt.dialogs.open
        if not (dialog and (dialog.menu or dialog.is_secret)):
            self._prompt.line.unfold()
            self._prompt.screen.current_buffer.open_in_editor()

    def _search_history(self) -> None:
        async def search() -> None:
            past = dict.fromkeys(reversed(self._buffer.history.get_strings()))
            items = [Item(text, " ".join(text.split())) for text in past]
            if text := await self._prompt.dialogs.pick("History", items):
                self._prompt.line.take()
                self._prompt.line.put(text)

        self._prompt.screen.create_background_task(search())

    def _has_choice(self, number: int) -> bool:
        card = self._prompt.desk.card
        return bool(card and number < len(card.choices))

    def _answer(self, number: int | None = None, *, with_words: bool = False) -> None:
        desk = self._prompt.desk
        assert desk.card
        card, choice = desk.card, desk.card.choices[desk.place if number is None else number]
        desk.put_aside(card)
        desk.typed()  # A key that is held down answers one card, not the next one too.
        self._prompt.actions.answer(card, choice, with_words=with_words)
        self._let_the_next_question_open()

    def _marked(self) -> board.Place | None:
        place = board.marked(self._prompt.view.reports, self._prompt.last_track)
        self._prompt.flash("" if place else "No track is on the board. /log and /diff list them.")
        return place

    def _to_board(self) -> None:
        self._prompt.track = self._prompt.last_track = self._marked()

    def _open_track(self, what: str) -> None:
        if place := self._marked():
            self._prompt.actions.open_track(place, what)
