"""A card, as lines for a terminal."""

from collections.abc import Iterator

from duscode.cli.terminal import Line, safe_output
from duscode.protocol.inbox.cards import Card

_FIRST_LINES = 3
"""A conflict gives its reason first, and a log its failure last."""
_DETAIL_LINES = 24


def card_page(card: Card, *, brief: bool = False, keys: bool = False) -> Iterator[Line]:
    """An approval always shows all of what it approves, unless it is only being listed."""
    yield [(f"Card {card.id}", "bold"), (f"  {card.kind}  {card.run or ''}", "dim")]
    yield [card.question]
    detail = card.detail if card.kind == "approval" else safe_output(card.detail)
    lines = detail.rstrip().split("\n") if detail else []
    if brief and len(lines) > _DETAIL_LINES:
        left_out = f"[{len(lines) - _DETAIL_LINES} more lines: `dus cards` shows all]"
        lines = [*lines[:_FIRST_LINES], left_out, *lines[_FIRST_LINES - _DETAIL_LINES :]]
    yield from ((("  │ ", "dim"), line) for line in lines)
    for number, choice in enumerate(card.choices, 1):
        how = f"[{number}]" if keys else f"dus answer {card.id} {choice.id}"
        mark = " (recommended)" if choice.id == card.recommended else ""
        yield [f"  {how}".ljust(6 if keys else 33), choice.label, (mark, "green")]
