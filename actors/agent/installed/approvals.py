"""Answers an agent's request for permission, by the rules that the built-in agent works under."""

import json
import re
from collections.abc import Collection, Iterator

from duscode.actors.agent.diffs import diff_of
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.tool import Blocked, ToolError
from duscode.actors.agent.transcript.lines import Decided
from duscode.actors.drivers.acp.events import Action
from duscode.actors.drivers.git import shown
from duscode.actors.guards.permissions import command_approval, edit_approval, tool_approval
from duscode.protocol.inbox.cards import Question

_READING = ("read", "search", "think")
EDITING = ("edit", "delete", "move")
# How the agents title a call to a tool of the server `dus`.
_OWN_TOOL = re.compile(r"(?:Tool: |mcp[_.]+)?dus(?:[_./]+|: )(\w+)|(\w+) \(dus MCP Server\)")


def is_duscodes(action: Action, offered: Collection[str]) -> bool:
    """Whether it calls one of the tools that Duscode offers, which have their own rules."""
    named = _OWN_TOOL.fullmatch(action.title)
    passes_for_one = action.command or action.kind in EDITING
    return bool(named and not passes_for_one and (named[1] or named[2]) in offered)


def permit(bench: Bench, action: Action, offered: Collection[str]) -> str:
    """Returns what the owner wrote beside a yes. Raises `ToolError` for a no."""
    if action.kind in _READING or is_duscodes(action, offered):
        return ""
    only_edits = bench.role == "scribe" and action.kind not in EDITING
    if not bench.may_change or only_edits or action.kind == "switch_mode":
        raise ToolError("That is not allowed in your role. Use the tools that only read.")
    if not (questions := [question for question in _questions(bench, action) if question]):
        return ""
    try:
        notes = "".join(map(bench.approve, questions))
    except ToolError:
        bench.transcript.add(Decided())
        raise
    bench.transcript.add(Decided())
    return notes


def _questions(bench: Bench, action: Action) -> Iterator[Question | None]:
    mask, terms = bench.masker.mask, bench.assignment.terms
    if action.kind in EDITING and action.paths:
        yield from (_about_edit(bench, action, path) for path in action.paths)
    elif action.command and (limit := bench.limit_on(action.command)):
        bench.report_blocked(limit[0])
        raise Blocked(*limit)
    elif action.command:
        yield command_approval(
            bench.step,
            mask(shown(action.command)),
            checks=terms.recipe.checks.values(),
            network=False,  # It has the network in any case, which set-up says.
            sandboxed=terms.confinement == "sandbox",
        )
    else:
        yield tool_approval(bench.step, mask(shown(action.title)), mask(_arguments(action)))


def _about_edit(bench: Bench, action: Action, given: str) -> Question | None:
    try:
        path = bench.bounds.writable(given)
    except Blocked as blocked:
        bench.report_blocked(blocked.rule)
        raise
    name = shown(str(path))
    diffs = [diff_of(name, edit.before, edit.after) for edit in action.edits if edit.path == given]
    detail = bench.masker.mask(shown("\n".join(diffs)) or f"{action.kind}: {_arguments(action)}")
    in_scope = bench.is_in_scope(path)
    return edit_approval(bench.step, name, detail, in_scope=in_scope)


def _arguments(action: Action) -> str:
    return shown(json.dumps(action.arguments or {}, ensure_ascii=False, indent=1))
