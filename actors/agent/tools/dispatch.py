"""Makes the calls in a model's reply. Whatever goes wrong becomes a result that it can act on."""

import itertools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from msgspec import structs
from pydantic_ai.messages import ToolCallPart

from duscode.actors.agent.assignment import Ending
from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.limits.progress import WARNING, repeats
from duscode.actors.agent.limits.turn_end import last_call
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.tool import Arguments, Blocked, Tool, ToolError
from duscode.actors.agent.transcript.lines import Returned
from duscode.actors.agent.transcript.state import INTERRUPTED, signature
from duscode.actors.drivers.git import GitError, shown
from duscode.protocol.documents import suggest
from duscode.protocol.sessions import Entry

_ALSO_IN_A_READ_ONLY_SKILL = ("use_skill", "delegate", "give_up")
_MOST_AT_ONCE = 8
_WARN_AFTER_REPEATS = 2
_WITH_OUTPUT = ("run_command", "check_job")
_CUT_OFF: dict[str | None, str] = {
    "length": "your reply ran past the output limit in this call. Make it smaller, for example by "
    "writing a long file in parts.",
    "content_filter": "the provider's content filter ended your reply in this call.",
}


class _Call(NamedTuple):
    tool: Tool
    arguments: Arguments


def run_open_calls(bench: Bench, tools: Mapping[str, Tool]) -> None:
    """Close the first open call. If it only reads, so are the reads that directly follow it."""
    transcript = bench.transcript
    if transcript.started:
        _record(bench, ToolError(INTERRUPTED))
        return
    parsed = (_parse(call, tools, bench) for call in transcript.open_calls[:_MOST_AT_ONCE])
    first = next(parsed)
    calls = [first, *itertools.takewhile(_only_reads, parsed)] if _only_reads(first) else [first]
    for call in calls:
        if isinstance(call, _Call):
            action = call.tool.action.format(**structs.asdict(call.arguments))
            bench.show(action)
            bench.log(f"> {action}")
            bench.present(Entry("tool", bench.headline(action)))
    if len(calls) == 1:
        _record(bench, _make(bench, first))
        return
    with ThreadPoolExecutor(len(calls)) as pool:
        for outcome in pool.map(lambda call: _make(bench, call), calls):
            _record(bench, outcome)


def _only_reads(call: _Call | ToolError) -> bool:
    return isinstance(call, _Call) and call.tool.effect == "reads"


def _parse(call: ToolCallPart, tools: Mapping[str, Tool], bench: Bench) -> _Call | ToolError:
    reply = bench.transcript.reply
    # Arguments that were cut off can still parse, and would then write half a file.
    if reply and reply.finish_reason in _CUT_OFF and call is reply.tool_calls[-1]:
        return ToolError(f"Not run: {_CUT_OFF[reply.finish_reason]}")
    if not (tool := tools.get(call.tool_name)):
        hint = suggest(call.tool_name, tools)
        return ToolError(f"You have no tool `{call.tool_name}`.{hint} Yours: {', '.join(tools)}.")
    try:
        return _Call(tool, tool.parse(call.args_as_dict(raise_if_invalid=True)))
    except ToolError as error:
        return error
    except (ValueError, AssertionError) as error:
        return ToolError(f"The arguments are not one JSON object ({error}). Make the call again.")


def _make(bench: Bench, call: _Call | ToolError) -> str | Ending | ToolError:
    if isinstance(call, ToolError):
        return call
    only_looks = call.tool.effect == "reads" or call.tool.name in _ALSO_IN_A_READ_ONLY_SKILL
    if bench.transcript.turn.restriction and not only_looks:
        return ToolError("The skill in use is read-only. Say in your reply what should be done.")
    try:
        return call.tool.function(bench, call.arguments)
    except ToolError as error:
        return error
    except (OSError, GitError) as error:
        return ToolError(f"{call.tool.name} failed: {error}")


def _record(bench: Bench, outcome: str | Ending | ToolError) -> None:
    transcript = bench.transcript
    seconds, bench.seconds_used = bench.seconds_used, 0
    changed, bench.changed = bench.changed, ()
    if not isinstance(outcome, str | ToolError):
        transcript.add(Returned("Done. Your turn has ended.", ending=outcome))
        return
    call, text = transcript.open_calls[0], bench.masker.mask(shown(str(outcome)))
    if failed := isinstance(outcome, ToolError):
        bench.log(ends_of(text, 1000))
        if repeats(transcript.turn.uses, signature(call)) >= _WARN_AFTER_REPEATS:
            text += f"\n{WARNING}"
    if failed or call.tool_name in _WITH_OUTPUT:
        bench.present(Entry("output", text, failed=failed))
    if isinstance(outcome, Blocked):
        bench.report_blocked(outcome.rule)
    text += last_call(transcript.turn, bench)
    transcript.add(Returned(text, failed, seconds, changed=changed))
