"""Makes one streamed model call at a time. Retrying is the caller's business."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from duscode.actors.drivers.models.endpoints import Endpoint
from duscode.actors.drivers.models.failures import ModelFailure, Trouble, failure_from
from duscode.actors.drivers.models.transport import http_client
from duscode.actors.drivers.models.vendors import build_model

REQUEST_SECONDS = 1200
# OpenAI's reasoning models take tools only there, and say so, also through a gateway.
_USE_RESPONSES = "/v1/responses"


class Listener(Protocol):
    def hear(self, text: str) -> None: ...

    def end_reply(self, *, cut_off: bool = False) -> None: ...


@dataclass(frozen=True)
class Request:
    instructions: str
    messages: Sequence[ModelMessage]
    tools: Sequence[ToolDefinition]
    input_tokens: int
    """An estimate, on the high side."""
    output_limit: int
    listener: Listener | None = None
    """Gets the reply's text as it arrives."""


class ModelClient:
    """Keeps its connections open until `close`. For one thread, which has no event loop running."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._models: dict[str, Model] = {}
        self._connections = contextlib.AsyncExitStack()

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._connections.aclose())

    def context_window(self, endpoint: Endpoint) -> int | None:
        with contextlib.suppress(ModelFailure):
            return self._model(endpoint).context_window
        return None

    def call(
        self, endpoint: Endpoint, request: Request, heartbeat: Callable[[], None]
    ) -> ModelResponse:
        """The whole reply. Raises `ModelFailure` for anything less."""
        try:
            return self._runner.run(stream_reply(self._model(endpoint), request, heartbeat))
        except ModelFailure as failure:
            if endpoint.wire != "chat" or _USE_RESPONSES not in str(failure):
                raise
        del self._models[endpoint.name]
        return self.call(replace(endpoint, wire="responses"), request, heartbeat)

    def _model(self, endpoint: Endpoint) -> Model:
        if endpoint.name not in self._models:
            try:
                http = http_client(endpoint, self._environment)
                self._connections.push_async_callback(http.aclose)
                self._models[endpoint.name] = build_model(endpoint, http)
            except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
                problem = f"Its address, or the run's proxy or CA setting, is unusable: {error}"
                raise ModelFailure(Trouble.UNREACHABLE, problem) from error
        return self._models[endpoint.name]


async def stream_reply(
    model: Model, request: Request, heartbeat: Callable[[], None]
) -> ModelResponse:
    settings = ModelSettings(
        max_tokens=request.output_limit,
        max_retries=0,
        cache=True,
        request_timeout=REQUEST_SECONDS,
        # By default it is put in front of the instructions when first needed, which voids caches.
        framing_announcement="always",
    )
    parameters = ModelRequestParameters(
        function_tools=list(request.tools),
        instruction_parts=[InstructionPart(request.instructions)],
    )
    streaming = False
    try:
        async with model_request_stream(
            model, request.messages, model_settings=settings, model_request_parameters=parameters
        ) as stream:
            async for event in stream:
                streaming = True
                heartbeat()
                if request.listener and (text := _text_in(event)):
                    request.listener.hear(text)
            reply = stream.get()
    except Exception as error:  # A server that breaks its format can raise anything in an SDK.
        raise failure_from(error, streaming=streaming) from error
    if reply.state != "complete":
        raise ModelFailure(Trouble.CUT, "The stream ended before the reply did.", billed=True)
    return reply


def _text_in(event: object) -> str:
    match event:
        case PartStartEvent(part=TextPart(content=text)):
            return f"\n\n{text}" if event.previous_part_kind else text
        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
            return text
    return ""
