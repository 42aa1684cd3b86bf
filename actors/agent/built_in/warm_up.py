"""Does once, before forking, the work that the model libraries put off until first use."""

import asyncio
import contextlib
import importlib
import threading
from collections.abc import Callable, Iterable

import httpx2
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.tools import ToolDefinition

from duscode.actors.agent.rounds import briefs
from duscode.actors.agent.templates import load, render
from duscode.actors.agent.tools.catalogue import TOOLS
from duscode.actors.drivers.copies.files import leavings
from duscode.actors.drivers.models.client import Request, stream_reply
from duscode.actors.drivers.models.endpoints import Endpoint, Wire
from duscode.actors.drivers.models.failures import ModelFailure
from duscode.actors.drivers.models.prices import most_for
from duscode.actors.drivers.models.tiers import DEFAULTS
from duscode.actors.drivers.models.transport import system_trust
from duscode.actors.drivers.models.vendors import build_model
from duscode.actors.knowledge.judgement import Moment, fitting

_LAZY_MODULES = ("anyio._backends._asyncio", "encodings.idna", "h11", "httpcore2", "truststore")
_Answer = Callable[[httpx2.Request], httpx2.Response]
_WIRES: dict[str, tuple[Wire, ...]] = {
    "anthropic": ("anthropic",),
    "google": ("google",),
    "openai": ("chat", "responses"),
}


def warm_up(*providers: str) -> None:
    """All that a first request needs. Opens no connection, and leaves no thread or event loop.

    A provider that is not named still works, but each agent then loads its SDK for itself.
    Any name but a vendor's stands for a compatible server, which speaks only the chat wire.
    """
    for module in _LAZY_MODULES:
        importlib.import_module(module)
    for role in TOOLS:
        render(f"{role}.md", tools=(), mode="auto", checks={}, sandboxed=False, project_notes="")
    load("knowledge.md")
    messages = [*_sample_request().messages]
    ModelMessagesTypeAdapter.validate_json(ModelMessagesTypeAdapter.dump_json(messages))
    _rehearse_each(providers, _unreachable)


def warm_up_the_rest(*providers: str) -> None:
    """What each agent would otherwise do for itself, but the first need not wait for."""
    system_trust()
    leavings()
    fitting(Moment())
    briefs.warm_up()
    load("review_request.md")
    # An SDK builds the schemas of its events when the first one arrives, whatever it holds.
    _rehearse_each(providers, _empty_event)


def _unreachable(_: httpx2.Request) -> httpx2.Response:
    raise httpx2.ConnectError("")


def _empty_event(_: httpx2.Request) -> httpx2.Response:
    return httpx2.Response(200, content=b"event: message_start\ndata: {}\n\n")


def _rehearse_each(providers: Iterable[str], answer: _Answer) -> None:
    threads, request = set(threading.enumerate()), _sample_request()
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        for provider in providers:
            vendor = provider if provider in _WIRES else "openai"
            for wire in _WIRES.get(provider, ("chat",)):
                endpoint = Endpoint(
                    vendor, DEFAULTS[vendor].standard, wire, "http://localhost", None, "-"
                )
                most_for(endpoint, 1, 1)
                runner.run(_rehearse(endpoint, request, answer))
    for thread in set(threading.enumerate()) - threads:
        thread.join()


def _sample_request() -> Request:
    tools = {tool.name: tool for offered in TOOLS.values() for tool in offered}
    definitions = [
        ToolDefinition(name=name, parameters_json_schema=tool.schema, strict=False)
        for name, tool in tools.items()
    ]
    messages: list[ModelRequest | ModelResponse] = [
        ModelRequest.user_text_prompt("prompt"),
        ModelResponse([ToolCallPart("list_files", {"glob": "*"}, "call")]),
        ModelRequest([ToolReturnPart("list_files", "result", "call")]),
    ]
    return Request("instructions", messages, definitions, 1, 1024)


async def _rehearse(endpoint: Endpoint, request: Request, answer: _Answer) -> None:
    """Build a whole request, for a transport that sends nothing and gives no reply."""
    transport = httpx2.MockTransport(answer)
    async with httpx2.AsyncClient(transport=transport, timeout=60, trust_env=False) as http:
        with contextlib.suppress(ModelFailure):
            await stream_reply(build_model(endpoint, http), request, lambda: None)
