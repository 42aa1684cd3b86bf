"""The tools of the owner's MCP servers. Slow to import, so only those who have some do."""

import contextlib
import functools
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from duscode.actors.agent.excerpts import LONGEST_OUTPUT, ends_of
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.commands import USUAL_SECONDS, allowed_seconds, job_wait
from duscode.actors.agent.tools.tool import Arguments, Blocked, Tool, ToolError
from duscode.actors.drivers.acp.presets import find_program, words_of
from duscode.actors.drivers.mcp.servers import Server, ServerFailure, connected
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
            server = _start(bench, shell, name, settings, held)
        except ServerFailure as failure:
            text = f"The MCP server `{name}` did not start, so its tools are left out: {failure}"
            bench.desk.notice("tools", " ".join(bench.masker.mask(text).split()))
            continue
        for spec in sorted(server.tools, key=lambda spec: spec.name):
            own = re.sub(r"[^\w-]", "_", f"mcp_{name}_{spec.name}", flags=re.ASCII)
            own = own[:_LONGEST_NAME]
            own = f"{own[: _LONGEST_NAME - 4]}_{len(tools)}" if own in tools else own
            call = functools.partial(_call, server, spec.name, f"{name}: {spec.name}")
            action = f"calling {own}"
            tools[own] = _ServersTool(own, spec.description, _Unchecked, call, "runs", action, spec)
    return tools


def _start(
    bench: Bench, shell: Shell, name: str, settings: McpServer, held: contextlib.ExitStack
) -> Server:
    terms, environment = bench.assignment.terms, bench.assignment.environment
    program, *arguments = words_of(settings.command, f"mcpServers.{name}.command")
    job, channel = shell.connect(
        [find_program(program, environment) or program, *arguments],
        log=bench.transcript.path.with_suffix(".log"),
        variables={key: environment[key] for key in settings.pass_env if key in environment},
        guest=Guest(tuple(setting_path(path, terms, environment) for path in settings.login)),
    )
    held.callback(job.stop)
    try:
        with bench.desk.waiting(job_wait(f"starting the MCP server {name}", START_SECONDS)):
            return held.enter_context(connected(channel, START_SECONDS))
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
