"""The tool with which an agent waits for something outside."""

from typing import Annotated, Literal

from duscode.actors.agent.tools import parked
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.commands import poll_command
from duscode.actors.agent.tools.tool import Arguments, Tool, ToolError, about

_OF_A_PULL_REQUEST = {
    "ci": "the CI of pull request",
    "review": "a review of pull request",
    "merge_queue": "the merge queue to merge pull request",
}


class WaitFor(Arguments, frozen=True):
    what: Literal["time", "command", "ci", "review", "merge_queue"]
    why: Annotated[str, about("What is awaited, for the owner, such as `the deploy`.")] = ""
    seconds: Annotated[
        float, about("For `time`, how long. For `command`, the pause between tries.", ge=0)
    ] = 0
    command: Annotated[str, about("Exits 0 and shows the result, once there is any.")] = ""
    network: Annotated[bool, about("Ask the owner to let the command use the network.")] = False
    pull_request: Annotated[int, about("For `ci`, `review` and `merge_queue`.", ge=0)] = 0
    timeout_minutes: Annotated[float, about("When to give up. By default, hours.", ge=0)] = 0


def wait_for(bench: Bench, given: WaitFor) -> str:
    why, limit = bench.headline(given.why), given.timeout_minutes * 60
    if given.what == "time":
        if not given.seconds:
            raise ToolError("Give `seconds`.")
        return parked.wait_for_time(bench, why or f"a pause of {given.seconds:g} s", given.seconds)
    if given.what != "command":
        return _on_the_host(bench, given, limit)
    if not given.command.strip():
        raise ToolError("Give the `command` to try.")
    every = given.seconds and max(given.seconds, 1)
    return poll_command(bench, given.command, why, every, limit, network=given.network)


def _on_the_host(bench: Bench, given: WaitFor, limit: float) -> str:
    """Dus reads the host itself, so the agent needs no network and sees no token."""
    if not (number := given.pull_request):
        raise ToolError("Give the number of the `pull_request`.")
    why, every = _OF_A_PULL_REQUEST[given.what], bench.settings.shipping.poll_seconds or 0
    return parked.poll(
        bench, given.what, f"{why} #{number}", pull_request=number, every=every, limit=limit
    )


WAIT_FOR = Tool(
    "wait_for",
    "Wait for something outside, such as a deploy or CI, in place of sleeping or polling. It costs "
    "nothing however long it takes, and returns the last check's output. Your files are kept, and "
    "your background jobs end.",
    WaitFor,
    wait_for,
    "runs",
    "waiting for {what}",
)
