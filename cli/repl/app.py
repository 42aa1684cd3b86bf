"""One session on the screen: it turns what the keys ask for into calls of the session's client."""

import asyncio
import contextlib
import io
import os
import signal
import subprocess
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from prompt_toolkit.application import run_in_terminal

from duscode.cli import pages
from duscode.cli.main import explain
from duscode.cli.repl import board, slash
from duscode.cli.repl.answers import answer
from duscode.cli.repl.child import Child, command_line
from duscode.cli.repl.completion import project_files
from duscode.cli.repl.keys import Bindings
from duscode.cli.repl.line import TypedHistory
from duscode.cli.repl.menu import Item
from duscode.cli.repl.prompt import Prompt
from duscode.cli.repl.scrollback import Scrollback, in_slashes, owner_rows, problem_rows
from duscode.cli.repl.view import View
from duscode.cli.repl.watcher import ENTRIES_AT_RESUME, Watcher
from duscode.cli.session import SessionClient
from duscode.cli.terminal import Line
from duscode.protocol.documents import suggest
from duscode.protocol.environment import keys_in
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.inbox.cards import Card, Choice
from duscode.protocol.settings import Mode

T = TypeVar("T")
_MODE_SECONDS = 1.0
"""Cycling passes through modes that the owner does not want, so only the last one is sent."""
_TURN_SECONDS = 0.3


