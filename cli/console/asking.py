"""Asks a card on the terminal, where one key answers it."""

import os
import select
import sys
import termios
import tty
from collections.abc import Callable

from duscode.cli import pages
from duscode.cli.terminal import Line, show
from duscode.protocol.inbox.cards import Answer, Card

_KEYS = "Enter takes the recommendation, a number chooses, t adds text, l leaves it for later"


def ask(card: Card, still_wanted: Callable[[], bool]) -> Answer | None:
    """None if the owner leaves it, or it is answered elsewhere meanwhile."""
    lines = pages.card_page(card, brief=card.kind != "approval", keys=True)
    prompt: list[Line] = [[], *lines, [(_KEYS, "dim")]]
    by_key = {str(number): choice.id for number, choice in enumerate(card.choices, 1)}
    by_key["\n"] = card.recommended
    text = ""
    while (key := _next_key(prompt, {*by_key, "t", "l"}, still_wanted)) == "t":
        text, prompt = _read_text(), [[("Now choose.", "dim")]]
    return Answer(card.id, by_key[key], text) if key in by_key else None


def _next_key(prompt: list[Line], keys: set[str], still_wanted: Callable[[], bool]) -> str:
    before = termios.tcgetattr(0)
    # This also discards what was typed before the card appeared, which is no answer to it.
    tty.setcbreak(0, termios.TCSAFLUSH)
    try:
        show(prompt, sys.stderr)
        while still_wanted():
            if select.select([0], [], [], 0.2)[0]:
                typed = os.read(0, 1024).decode(errors="replace").replace("\r", "\n")
                if typed in keys or not typed:
                    return typed
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)
    return ""


def _read_text() -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    try:
        return session.prompt("Text for the worker: ", handle_sigint=False)
    except (EOFError, KeyboardInterrupt):
        return ""
