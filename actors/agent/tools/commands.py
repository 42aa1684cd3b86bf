"""The tools that run commands."""

import contextlib
import time
from collections.abc import Iterator
from typing import Annotated

from msgspec.structs import replace

from duscode.actors.agent.sitting import Command
from duscode.actors.agent.tools import parked
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.outputs import log_of, output_in, result_of
from duscode.actors.agent.tools.sleeps import Sleep, long_sleep, slept_through
from duscode.actors.agent.tools.tool import Arguments, Blocked, Tool, ToolError, about
from duscode.actors.agent.transcript.lines import Dozed
from duscode.actors.drivers.shell.shell import How, Job, Ran
from duscode.actors.guards.masking import MASK, has_mask
from duscode.actors.guards.permissions import command_approval, is_check
from duscode.protocol.inbox.cards import Question
from duscode.protocol.waits import Wait

USUAL_SECONDS = 300
MOST_JOBS = 4
_GRACE_SECONDS = 60
_LOOK_SECONDS = 0.5


class RunCommand(Arguments, frozen=True):
    command: Annotated[str, about("For `sh -c`.", min_length=1)]
    timeout_seconds: Annotated[float, about(f"If it needs over {USUAL_SECONDS}.", ge=0)] = 0
    background: Annotated[bool, about("Return at once. The job ends with your turn.")] = False
    network: Annotated[bool, about("Ask the owner to let it use the network.")] = False


class CheckJob(Arguments, frozen=True):
    job: Annotated[int, about("The number that run_command gave.")]
    wait_seconds: Annotated[float, about("How long to wait for its end.", ge=0)] = 30
    stop: Annotated[bool, about("End it now.")] = False


def run_command(bench: Bench, given: RunCommand) -> str:
    """A long sleep parks the track, unless that would end a background job."""
    sleep = long_sleep(given.command) if bench.assignment.parks and not given.background else None
    if not sleep or _running_jobs(bench) or 0 < given.timeout_seconds < sleep.seconds:
        return _run(bench, given, given.command)
    if sleep.is_later and not bench.transcript.dozed:
        return _run(bench, given, given.command, until_asleep=True) or run_command(bench, given)
    before = f"{bench.transcript.dozed.output}\n" if bench.transcript.dozed else ""
    try:
        return before + _sleep(bench, given, sleep)
    except ToolError as error:
        error.args = (f"{before}{error}",)
        raise


def _sleep(bench: Bench, given: RunCommand, sleep: Sleep) -> str:
    """The yes is asked for first, while the owner may still be there."""
    if sleep.until or sleep.rest:
        _approve(bench, given.command, network=given.network)
    why = f"`{bench.headline(sleep.until or given.command)}`"
    if sleep.until:
        told = parked.poll(
            bench, "command", why, command=sleep.until, network=given.network, every=sleep.seconds
        )
    else:
        told = parked.wait_for_time(bench, why, sleep.seconds)
    return f"{told}\n{_run(bench, given, sleep.rest)}" if sleep.rest else told


def poll_command(
    bench: Bench, command: str, why: str, every: float, limit: float, *, network: bool
) -> str:
    """Park the track until the command succeeds. It needs the same yes as any other."""
    _approve(bench, command, network=network, repeats=True)
    why = why or f"`{bench.headline(command)}`"
    return parked.poll(
        bench, "command", why, command=command, network=network, every=every, limit=limit
    )


def _approve(bench: Bench, command: str, *, network: bool, repeats: bool = False) -> None:
    if approval := _approval(bench, command, network=network):
        again = " It is run again and again, until it succeeds." if repeats else ""
        bench.approve(replace(approval, question=approval.question + again))


def _approval(bench: Bench, command: str, *, network: bool) -> Question | None:
    terms, rules = bench.assignment.terms, bench.settings.sandbox_rules
    if has_mask(command):
        raise Blocked(f"the command holds `{MASK}`, which is not the secret.", "Do without it.")
    if limit := bench.limit_on(command):
        raise Blocked(*limit)
    return command_approval(
        bench.step,
        bench.masker.mask(command),
        checks=terms.recipe.checks.values(),
        network=network and not (rules and rules.network),
        sandboxed=terms.confinement == "sandbox",
    )


def _running_jobs(bench: Bench) -> int:
    return sum(not job.ended for job in bench.jobs.values())


