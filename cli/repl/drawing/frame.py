"""Shares the terminal's rows among the reply, the board, the card, the line and its menu."""

import time
from typing import TYPE_CHECKING

from duscode.cli.repl.cards import card_rows, detail_lines, suggestion_rows
from duscode.cli.repl.drawing import board, rows
from duscode.cli.repl.drawing.scrollback import owner_mark
from duscode.cli.terminal import Line, Span
from duscode.protocol.wording import counted

if TYPE_CHECKING:
    from duscode.cli.repl.prompt import Prompt

_MODES: dict[str, Span] = {
    "plan": ("Plan mode", "bold cyan"),
    "ask": ("Ask mode", "bold green"),
    "auto": ("Auto mode", "bold magenta"),
}
_WORDS_KEYS = "Enter accepts · Alt-Enter new line · Ctrl-G editor"
_LEAST_BOARD_ROWS = 2


class Frame:
    """What the owner must act on gets its rows first. It is never taller than the window."""

    def __init__(self, prompt: "Prompt") -> None:
        self._prompt = prompt
        self._detail: tuple[object, list[Line]] = (None, [])
        self._printed: set[str] = set()
        self.above: list[Line] = []
        self.below: list[Line] = []
        self.mark: Line = []
        self.input_rows = 1

    def compose(self, width: int, height: int) -> None:
        prompt, now = self._prompt, time.time()
        view, dialog = prompt.view, prompt.dialogs.open
        rule: Line = [("─" * width, "dim")]
        self.mark = owner_mark("" if dialog else prompt.chip, width)
        self.input_rows = max(height // 3, 1)
        self.below = [rule, *self._under_the_line(width, height // 2)]
        title = rows.wrap([[(dialog.title, "bold")]], width) if dialog else []
        head = [rule, *title]
        room = height - 1 - len(head) - self._typed_rows(width) - len(self.below)
        card = _spaced(self._card(width, room - 1 - _LEAST_BOARD_ROWS))
        doing = _spaced(self._doing(width, now))
        room -= len(card) + len(doing)
        extras = [rows.fit(line, width) for line in view.extras[: max(room // 3, 0)]]
        most = min(room - len(extras) - 1, max(height // 2, 8))
        team = _spaced(
            [*board.board_rows(view.reports, prompt.last_track, width, most, now), *extras]
        )
        writing = [rows.fit(line, width) for line in _last(list(view.writing), room - len(team))]
        if 0 < len(writing) < len(view.writing):
            writing[0] = [("  …", "dim")]
        spare = height - 1 - len(self.below)
        self.above = _last([*writing, *doing, *team, *card, *head], spare)

    def _typed_rows(self, width: int) -> int:
        dialogs = self._prompt.dialogs
        lines = (dialogs.buffer if dialogs.open else self._prompt.line.buffer).document.lines
        needed = sum(
            (rows.cells([line]) + rows.cells(self.mark)) // (width - 1) + 1
            for line in lines[: self.input_rows]
        )
        return min(needed, self.input_rows)

    def _doing(self, width: int, now: float) -> list[Line]:
        view, running = self._prompt.view, self._prompt.running
        if self._prompt.sending and not view.doing:
            return [rows.fit([("… ", "cyan"), (self._prompt.sending[-1], "dim")], width)]
        if not view.doing:
            return [[(f"… /{running[-1]} · Esc interrupts", "dim")]] if running else []
        seconds = f" {now - view.since:.0f} s ·" if view.since else ""
        after = (f" {seconds} Esc interrupts", "dim")
        what = rows.fit([view.doing], max(width - 2 - rows.cells([after]), 10))
        return [rows.fit([(f"{board.spinner(now)} ", "cyan"), *what, after], width)]

    def _card(self, width: int, room: int) -> list[Line]:
        """A detail that does not fit goes to the scrollback, whole, before a key can answer."""
        prompt = self._prompt
        if not (card := prompt.desk.card) or prompt.dialogs.open:
            offer = None if prompt.dialogs.open else prompt.desk.suggestion
            return suggestion_rows(offer, width) if offer else []
        if self._detail[0] != (card, width):
            wrapped = rows.wrap(detail_lines(card), width - 4)
            self._detail = ((card, width), [[("│ ", "dim"), *row] for row in wrapped])
        detail: list[Line] = self._detail[1][: max(room, 0) + 1]
        has_keys = prompt.focus == "card"
        is_empty = not prompt.line.buffer.text
        whole = card_rows(prompt.desk, detail, width, has_keys=True, is_typing=False)
        if len(whole) > room and detail:
            detail = [[("  It is shown in full above.", "dim")]]
            if card.id not in self._printed:
                self._printed.add(card.id)
                prompt.print([[], [(card.question, "bold")], *self._detail[1]])
        return card_rows(prompt.desk, detail, width, has_keys=has_keys, is_typing=not is_empty)

    def _under_the_line(self, width: int, room: int) -> list[Line]:
        prompt = self._prompt
        if dialog := prompt.dialogs.open:
            keys = "Type to search · ↑↓ · Enter chooses" if dialog.menu else _WORDS_KEYS
            listed = dialog.menu.rows(width, room - 1) if dialog.menu else []
            return [*listed, rows.fit([(f"  {keys} · Esc goes back", "dim")], width)]
        if prompt.focus == "menu" and prompt.completion.menu:
            return prompt.completion.menu.rows(width, room)
        if words := board.TRACK_KEYS if prompt.track else prompt.hint:
            return [rows.fit([f"  {words}"], width)]
        return [self._status(width)]

    def _status(self, width: int) -> Line:
        prompt = self._prompt
        view, desk = prompt.view, prompt.desk
        left: list[Span] = [("  ", ""), _MODES[prompt.mode], (" (Shift-Tab)", "dim")]
        if desk.open_count and not desk.card:
            left.append((f" · {counted(desk.open_count, 'card')} open (Tab)", "bold magenta"))
        else:
            count = len(board.places(view.reports))
            keys = (" · Ctrl-T track" if count > 1 else "") + board.HINT if count else " · /help"
            if count and rows.cells([*left, keys, view.cost]) + 2 > width:
                left.pop()
            left.append((keys, "dim"))
        room = width - rows.cells(left) - len(view.cost) - 5
        branch = rows.plain(rows.fit([view.branch], room)) if room > 8 else ""
        return rows.apart(left, [(" · ".join(filter(None, [branch, view.cost])), "dim")], width)


def _spaced(lines: list[Line]) -> list[Line]:
    return [[], *lines] if lines else []


def _last(lines: list[Line], count: int) -> list[Line]:
    return lines[-count:] if count > 0 else []
