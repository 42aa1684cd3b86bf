"""The mode under the line, and when the session is told of it."""

import asyncio
from collections.abc import Callable

from duscode.cli.repl.prompt import Prompt
from duscode.protocol.settings import Mode

MODES: dict[Mode, str] = {
    "ask": "Dus asks before edits and commands",
    "auto": "Dus works unasked, inside the sandbox",
    "plan": "Dus reads and plans, and changes nothing",
}
_SETTLING_SECONDS = 1.0


class ModeSwitch:
    """Cycling passes through modes that the owner does not want, so only the last one is sent."""

    def __init__(self, prompt: Prompt, send: Callable[[Mode], None]) -> None:
        self._prompt = prompt
        self._send = send
        self._due: asyncio.TimerHandle | None = None
        self._of_the_session = prompt.mode

    def cycle(self) -> None:
        modes = [*MODES]
        self.choose(modes[(modes.index(self._prompt.mode) + 1) % len(modes)])

    def choose(self, mode: Mode) -> None:
        if self._due:
            self._due.cancel()
        self._prompt.mode = mode
        self._due = asyncio.get_running_loop().call_later(_SETTLING_SECONDS, self.settle)

    def settle(self) -> None:
        """Send the choice now, if one is waiting."""
        if self._due:
            self._due.cancel()
            self._due = None
            self._send(self._prompt.mode)

    def follow(self, mode: Mode) -> None:
        """Show a change that a card or another client made, unless the owner is choosing."""
        if mode != self._of_the_session:
            self._of_the_session = mode
            self._prompt.mode = self._prompt.mode if self._due else mode
