"""`dus run`, `dus continue` and `dus stop`."""

import os
import shlex
import time
from argparse import Namespace
from pathlib import Path

from duscode.cli import pages
from duscode.cli.client import steering
from duscode.cli.client.hearing import hear
from duscode.cli.client.starting import is_still_open, notes_on, run_with_key
from duscode.cli.console.first_run import settle_engine
from duscode.cli.console.following import Following
from duscode.cli.terminal import is_interactive, open_terminal, say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.bus.startup import STARTUP_KEY, Startup
from duscode.protocol.errors import UsageError
from duscode.protocol.messages import Start
from duscode.protocol.plan import Plan
from duscode.protocol.plan_checks import read_plan
from duscode.protocol.queue.requests import queue_key
from duscode.protocol.report import Report
from duscode.protocol.runs import Run, named_run_key
from duscode.protocol.settings import Mode
from duscode.protocol.terms import Terms

_NO_ONE_TO_ASK = (
    "No one is here to approve edits. Pass `--mode auto` to work unasked inside the sandbox, or "
    "`--wait` to answer with `dus answer`. `dus config set mode auto` saves it."
)


def run(options: Namespace) -> int:
    workspace = Workspace()
    if options.request:
        _refuse_a_plan_file(options.request)
    plan = workspace.admission.masked(read_plan(Path(options.plan))) if options.plan else None
    chosen: Mode | None = options.mode or workspace.settings.mode
    admission, mode = workspace.admission, chosen or "ask"
    new = admission.new_run(options.request, plan, options.base, mode)
    if plan and mode == "plan":
        return _print(
            Report(title=new.title, state="ended", base=new.base.commit, plan=plan), options
        )
    is_unattended = not (chosen or options.wait or is_interactive())
    try:
        terms = _terms_for(workspace, new, plan, mode, options.budget)
    except UsageError as error:  # Both at once, so that the next try is not refused as well.
        raise UsageError(f"{error}\n{_NO_ONE_TO_ASK}" if is_unattended else str(error)) from None
    if is_unattended:
        raise UsageError(_NO_ONE_TO_ASK)
    held = run_with_key(workspace, options.key)
    holder = held.id if held else None
    if _ships(options):
        from duscode.cli.commands.ship import with_run  # Slow to import.

        if (code := with_run(workspace, new, held, options)) is not None:
            return code
    elif held and is_still_open(workspace, held):
        frees = f" Merging or deleting {held.branch} frees the key." if held.ended else ""
        say(f"Run {holder} has the key `{options.key}`, so no second one starts.{frees}")
        return _resume(workspace, [held], options, only_joins=True)
    new.detached, new.deadline = options.detach, options.deadline and time.time() + options.deadline
    if options.request:
        hear(workspace, options.request)
    return start(workspace, Start(new, terms, plan, options.key, holder), options)


def _ships(options: Namespace) -> bool:
    if (options.until or options.draft) and not options.ship:
        raise UsageError("`--until` and `--draft` say how to ship. Add `--ship`.")
    return bool(options.ship)


def _refuse_a_plan_file(request: str) -> None:
    """A model would be paid to guess what the bare name means."""
    if request.lower().endswith((".toml", ".json")) and os.path.isfile(request):
        raise UsageError(
            f"The request is only a file's name. If that is a plan, use `--plan "
            f"{shlex.quote(request)}`. If not, say in words what to do with it."
        )


def _terms_for(
    workspace: Workspace, new: Run, plan: Plan | None, mode: Mode, budget: float | None
) -> Terms:
    needs_model = not plan or any(track.command is None for track in plan.tracks)
    if needs_model:
        settle_engine(workspace)
    base = new.base.commit
    return workspace.admission.for_run(base).terms(base, mode, budget, needs_model=needs_model)


def start(workspace: Workspace, order: Start, options: Namespace) -> int:
    run_id = order.run.id
    order.run.notes += notes_on(order.terms, order.plan)
    order.run.terminal = open_terminal()
    order.run.headless = not order.run.terminal
    following = Following(workspace, wait=options.wait)
    with following.catching_signals():
        workspace.connect()
        workspace.warm(order.terms.models, order.terms.agent)
        workspace.lend(run_id)
        workspace.deliver(RUNNER, order)
        if order.key:  # Another command may have taken the key in the same moment.
            run_id = workspace.history.load(named_run_key(order.key), str) or run_id
        stops = [run_id] if run_id == order.run.id else []
        return follow(workspace, following, [run_id], options, stops)


