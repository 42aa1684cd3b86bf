"""What becomes of a line once it is entered: a command, a skill's chip, or a message to Dus."""

import asyncio
from typing import TYPE_CHECKING

from duscode.cli.repl.commands import slash
from duscode.cli.repl.drawing.scrollback import owner_rows
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_TURN_SECONDS = 0.3


def submit(repl: "Repl", text: str) -> None:
    """A message takes the chip with it, and a command leaves it for the next one."""
    name, typed, *_ = (*text.split(maxsplit=1), "", "")
    if name.startswith("/") and "/" not in name[1:]:
        repl.start(_command(repl, text, name[1:].lower(), typed))
    else:
        chip, repl.prompt.chip = repl.prompt.chip, ""
        repl.start(send(repl, f"/{chip} {text}".rstrip() if chip else text))


async def send(repl: "Repl", text: str, *, queued: bool = False) -> None:
    """Words that could not be sent go back into the line."""
    from duscode.cli.repl.commands import welcome

    prompt = repl.prompt
    repl.modes.settle()
    prompt.sending.append(text)
    is_sent, pasted = False, prompt.line.pasted
    try:
        if await repl.call(welcome.has_engine) or await welcome.set_up(repl):
            await welcome.ask_for_a_lapsed_key(repl)
            if not queued:
                await _await_its_turn(repl, text)
            await repl.call(lambda client: (client.queue if queued else client.say)(text, pasted))
            is_sent = True
    finally:
        prompt.sending.remove(text)
        if not is_sent and not prompt.line.buffer.text:
            prompt.line.put(f"/queue {text}" if queued else text)


async def _command(repl: "Repl", text: str, name: str, typed: str) -> None:
    prompt = repl.prompt
    if handler := slash.handler_of(name):
        prompt.screen.print([[], *owner_rows(repl.mask(text), prompt.screen.width)])
        repl.modes.settle()
        await handler(repl, typed)
        return
    from duscode.cli.repl.commands.skills import skills_of

    skills = [skill.name for skill in await asyncio.to_thread(skills_of(repl.places).all)]
    if name not in skills:
        if typed and not prompt.line.buffer.text:
            prompt.line.put(text)
        hint = suggest(name, [*skills, *(each.name for each in slash.COMMANDS)])
        raise UsageError(f"`/{name}` is no command or skill.{hint or ' / lists them.'}")
    if typed:
        await send(repl, f"/{name} {typed}")
    else:
        prompt.chip = name


async def _await_its_turn(repl: "Repl", text: str) -> None:
    while await repl.call(lambda client: client.must_wait(text)):
        skill = text.split()[0]
        repl.tell([[f"{skill} only reads, so it starts here once the open request has ended."]])
        while await repl.call(lambda client: client.has_open_request()):
            await asyncio.sleep(_TURN_SECONDS)
