"""One session on the screen: it turns what the keys ask for into calls of the session's client."""

import asyncio
import contextlib
import io
import os
import signal
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from duscode.cli.main import explain
from duscode.cli.repl import sending
from duscode.cli.repl.answers import answer
from duscode.cli.repl.children import Children
from duscode.cli.repl.commands import sessions, slash
from duscode.cli.repl.completion import project_files
from duscode.cli.repl.drawing import board
from duscode.cli.repl.drawing.scrollback import in_slashes, problem_rows
from duscode.cli.repl.keys import Bindings
from duscode.cli.repl.line import TypedHistory
from duscode.cli.repl.menu import Item
from duscode.cli.repl.mode import ModeSwitch
from duscode.cli.repl.prompt import Prompt
from duscode.cli.repl.view import View
from duscode.cli.repl.watcher import Watcher
from duscode.cli.session.client import SessionClient
from duscode.cli.terminal import Line
from duscode.protocol.errors import DuscodeError
from duscode.protocol.inbox.cards import Card, Choice
from duscode.protocol.settings import Mode

T = TypeVar("T")


class Repl:
    def __init__(self, client: SessionClient, *, picks_session: bool = False) -> None:
        self._shared = client
        self.session = client.session
        folder = Path(self.session.folder)
        self.folder = folder if folder.is_dir() else client.workspace.project.checkout
        client.workspace.inherited = os.environ  # A key that is pasted later reaches every twin.
        self._picks_session = picks_session
        self._calls = ThreadPoolExecutor(1)
        self.places = client.workspace.places
        history = TypedHistory(self.places.state / "typed.jsonl", self.mask)
        self.prompt = Prompt(self, history, self.session.mode)
        self.prompt.completion.commands.items = slash.items()
        Bindings(self.prompt)
        self._screen = self.prompt.screen
        self.watcher = Watcher(client, lambda: self._screen.width, self._from_watcher)
        self.children = Children(self)
        self.modes = ModeSwitch(self.prompt, self._send_mode)
        self.next: str | None = None
        """The session that the owner left this one for, or `new`."""

    def run(self) -> None:
        """Returns once the owner has left. A line that was half typed is kept in the history."""
        said = _Said(self.tell)
        try:
            with contextlib.redirect_stderr(said), contextlib.suppress(EOFError):
                self._screen.run(self._begin, set_exception_handler=False)
        finally:
            self.prompt.line.take()
            self.modes.settle()
            self._calls.shutdown()
            self.watcher.close()
            with contextlib.suppress(OSError):
                self._screen.close()

    # What the keys ask for.

    def submit(self, text: str) -> None:
        sending.submit(self, text)

    def answer(self, card: Card, choice: Choice, *, with_words: bool) -> None:
        self.start(answer(self, card, choice, with_words=with_words))

    def interrupt(self) -> None:
        if self.children.running and not self.prompt.view.doing:
            self.children.running[-1].interrupt()
        else:
            self.start(self._interrupt())

    def cycle_mode(self) -> None:
        self.modes.cycle()

    def open_track(self, place: board.Place, what: str) -> None:
        run, name = place
        self.tell([[(name, "bold"), (f"  {what}", "dim")]])
        if what == "findings":
            self.prompt.print(board.findings(self.prompt.view.reports, place))
        else:
            self.start(self.children.run([what, name, "--run", run], gap=False))

    def commands(self) -> list[Item[str]]:
        from duscode.cli.repl.commands.skills import sections

        found = sections(self.folder)
        manage, *commands = slash.items()
        return [*found["Your skills"], manage, *found["For you"], *commands, *found["All skills"]]

    def files(self) -> list[str]:
        return project_files(self.session)

    # What commands are made of.

    def start(self, work: Awaitable[object]) -> None:
        """Its failure is told in the scrollback, and ends nothing else."""

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self._screen.print(problem_rows(explain(error), self._screen.width))
            self.watcher.look_again()
            self.prompt.redraw()

        self._screen.create_background_task(guarded())

    def call(self, act: Callable[[SessionClient], T]) -> Awaitable[T]:
        """Calls are made in order, on one thread, and finish even if the owner leaves."""
        return asyncio.shield(asyncio.wrap_future(self._calls.submit(lambda: act(self._client))))

    def tell(self, lines: Sequence[Line]) -> None:
        self.prompt.print([[], *lines])

    def mask(self, text: str) -> str:
        from duscode.actors.guards.masking import Masker

        with contextlib.suppress(DuscodeError):  # `/settings` must work while they are broken.
            return self._shared.workspace.admission.mask(text)
        return Masker.of(os.environ).mask(text)

    async def leave(self, then: str | None = None) -> None:
        self.next = then
        if not self._screen.is_done:
            self._screen.exit()

    @cached_property
    def _client(self) -> SessionClient:
        self.watcher.attached.wait()
        return self._shared.twin()

    def _begin(self) -> None:
        self._loop = loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, lambda: self.start(self.leave()))
        loop.set_exception_handler(self._tell_failure)
        self.start(self._behind_the_prompt())

    async def _behind_the_prompt(self) -> None:
        self.watcher.start()
        if self._picks_session:
            await sessions.resume(self, "")
        self.prompt.completion.commands.refresh()
        is_set_up = await self.call(_load)
        self.start(self.call(_connect))
        # Someone who is already typing is asked when they send it.
        if not (is_set_up or self.prompt.line.buffer.text or self.prompt.sending or self.next):
            await slash.later("welcome.set_up")(self, "")

    def _from_watcher(self, lines: list[Line], view: View | None) -> None:
        text = self._screen.painted(lines)

        def show() -> None:
            self._screen.write(text)
            if view:
                self._take(view)

        with contextlib.suppress(RuntimeError):  # The owner has just left.
            self._loop.call_soon_threadsafe(show)

    def _take(self, view: View) -> None:
        if view.mode:
            self.modes.follow(view.mode)
        self.prompt.show(view)
        waits = "Needs you · " if self.prompt.desk.open_count else ""
        self._screen.name_window(f"{waits}dus · {view.title or self.folder.name}")

    async def _interrupt(self) -> None:
        if not await self.call(lambda client: client.interrupt()) and self.prompt.view.reports:
            self.prompt.flash("Dus is idle. /stop stops the workers.")

    def _send_mode(self, mode: Mode) -> None:
        sent = self._calls.submit(lambda: self._client.set_mode(mode))
        if self._screen.is_running:
            self.start(asyncio.shield(asyncio.wrap_future(sent)))

    def _tell_failure(self, _: object, context: dict[str, object]) -> None:
        if isinstance(error := context.get("exception"), Exception):
            self._screen.print(problem_rows(explain(error), self._screen.width))


class _Said(io.TextIOBase):
    """Stands in for standard error, where shared code writes its notes."""

    def __init__(self, tell: Callable[[list[Line]], None]) -> None:
        self._tell = tell

    def write(self, text: str) -> int:
        if text.strip():
            self._tell([in_slashes([text.rstrip()])])
        return len(text)


def _load(client: SessionClient) -> bool:
    """All that the first reply would wait for. Returns whether an engine is chosen."""
    import duscode.cli.repl.drawing.markdown  # noqa: F401
    from duscode.cli.repl.commands.welcome import has_engine

    return has_engine(client)


def _connect(client: SessionClient) -> None:
    from duscode.cli.repl.commands.welcome import warm_engine

    client.workspace.connect()
    client.carry_on(stopped=False)
    warm_engine(client.workspace)