def _run(bench: Bench, given: RunCommand, command: str, *, until_asleep: bool = False) -> str:
    """`command` is all of the given one, or its end. Gives "" if it was ended in its sleep."""
    shell, checks = bench.assignment.shell, bench.assignment.terms.recipe.checks.values()
    if shell is None:
        raise ToolError("You cannot run commands here.")
    approval = _approval(bench, given.command, network=given.network)
    if given.background and _running_jobs(bench) >= MOST_JOBS:
        raise ToolError(f"{MOST_JOBS} jobs are running already. Stop one with check_job.")
    note = bench.begin(approval)
    number, owners = bench.transcript.calls_closed, is_check(given.command, checks)
    bench.outputs.mkdir(exist_ok=True)
    if bench.transcript.dozed:  # The transcript has that part of the output.
        log_of(bench, number).unlink(missing_ok=True)
    how = How(
        log=log_of(bench, number),
        network=given.network,
        owners=owners,
        on_activity=lambda _: bench.desk.show(),
    )
    if given.background:
        bench.jobs[number] = shell.start(command, **how)
        return f"Started as job {number}. Follow it with check_job.{note}"
    wish = given.timeout_seconds or (bench.settings.check_timeout_seconds if owners else 0)
    seconds = allowed_seconds(bench, wish or USUAL_SECONDS)
    with _attended(bench, command, seconds, only_looks=owners) as step:
        how["draft"] = step.draft
        if until_asleep:
            ran = _until_asleep(shell.start(command, **how), command, seconds)
        else:
            ran = shell.run_anywhere(command, timeout=seconds, **how)
    if ran is None:
        bench.transcript.add(Dozed(bench.masker.mask(output_in(log_of(bench, number)))))
        return ""
    bench.seconds_used = ran.seconds
    if slept_through(command, ran.seconds):
        bench.desk.notice("slept", f"{bench.step.who} slept through {ran.seconds:.0f} s.")
    return result_of(bench, ran, number, note + step.note)


@contextlib.contextmanager
def _attended(bench: Bench, command: str, seconds: float, *, only_looks: bool) -> Iterator[Command]:
    """Declares the wait, and in a session records which changes are the command's."""
    with bench.desk.waiting(job_wait(f"running {bench.headline(command)}", seconds)):
        # A check is there to look, so a file that changes while it runs was the owner's doing.
        if only_looks or not bench.sitting:
            yield Command()
            return
        sandboxed = bench.assignment.terms.confinement == "sandbox"
        with bench.sitting.running(sandboxed=sandboxed) as step:
            yield step


def _until_asleep(job: Job, command: str, seconds: float) -> Ran | None:
    """None once only its sleep was left. A server that it has started keeps it running."""
    deadline = time.monotonic() + seconds
    try:
        while not job.poll(_LOOK_SECONDS) and time.monotonic() < deadline:
            if job.only_sleeps(command):
                return None
        return job.wait(0)
    finally:
        job.stop()


def check_job(bench: Bench, given: CheckJob) -> str:
    if not (job := bench.jobs.get(given.job)):
        raise ToolError(f"There is no job {given.job}. Jobs end with a turn, or a restart.")
    if given.stop:
        job.stop()
        return f"Job {given.job} has ended.\n{output_in(log_of(bench, given.job))}"
    seconds, began = allowed_seconds(bench, given.wait_seconds), time.monotonic()
    with bench.desk.waiting(job_wait(f"job {given.job} is running", seconds)):
        ran = job.poll(seconds)
    bench.seconds_used = time.monotonic() - began
    if ran is None:
        return f"Job {given.job} is still running.\n{output_in(log_of(bench, given.job))}"
    return result_of(bench, ran, given.job)


def allowed_seconds(bench: Bench, seconds: float) -> float:
    return min(seconds, bench.settings.check_timeout_seconds, max(bench.seconds_left, 1))


def job_wait(why: str, seconds: float) -> Wait:
    return Wait("job", why, deadline=time.time() + seconds + _GRACE_SECONDS)


RUN_COMMAND = Tool(
    "run_command",
    "Run a shell command at the project's root, and get its exit code and output. Each command "
    "starts afresh, with no terminal or input, and all that it started ends with it. Commands "
    "may not share a loopback, so start a server and its client in one command, on ports from "
    "$DUS_PORT_BASE. Use the file tools to read, search and edit.",
    RunCommand,
    run_command,
    "runs",
    "running {command}",
)
CHECK_JOB = Tool(
    "check_job",
    "Wait for a background job, or stop it, and get its output so far.",
    CheckJob,
    check_job,
    "runs",
    "checking job {job}",
)
