"""One session with a running agent, for a caller that has no event loop.

The loop turns only inside these methods. In between, the agent waits for its answers.
"""

import asyncio
import contextlib
import math
import socket
from collections.abc import Coroutine, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import acp
from acp import schema
from pydantic import ValidationError

from duscode.actors.drivers.acp.events import Acted, Action, Asked, Costed, Finished, Said
from duscode.actors.drivers.acp.failures import AgentFailure, Fault, failure_from
from duscode.actors.drivers.acp.presets import Preset
from duscode.actors.drivers.mcp.offering import SERVER_NAME, Called, bridge_to, offer
from duscode.actors.drivers.mcp.wire import ToolSpec

Event = Said | Acted | Asked | Called | Costed | Finished
_Events = asyncio.Queue[Event | Exception]
_Opened = schema.NewSessionResponse | schema.LoadSessionResponse
_Result = TypeVar("_Result")


class Session:
    """Every method but `close` may raise `AgentFailure`."""

    def __init__(self, preset: Preset, channel: socket.socket, *, unasked: bool) -> None:
        """`unasked` is for an agent that may do all that the sandbox lets it."""
        self._mode = (unasked and preset.unasking_mode) or preset.asking_mode
        self.id = ""
        self._preset, self._channel = preset, channel
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._held = contextlib.AsyncExitStack()
        self._events: _Events = asyncio.Queue()

    def open(
        self, folder: Path, earlier: str, tools: Sequence[ToolSpec], at: Path, seconds: float
    ) -> bool:
        """Whether the `earlier` session was loaded. If not, this is a new one."""
        opening = self._open(str(folder), earlier, tools, at)
        return self._runner.run(_sorted(asyncio.wait_for(opening, seconds)))

    def prompt(self, text: str) -> None:
        """Starts a turn, whose last event is `Finished`."""
        while not self._events.empty():  # A session that is loaded replays its history.
            self._events.get_nowait()
        self._turn = self._runner.get_loop().create_task(self._prompt(text))

    def next_event(self, seconds: float) -> Event | None:
        try:
            event = self._runner.run(asyncio.wait_for(self._events.get(), seconds))
        except TimeoutError:
            return None
        if isinstance(event, Exception):
            raise event
        return event

    def cancel(self) -> None:
        self._runner.run(_sorted(self._cancel()))

    def close(self) -> None:
        with self._channel, self._runner, contextlib.suppress(OSError):
            self._runner.run(self._held.aclose())

    async def _open(self, folder: str, earlier: str, tools: Sequence[ToolSpec], at: Path) -> bool:
        self._held.callback((await offer(tools, at, self._events.put_nowait)).close)
        reader, writer = await asyncio.open_unix_connection(sock=self._channel)
        self._held.callback(writer.transport.abort)
        self._agent = acp.connect_to_agent(
            cast(acp.Client, _Listener(self._events)), writer, reader
        )
        self._held.push_async_callback(self._agent.close)
        about = schema.Implementation(name="duscode", version=version("duscode"))
        greeting = await self._agent.initialize(acp.PROTOCOL_VERSION, client_info=about)
        program, *arguments = bridge_to(at)
        server = schema.McpServerStdio(name=SERVER_NAME, command=program, args=arguments, env=[])
        options = {"cwd": folder, "mcp_servers": [server], **self._preset.session_options}
        opened: _Opened
        if earlier and greeting.agent_capabilities and greeting.agent_capabilities.load_session:
            with contextlib.suppress(acp.RequestError):
                loaded = await self._agent.load_session(session_id=earlier, **options)
                self.id, opened = earlier, loaded
        if not self.id:
            fresh = await self._agent.new_session(**options)
            self.id, opened = fresh.session_id, fresh
        if self._mode:
            await self._set_mode(opened)
        return self.id == earlier

    async def _set_mode(self, opened: _Opened) -> None:
        """An agent has `modes`, or the config option with which the protocol replaces them."""
        if opened.modes:
            if opened.modes.current_mode_id != self._mode:
                await self._agent.set_session_mode(session_id=self.id, mode_id=self._mode)
            return
        for option in opened.config_options or ():
            if option.category == "mode" and option.current_value != self._mode:
                await self._agent.set_config_option(option.id, self.id, self._mode)

    async def _prompt(self, text: str) -> None:
        try:
            turn = self._agent.prompt(
                session_id=self.id, prompt=[schema.TextContentBlock(type="text", text=text)]
            )
            self._events.put_nowait(Finished((await _sorted(turn)).stop_reason))
        except Exception as failure:  # `next_event` raises it.
            self._events.put_nowait(failure)

    async def _cancel(self) -> None:
        await asyncio.sleep(0.01)  # Answers that are due go out first.
        await self._agent.cancel(session_id=self.id)


async def _sorted(request: Coroutine[Any, Any, _Result]) -> _Result:
    try:
        return await request
    except acp.RequestError as error:
        raise failure_from(error.code, str(error), error.data) from None
    except ValidationError as error:
        raise AgentFailure(Fault.FAILED, f"Its answer is not valid ACP: {error}") from None
    except TimeoutError:
        raise AgentFailure(Fault.SILENT) from None
    except OSError:
        raise AgentFailure(Fault.EXITED) from None


class _Listener:
    """The client's side of the protocol. It offers no files or terminals: those are outside."""

    def __init__(self, events: _Events) -> None:
        self._tell = events.put_nowait
        self._actions: dict[str, Action] = {}

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._tell(Said(text))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._tell(Acted(update.tool_call_id, self._action(update)))
            case schema.UsageUpdate(cost=schema.Cost(amount=usd, currency="USD")):
                self._tell(Costed(usd) if 0 <= usd < math.inf else Said(""))
            case _:
                self._tell(Said(""))

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        """Never answers "always", which the agent would save where Duscode cannot see it."""
        decision: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

        def allow(granted: bool) -> None:
            if not decision.done():
                decision.set_result(granted)

        self._tell(Asked(self._action(tool_call), allow))
        wanted = "allow_once" if await decision else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _action(self, news: Any) -> Action:
        action = self._actions.pop(news.tool_call_id, Action()).updated(news)
        if not action.is_over:
            self._actions[news.tool_call_id] = action
        return action
