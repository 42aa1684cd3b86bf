"""Offers tools to one agent, on a socket that only its sandbox shows. It leads nowhere else."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mcp import types
from mcp.server.lowlevel import Server

from duscode.actors.drivers.mcp.wire import LONGEST_MESSAGE, ToolSpec, messages_over
from duscode.actors.drivers.store.folders import real

SERVER_NAME = "dus"
_BRIDGE = Path(__file__).with_name("bridge.py").read_text()


class Called(NamedTuple):
    name: str
    arguments: dict[str, Any]
    answer: Callable[[str, bool], None]
    """Takes the result, and whether the call failed."""


def bridge_to(at: Path) -> list[str]:
    """The command that an agent starts as its MCP server, since all agents support those."""
    script = at.with_name("bridge.py")
    with script.open("x") as file:  # The agent can write this folder, so no link is followed.
        file.write(_BRIDGE)
    return [str(real(sys.executable)), "-I", "-S", str(script), str(at)]


async def offer(
    tools: Sequence[ToolSpec], at: Path, on_call: Callable[[Called], None]
) -> asyncio.Server:
    async def list_tools(*_: object) -> types.ListToolsResult:
        listed = [types.Tool(name=n, description=d, input_schema=s) for n, d, s in tools]
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        result: asyncio.Future[types.CallToolResult] = asyncio.get_running_loop().create_future()

        def answer(text: str, failed: bool) -> None:
            if not result.done():
                content = types.TextContent(type="text", text=text)
                result.set_result(types.CallToolResult(content=[content], is_error=failed))

        on_call(Called(call.name, call.arguments or {}, answer))
        return await result

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        server = Server(SERVER_NAME, on_list_tools=list_tools, on_call_tool=call_tool)
        # The agent may go at any moment, and so may the loop.
        with (
            contextlib.closing(writer),
            contextlib.suppress(ExceptionGroup, asyncio.CancelledError),
        ):
            async with messages_over(reader, writer) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

    return await asyncio.start_unix_server(serve, at, limit=LONGEST_MESSAGE)
