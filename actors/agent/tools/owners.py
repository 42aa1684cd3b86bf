"""The tools of the owner's MCP servers. Slow to import, so only those who have some do."""

import contextlib
import functools
import json
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from duscode.actors.agent.excerpts import LONGEST_OUTPUT, ends_of
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.commands import USUAL_SECONDS, allowed_seconds, job_wait
from duscode.actors.agent.tools.tool import Arguments, Blocked, Tool, ToolError
from duscode.actors.drivers.acp.presets import find_program, words_of
from duscode.actors.drivers.mcp.servers import (
    MOST_TOOLS,
    Server,
    ServerFailure,
    connected,
    over_http,
    over_socket,
)
from duscode.actors.drivers.mcp.wire import ToolSpec
from duscode.actors.drivers.sandbox.guest import Guest
from duscode.actors.drivers.sandbox.rules import setting_path
from duscode.actors.drivers.shell.shell import Shell
from duscode.actors.guards.masking import MASK, has_mask
from duscode.actors.guards.permissions import tool_approval
from duscode.protocol.settings import McpServer

START_SECONDS = 60
_LONGEST_NAME = 64


class _Unchecked(Arguments, frozen=True):
    """The server checks them."""

    given: dict[str, Any]


@dataclass(frozen=True)
class _ServersTool(Tool):
    spec: ToolSpec

    @cached_property
    def schema(self) -> dict[str, Any]:
        return self.spec.schema

    def parse(self, given: Mapping[str, Any]) -> Arguments:
        return _Unchecked(dict(given))


def owners_tools(bench: Bench, shell: Shell, held: contextlib.ExitStack) -> dict[str, Tool]:
    """Starts the servers, which run until `held` closes. One that fails is left out, and named."""
    tools: dict[str, Tool] = {}
    for name, settings in bench.settings.mcp_servers.items():
        try:
            with bench.desk.waiting(job_wait(f"starting the MCP server {name}", START_SECONDS)):
                server = _open(bench, shell, name, settings, held)
            if len(tools) + len(server.tools) > MOST_TOOLS:
                raise ServerFailure(f"all servers together may have {MOST_TOOLS} tools")
        except ServerFailure as failure:
            text = f"The MCP server `{name}` cannot be used, so its tools are left out: {failure}"
            bench.desk.notice("tools", " ".join(bench.masker.mask(text).split()))
            continue
        for spec in sorted(server.tools, key=lambda spec: spec.name):
            own = _name_for(f"mcp_{name}_{spec.name}", tools)
            call = functools.partial(_call, server, spec.name, f"{name}: {spec.name}")
            action = f"calling {own}"
            tools[own] = _ServersTool(own, spec.description, _Unchecked, call, "runs", action, spec)
    return tools


def _name_for(wanted: str, taken: Collection[str]) -> str:
    """One that every provider takes."""
    name = re.sub(r"[^\w-]", "_", wanted, flags=re.ASCII)[:_LONGEST_NAME]
    return f"{name[: _LONGEST_NAME - 4]}_{len(taken)}" if name in taken else name


def _open(
    bench: Bench, shell: Shell, name: str, settings: McpServer, held: contextlib.ExitStack
) -> Server:
    terms, environment = bench.assignment.terms, bench.assignment.environment
    if settings.url:
        token = environment.get(settings.token_env or "", "").strip()
        if settings.token_env and not token:
            raise ServerFailure(f"{settings.token_env} is not set")
        transport = over_http(settings.url, token, environment)
        return held.enter_context(connected(transport, START_SECONDS))
    program, *arguments = words_of(settings.command or (), f"mcpServers.{name}.command")
    job, channel = shell.connect(
        [find_program(program, environment) or program, *arguments],
        log=bench.transcript.path.with_suffix(".log"),
        variables={key: environment[key] for key in settings.pass_env if key in environment},
        guest=Guest(tuple(setting_path(path, terms, environment) for path in settings.login)),
    )
    held.callback(job.stop)
    try:
        return held.enter_context(
            connected(over_socket(held.enter_context(channel)), START_SECONDS)
        )
    except ServerFailure as failure:
        raise ServerFailure(f"{failure}. {job.stop().output[-300:]}") from None


def _call(server: Server, tool: str, title: str, bench: Bench, arguments: _Unchecked) -> str:
    text = json.dumps(arguments.given, ensure_ascii=False, indent=1)
    if has_mask(text):
        raise Blocked(f"the arguments hold `{MASK}`, which is not the secret.", "Do without it.")
    note = bench.begin(tool_approval(bench.step, title, bench.masker.mask(text)))
    seconds, began = allowed_seconds(bench, USUAL_SECONDS), time.monotonic()
    try:
        with bench.desk.waiting(job_wait(f"calling {title}", seconds)):
            result, failed = server.call(tool, arguments.given, seconds)
    except ServerFailure as failure:
        result, failed = f"The server failed: {failure}.", True
    bench.seconds_used = time.monotonic() - began
    result = ends_of(bench.masker.mask(result), LONGEST_OUTPUT) + note
    if failed:
        raise ToolError(result)
    return result
