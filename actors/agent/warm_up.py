"""Does once, before forking, the work that the model libraries put off until first use."""

import asyncio
import contextlib
import gc
import importlib
import threading
import typing

import httpx2
import pydantic
from anthropic.types.beta import BetaRawMessageStreamEvent
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.tools import ToolDefinition

from duscode.actors.agent.templates import render
from duscode.actors.agent.tools.catalogue import TOOLS
from duscode.actors.drivers.models.client import Request, build_model, stream_reply
from duscode.actors.drivers.models.endpoints import Endpoint, Wire
from duscode.actors.drivers.models.failures import ModelFailure
from duscode.actors.drivers.models.prices import most_for
from duscode.actors.drivers.models.tiers import DEFAULTS

_LAZY_MODULES = ("anyio._backends._asyncio", "encodings.idna", "h11", "httpcore2", "truststore")
_WIRES: dict[Wire, str] = {
    "anthropic": "anthropic",
    "google": "google",
    "chat": "openai",
    "responses": "openai",
}
_REPLY_TYPES = (
    BetaRawMessageStreamEvent,
    ChatCompletionChunk,
    GenerateContentResponse,
    ResponseStreamEvent,
)


def warm_up() -> None:
    """Opens no connection, and leaves no thread or event loop behind."""
    threads = set(threading.enumerate())
    for module in _LAZY_MODULES:
        importlib.import_module(module)
    for role in TOOLS:
        render(f"{role}.md", tools=(), mode="auto", checks={}, sandboxed=True, project_notes="")
    render("craft.md", mode="auto", checks={}, sandboxed=True)
    request = _sample_request()
    ModelMessagesTypeAdapter.validate_json(ModelMessagesTypeAdapter.dump_json([*request.messages]))
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        for wire, provider in _WIRES.items():
            endpoint = Endpoint(provider, DEFAULTS[provider][1], wire, "http://localhost", None, "")
            most_for(endpoint, 1, 1)
            runner.run(_rehearse(endpoint, request))
    seen: set[type] = set()
    for kind in _REPLY_TYPES:
        _build_schemas(kind, seen)
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    # A collection in a child would otherwise write to, and so copy, every page that it shares.
    gc.collect()
    gc.freeze()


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


async def _rehearse(endpoint: Endpoint, request: Request) -> None:
    """Build a whole request, for a transport that turns it down unsent."""
    refusing = httpx2.MockTransport(lambda _: httpx2.Response(400, json={}))
    async with httpx2.AsyncClient(transport=refusing, timeout=60, trust_env=False) as http:
        with contextlib.suppress(ModelFailure):
            await stream_reply(build_model(endpoint, http), request, lambda: None)


def _build_schemas(kind: object, seen: set[type]) -> None:
    for inner in typing.get_args(kind):
        _build_schemas(inner, seen)
    if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel) and kind not in seen:
        seen.add(kind)
        kind.model_rebuild()
