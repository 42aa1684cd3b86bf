"""The card on the screen, and the rule that keeps typing from answering it."""

import re
from collections.abc import Callable, Sequence

from duscode.cli.repl.drawing import rows
from duscode.cli.repl.view import SUGGESTION
from duscode.cli.terminal import Line, safe_output
from duscode.protocol.inbox.cards import Card, Choice
from duscode.protocol.wording import one_line

PAUSE_SECONDS = 0.8
"""No key answers a card until the typing has paused for this long."""
GLANCE_SECONDS = 0.35
"""No one has read a card sooner, so a key that comes sooner was meant for something else."""
_ADVICE_ON_TEXT = re.compile("; the text .*")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class CardDesk:
    """Shows the oldest open card. It keeps its place on the screen until it is closed.

    A suggestion is only mentioned, until the owner turns to it.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._open: Sequence[Card] = ()
        self._put_aside: set[str] = set()
        self._ready_at = self._seen_at = 0.0
        self.card: Card | None = None
        self.place = 0
        self.has_focus = False
        """The owner has turned to it, perhaps leaving a line half typed."""

    def update(self, cards: Sequence[Card]) -> None:
        self._open = cards
        self._put_aside &= {card.id for card in cards}
        waiting = [card for card in cards if card.id not in self._put_aside]
        if self.card not in waiting:
            self._show(next((card for card in waiting if card.kind != SUGGESTION), None))

    def put_aside(self, card: Card) -> None:
        self._put_aside.add(card.id)
        self.update(self._open)

    def bring_back(self, card: Card | None = None) -> None:
        """With none named, all but suggestions."""
        wanted = [card] if card else [each for each in self._open if each.kind != SUGGESTION]
        self._put_aside -= {each.id for each in wanted}
        self.update(self._open)

    def turn(self) -> None:
        """To the card on the screen and back, or else to one that waits."""
        if self.card:
            self.has_focus = not self.has_focus and self._clock() >= self._seen_at
            return
        self.bring_back()
        self._show(self.card or self.suggestion)
        self.has_focus = bool(self.card)

    @property
    def suggestion(self) -> Card | None:
        offers = (card for card in reversed(self._open) if card.kind == SUGGESTION)
        return next((card for card in offers if card.id not in self._put_aside), None)

    @property
    def open_count(self) -> int:
        return sum(card.kind != SUGGESTION for card in self._open)

    def typed(self) -> None:
        """A key went to something other than the card."""
        self._ready_at, self.has_focus = self._clock() + PAUSE_SECONDS, False

    def ready_in(self) -> float:
        return max(self._ready_at - self._clock(), 0)

    def takes_keys(self, *, line_is_empty: bool) -> bool:
        return bool(self.card) and (self.has_focus or (line_is_empty and not self.ready_in()))

    def move(self, step: int) -> None:
        self.place = (self.place + step) % len(self.card.choices) if self.card else 0

    def _show(self, card: Card | None) -> None:
        if card != self.card:
            self.card, self.has_focus, self._seen_at = card, False, self._clock() + GLANCE_SECONDS
            self._ready_at = max(self._ready_at, self._seen_at)
            self.place = [c.id for c in card.choices].index(card.recommended) if card else 0


def label_of(choice: Choice) -> str:
    """Without its advice on the text of `dus answer`, since here a dialog asks for that."""
    return _ADVICE_ON_TEXT.sub("", choice.label)


def detail_lines(card: Card) -> list[Line]:
    """An approval shows every character of what it approves."""
    detail = card.detail if card.kind == "approval" else safe_output(card.detail)
    return diff_lines(detail.rstrip()) if detail.strip() else []


def diff_lines(text: str, *, is_diff: bool = False) -> list[Line]:
    """Coloured if it is a diff, and plain if it is not."""
    is_diff = is_diff or text.startswith(("@@ ", "--- ", "diff ")) or "\n@@ " in text
    return [[(line, _DIFF_STYLES.get(line[:1], "") * is_diff)] for line in text.split("\n")]


def card_rows(
    desk: CardDesk, detail: list[Line], width: int, *, has_keys: bool, is_typing: bool
) -> list[Line]:
    """Its choices show only while a key would take one."""
    card, inner = desk.card, width - 2
    assert card
    body = rows.wrap([[(card.question, "bold")]], inner)
    if has_keys:
        body += [*detail, *_choices(card, desk.place, inner)]
        keys = f"Enter or 1-{len(card.choices)} answers · ↑↓ · → adds words · Esc later"
        body.append(rows.fit([(keys, "dim")], inner))
    else:
        body += [] if is_typing else detail
        body.append([("Keep typing, or press Tab to answer." if is_typing else "…", "dim")])
    more = f" · 1 of {desk.open_count} cards" if desk.open_count > 1 else ""
    about = " · ".join(filter(None, [card.track, card.kind.replace("_", " ")]))
    title = rows.fit([("Needs you", "bold magenta"), (f"  {about}{more}", "dim")], inner)
    shown = body if card.kind == SUGGESTION else [title, *body]
    return [[("▌ ", "magenta"), *row] for row in shown]


def suggestion_rows(card: Card, width: int) -> list[Line]:
    keys = (f"  Tab: {' / '.join(map(label_of, card.choices))}", "dim")
    return rows.hang([("◆ ", "magenta")], [[one_line(card.question, 300), keys]], width)


def _choices(card: Card, place: int, width: int) -> list[Line]:
    found: list[Line] = []
    for number, choice in enumerate(card.choices):
        style = "bold cyan" if number == place else ""
        mark = (" (recommended)" if choice.id == card.recommended else "", "green")
        first = (f"{'›' if number == place else ' '} {number + 1}. ", style)
        found += rows.hang([first], [[(label_of(choice), style), mark]], width)
    return found
