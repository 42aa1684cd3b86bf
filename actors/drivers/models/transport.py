"""HTTP for model calls, with the proxy and CA settings of the run, not those of this process."""

import contextlib
import functools
import json
import re
import ssl
from collections.abc import AsyncIterator, Mapping

import httpx2

from duscode.actors.drivers.models.endpoints import Endpoint
from duscode.actors.drivers.network import proxy_for, trusted

SILENCE_SECONDS = 540
_EVENTS = {"content-type": "text/event-stream"}
_FINISH = re.compile(rb'"finish_reason"\s*:\s*"\w')
_DONE = re.compile(rb"data: ?\[DONE\]")
_STOP = (
    b'data: {"id": "", "object": "chat.completion.chunk", "created": 0, "model": "", '
    b'"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}\n\n'
)


def http_client(endpoint: Endpoint, environment: Mapping[str, str]) -> httpx2.AsyncClient:
    """Raises `OSError`, `ValueError` or `ImportError` for a CA file or proxy that is unusable."""
    kind = _ChatTransport if endpoint.wire == "chat" else httpx2.AsyncHTTPTransport
    proxy = proxy_for(endpoint.url, environment)
    verify = system_trust() if (named := trusted(environment)) is True else named
    transport = kind(verify=verify, proxy=proxy, trust_env=False)
    timeout = httpx2.Timeout(SILENCE_SECONDS, connect=15)
    return httpx2.AsyncClient(transport=transport, timeout=timeout, trust_env=False)


@functools.cache
def system_trust() -> ssl.SSLContext:
    """Reading the system's CAs takes 40 ms, so agents share what their fork server has read."""
    return httpx2.create_ssl_context(trust_env=False)


class _ChatTransport(httpx2.AsyncHTTPTransport):
    """Some compatible servers ignore `stream`. Their one body becomes a stream of one chunk."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        if response.status_code != 200:
            return response
        if "json" not in response.headers.get("content-type", ""):
            return httpx2.Response(200, headers=_EVENTS, stream=_Finishing(response))
        body = await response.aread()
        # What is not a completion is left for the library to refuse.
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            body = b"data: %b\n\ndata: [DONE]\n\n" % _as_chunk(body)
        return httpx2.Response(200, headers=_EVENTS, content=body)


class _Finishing(httpx2.AsyncByteStream):
    """Some servers end with `[DONE]` alone, which without a `finish_reason` reads as a cut."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held, finished = b"", False
        async for data in self._response.aiter_bytes():
            *lines, held = (held + data).split(b"\n")
            for line in lines:
                finished = finished or bool(_FINISH.search(line))
                if not finished and _DONE.match(line):
                    yield _STOP
                yield line + b"\n"
        yield held

    async def aclose(self) -> None:
        await self._response.aclose()


def _as_chunk(body: bytes) -> bytes:
    completion = json.loads(body)
    for choice in completion.get("choices", ()):
        choice["delta"] = choice.pop("message")
        choice["finish_reason"] = choice.get("finish_reason") or "stop"
        for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
            call["index"] = index
    return json.dumps(completion | {"object": "chat.completion.chunk"}).encode()