class Repl:
    def __init__(self, client: SessionClient, *, picks_session: bool = False) -> None:
        self._shared = client
        self._session = client.session
        folder = Path(self._session.folder)
        self._folder = folder if folder.is_dir() else client.workspace.project.checkout
        client.workspace.inherited = os.environ  # A key that is pasted later reaches every twin.
        self._picks_session = picks_session
        self._calls = ThreadPoolExecutor(1)
        self.places = client.workspace.places
        history = TypedHistory(self.places.state / "typed.jsonl", self._mask)
        self.prompt = Prompt(self, history, self._session.mode)
        self.prompt.completion.commands.items = slash.items()
        Bindings(self.prompt)
        self._screen = self.prompt.screen
        self._watcher = Watcher(client, lambda: self._screen.width, self._from_watcher)
        self._children: list[Child] = []
        self._mode_due: asyncio.TimerHandle | None = None
        self._known_mode = self._session.mode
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
            self._send_mode()
            self._calls.shutdown()
            self._watcher.close()
            with contextlib.suppress(OSError):
                self._screen.close()

    # What the keys ask for.

    def submit(self, text: str) -> None:
        name, _, typed = text.replace("\n", " ", 1).partition(" ")
        is_command = name.startswith("/") and "/" not in name[1:]
        chip, self.prompt.chip = self.prompt.chip, self.prompt.chip * is_command
        if is_command:
            self.start(self._command(text, name[1:], typed.strip()))
        else:
            self.start(self.send(f"/{chip} {text}".rstrip() if chip else text))

    def answer(self, card: Card, choice: Choice, *, with_words: bool) -> None:
        self.start(answer(self, card, choice, with_words=with_words))

    def interrupt(self) -> None:
        if self._children and not self.prompt.view.doing:
            self._children[-1].interrupt()
        else:
            self.start(self._interrupt())

    def cycle_mode(self) -> None:
        modes = [*slash.MODES]
        self.choose_mode(modes[(modes.index(self.prompt.mode) + 1) % len(modes)])

    def open_track(self, place: board.Place, what: str) -> None:
        run, name = place
        self.tell([[(name, "bold"), (f"  {what}", "dim")]])
        if what == "findings":
            self.prompt.print(board.findings(self.prompt.view.reports, place))
        else:
            self.start(self.run_dus([what, name, "--run", run], gap=False))

    def commands(self) -> list[Item[str]]:
        from duscode.cli.repl.skills import sections

        found = sections(self._folder)
        manage, *commands = slash.items()
        return [*found["Your skills"], manage, *found["For you"], *commands, *found["All skills"]]

    def files(self) -> list[str]:
        return project_files(self._session)

    # What commands are made of.

    def start(self, work: Awaitable[object]) -> None:
        """Its failure is told in the scrollback, and ends nothing else."""

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self._screen.print(problem_rows(explain(error), self._screen.width))
            self._watcher.look_again()
            self.prompt.redraw()

        self._screen.create_background_task(guarded())

    def call(self, act: Callable[[SessionClient], T]) -> Awaitable[T]:
        """Calls are made in order, on one thread, and finish even if the owner leaves."""
        return asyncio.shield(asyncio.wrap_future(self._calls.submit(lambda: act(self._client))))

    def tell(self, lines: Sequence[Line]) -> None:
        self.prompt.print([[], *lines])

    async def send(self, text: str, *, queued: bool = False) -> None:
        """Words that could not be sent go back into the line."""
        from duscode.cli.repl import welcome

        self._send_mode()
        self.prompt.sending.append(text)
        is_sent, pasted = False, self.prompt.line.pasted
        try:
            if await self.call(welcome.has_engine) or await welcome.set_up(self):
                if not queued:
                    await self._await_its_turn(text)
                await self.call(
                    lambda client: (client.queue if queued else client.say)(text, pasted)
                )
                is_sent = True
        finally:
            self.prompt.sending.remove(text)
            if not is_sent and not self.prompt.line.buffer.text:
                self.prompt.line.put("/queue " * queued + text)

    def choose_mode(self, mode: Mode) -> None:
        if self._mode_due:
            self._mode_due.cancel()
        self.prompt.mode = mode
        self._mode_due = asyncio.get_running_loop().call_later(_MODE_SECONDS, self._send_mode)

    async def run_dus(self, words: list[str], *, gap: bool = True) -> None:
        child = Child(words, self._folder)
        self._children.append(child)
        self.prompt.running.append(child.name)
        lead: list[Line] = [[]] * gap

        def show(lines: list[Line]) -> None:
            if lines:
                self.prompt.print([*lead, *lines])
                lead.clear()

        try:
            await child.relay(show)
        finally:
            self._children.remove(child)
            self.prompt.running.remove(child.name)
        await self.call(lambda client: client.workspace.reload_settings())

    async def run_dus_in_front(self, words: list[str]) -> None:
        def run() -> None:
            print(flush=True)
            subprocess.run(command_line(words), cwd=self._folder, check=False)

        await run_in_terminal(run, in_executor=True)

    async def set_up(self) -> None:
        from duscode.cli.repl import welcome

        await welcome.set_up(self)

    async def earlier(self) -> None:
        if not (before := self._watcher.earliest):
            raise UsageError("All of this conversation has been shown.")
        page = await self.call(lambda client: client.conversation(ENTRIES_AT_RESUME * 4, before))
        self._watcher.earliest, past, width = page.start, Scrollback(), self._screen.width
        lines = [*past.add(page.entries, width), *past.end_reply(width)]
        self._screen.print([[], [("Earlier", "bold")], *lines, [], [("End of earlier", "bold")]])

    async def resume(self) -> None:
        found = await self.call(lambda _: SessionClient.sessions(self._folder))
        items = [
            Item(
                s.id,
                s.title or s.id,
                f"{each.state.replace('_', ' ')} · {pages.ago(s.active)} · {each.branch or s.id}",
            )
            for each in found
            if (s := each.session).id != self._session.id
        ]
        if not items:
            self.tell([["There is no other session in this project."]])
        elif chosen := await self.prompt.dialogs.pick("Resume a session", items):
            await self.leave(chosen)

    async def leave(self, then: str | None = None) -> None:
        self.next = then
        if not self._screen.is_done:
            self._screen.exit()

    @cached_property
    def _client(self) -> SessionClient:
        self._watcher.attached.wait()
        return self._shared.twin()

    def _begin(self) -> None:
        self._loop = loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, lambda: self.start(self.leave()))
        loop.set_exception_handler(self._tell_failure)
        self.start(self._behind_the_prompt())

    async def _behind_the_prompt(self) -> None:
        self._watcher.start()
        if self._picks_session:
            await self.resume()
        self.prompt.completion.commands.refresh()
        is_set_up = await self.call(_load)
        self.start(self.call(_connect))
        # Someone who is already typing is asked when they send it.
        if not (is_set_up or self.prompt.line.buffer.text or self.prompt.sending or self.next):
            await self.set_up()

    def _from_watcher(self, lines: list[Line], view: View | None) -> None:
        text = self._screen.painted(lines)

        def show() -> None:
            self._screen.write(text)
            if view:
                self._take(view)

        with contextlib.suppress(RuntimeError):  # The owner has just left.
            self._loop.call_soon_threadsafe(show)

    def _take(self, view: View) -> None:
        if view.mode and view.mode != self._known_mode:
            self._known_mode = view.mode
            self.prompt.mode = self.prompt.mode if self._mode_due else view.mode
        self.prompt.show(view)
        waits = "Needs you · " * bool(self.prompt.desk.open_count)
        self._screen.name_window(f"{waits}dus · {view.title or self._folder.name}")

    async def _command(self, text: str, name: str, typed: str) -> None:
        if handler := slash.handler_of(name):
            self._screen.print([[], *owner_rows(self._mask(text), self._screen.width)])
            self._send_mode()
            await handler(self, typed)
            return
        from duscode.cli.repl.skills import skills_of

        skills = [skill.name for skill in await asyncio.to_thread(skills_of(self.places).all)]
        if name not in skills:
            if typed and not self.prompt.line.buffer.text:
                self.prompt.line.put(text)
            hint = suggest(name, [*skills, *(each.name for each in slash.COMMANDS)])
            raise UsageError(f"`/{name}` is no command or skill.{hint or ' / lists them.'}")
        if typed:
            await self.send(text)
        else:
            self.prompt.chip = name

    async def _await_its_turn(self, text: str) -> None:
        while await self.call(lambda client: client.must_wait(text)):
            skill = text.split()[0]
            self.tell([[f"{skill} only reads, so it starts here once the open request has ended."]])
            while await self.call(lambda client: client.has_open_request()):
                await asyncio.sleep(_TURN_SECONDS)

    async def _interrupt(self) -> None:
        if not await self.call(lambda client: client.interrupt()) and self.prompt.view.reports:
            self.prompt.flash("Dus is idle. /stop stops the workers.")

    def _send_mode(self) -> None:
        if self._mode_due:
            self._mode_due.cancel()
            self._mode_due, mode = None, self.prompt.mode
            sent = self._calls.submit(lambda: self._client.set_mode(mode))
            if self._screen.is_running:
                self.start(asyncio.shield(asyncio.wrap_future(sent)))

    def _mask(self, text: str) -> str:
        from duscode.actors.guards.masking import Masker

        with contextlib.suppress(DuscodeError):  # `/settings` must work while they are broken.
            return self._shared.workspace.admission.mask(text)
        return Masker(keys_in(os.environ).values()).mask(text)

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
    import duscode.cli.repl.markdown  # noqa: F401
    from duscode.cli.repl.welcome import has_engine

    return has_engine(client)


def _connect(client: SessionClient) -> None:
    client.workspace.connect()
    client.carry_on(stopped=False)
