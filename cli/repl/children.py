"""The `dus` commands that a REPL runs for its owner, behind the prompt or in front of it."""

import shlex
import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING

from prompt_toolkit.application import run_in_terminal

from duscode.cli.repl.child import Child, command_line
from duscode.cli.terminal import Line
from duscode.protocol.errors import UsageError

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_VERBS_THAT_ASK = ("edit", "login")


def split(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError as error:
        raise UsageError(f"{error}. Close the quote, or put a backslash before it.") from None


class Children:
    """The commands that one REPL runs, in its session's folder."""

    def __init__(self, repl: "Repl") -> None:
        self._repl = repl
        self.running: list[Child] = []

    async def run(self, words: Sequence[str], *, gap: bool = True, result: bool = True) -> None:
        """Its output goes to the scrollback, after a blank row unless told otherwise."""
        prompt, child = self._repl.prompt, Child(words, self._repl.folder)
        self.running.append(child)
        prompt.running.append(child.name)
        lead: list[Line] = [[]] * gap

        def show(lines: list[Line]) -> None:
            if lines:
                prompt.print([*lead, *lines])
                lead.clear()

        try:
            await child.relay(show, result=result)
        finally:
            self.running.remove(child)
            prompt.running.remove(child.name)
        await self._repl.call(lambda client: client.workspace.reload_settings())

    async def run_in_front(self, words: Sequence[str]) -> None:
        """It has the keyboard until it ends."""

        def run() -> None:
            self._repl.prompt.screen.flush()
            print(flush=True)
            subprocess.run(command_line(words), cwd=self._repl.folder, check=False)

        await run_in_terminal(run, in_executor=True)

    async def run_typed(self, words: Sequence[str], typed: str) -> None:
        """With the arguments that the owner typed, and in front if those open an editor or ask."""
        more = split(typed)
        asks = more and more[0] in _VERBS_THAT_ASK
        await (self.run_in_front if asks else self.run)([*words, *more])