def resume(options: Namespace) -> int:
    from duscode.cli.client.local_ci import rouse

    workspace = Workspace()
    ships, held = _ships(options), run_with_key(workspace, options.key)
    if options.key and not held:
        raise UsageError(f"No run here has the key `{options.key}`. `dus run --key` starts one.")
    named = held.id if held else options.run
    if rouse(workspace) and not (named or ships or workspace.runs()):
        say("Local CI carries on. `dus local-ci` shows how it stands.")
        return 0
    unfinished = [] if named else workspace.unfinished()
    latest = workspace.run(named)
    first = latest if steering.working_scopes(latest) or not unfinished else unfinished[0]
    if ships:
        from duscode.cli.commands.ship import by_name  # Slow to import.

        return by_name(workspace, first.id, options)
    queue = next((run for run in unfinished if _is_the_queue(workspace, run)), None)
    due = (queue.id, *queue.queue.behind) if queue and queue.queue else ()
    # An older run that the owner stopped stays stopped, until it is named or is the last one left.
    others = [r for r in unfinished if r.id != first.id and (r.id in due or not r.stopped)]
    return _resume(workspace, [first, *others], options)


def _is_the_queue(workspace: Workspace, run: Run) -> bool:
    return run.id == workspace.history.load(queue_key(), str)


def stop(options: Namespace) -> int:
    workspace = Workspace()
    runs = [workspace.run(options.run)] if options.run else workspace.unfinished()
    running = [run for run in runs if not run.ended and not run.stopped]
    for each in sorted(running, key=lambda run: not run.queue):  # Or it would start in the gap.
        steering.stop(workspace, each.id, "you ran `dus stop`")
        say(f"Stopped {each.id}. Its work is kept, and `dus continue` carries on.")
    if not running:
        say("Nothing is running.")
    return 0


def _resume(
    workspace: Workspace, runs: list[Run], options: Namespace, *, only_joins: bool = False
) -> int:
    """A command that only joins a run that is at work does not stop it when interrupted.

    The queue goes last, unless it is at work already. The flags are for it and for the first run.
    """
    first = runs[0]
    if first.ended and not steering.working_scopes(first):
        return (
            _print_id(workspace, first.id, options)
            if options.detach
            else _print(workspace.report(first.id), options)
        )
    following, live = Following(workspace, wait=options.wait), workspace.live()
    woken = [run for run in runs if not (live and run.id in live.lent)]
    tasks = [run for run in runs if not _is_the_queue(workspace, run)]
    runs = [*tasks, *(run for run in runs if run not in tasks)]
    flagged = [run for run in runs if run is first or run not in tasks]
    flags = (options.mode, options.budget)
    terms = [steering.current_terms(workspace, r, *(flags if r in flagged else ())) for r in runs]
    with following.catching_signals():
        for each, its_terms in zip(runs, terms, strict=True):
            deadline = options.deadline if each in flagged else None
            goes_last = each not in tasks and (each in woken or _is_held(each))
            behind = tuple(task.id for task in tasks if goes_last)
            steering.resume(
                workspace, each, its_terms, deadline, detached=options.detach, behind=behind
            )
        startup = workspace.history.load(STARTUP_KEY, Startup)
        # A start from here on is among the events that are followed.
        if startup and live and live.pid == startup.pid and any(not r.stopped for r in woken):
            say(startup.sentence())
        stops = [run.id for run in runs if run in woken or not (run.detached or only_joins)]
        return follow(workspace, following, [run.id for run in runs], options, stops)


def _is_held(run: Run) -> bool:
    return bool(run.queue and (run.queue.paused or run.queue.behind))


def follow(
    workspace: Workspace,
    following: Following,
    runs: list[str],
    options: Namespace,
    stops: list[str],
) -> int:
    if options.detach:
        following.print_news(runs)
        return _print_id(workspace, runs[0], options)
    following.follow(runs)
    if following.interrupted:
        for each in reversed(stops):
            steering.stop(workspace, each, "it was interrupted")
        following.print_news(runs)
        for each in (run for run in runs if run not in stops):
            say(f"{each} was at work before this command, and goes on. `dus stop` stops it.")
    # Of several runs, the one that most needs the owner gives the JSON and the exit code.
    worst, *others = sorted(map(workspace.report, runs), key=lambda report: -report.exit_code)
    for other in () if options.json else others:
        _print(other, options)
    return _print(worst, options)


def _print_id(workspace: Workspace, run_id: str, options: Namespace) -> int:
    if options.json:
        show_json(workspace.report(run_id))
    else:
        print(run_id)
    return 0


def _print(report: Report, options: Namespace) -> int:
    if options.json:
        show_json(report)
    elif report.run:
        show([[], *pages.report_page(report)])
    elif report.plan:
        show(pages.plan_page(report.plan))
    return report.exit_code
