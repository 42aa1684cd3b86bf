"""`dus queue`."""

from argparse import Namespace

from duscode.actors.runner.queue.request_words import builds_on_the_last
from duscode.cli.client.queueing import PAUSED_BY_OWNER, QueueClient
from duscode.cli.client.starting import is_still_open, notes_on
from duscode.cli.pages import queue as queue_pages
from duscode.cli.terminal import is_interactive, say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.errors import UsageError
from duscode.protocol.messages import Amend, Start
from duscode.protocol.plan import Plan
from duscode.protocol.queue.requests import MOST_REQUESTS
from duscode.protocol.runs import LATEST_RUN_KEY, Run
from duscode.protocol.settings import Mode

_NO_ONE_TO_ASK = (
    "The queue is paused, because no one is here to approve edits. `dus continue --mode auto` "
    "works unasked inside the sandbox, and `dus continue --wait` asks on cards."
)


def add(options: Namespace) -> int:
    from duscode.cli.console.first_run import settle_engine

    workspace = Workspace()
    client, chosen = QueueClient(workspace), options.mode or workspace.settings.mode
    if chosen == "plan":
        raise UsageError(
            "Plan mode runs no track, so it has no queue. Pass `--mode auto` or `ask`."
        )
    settle_engine(workspace)
    latest = client.run()
    joined = _to_join(workspace, latest, options)
    to = (
        _joining(workspace, joined, options) if joined else _new(workspace, latest, chosen, options)
    )
    unattended = not (joined or chosen or is_interactive())
    paused = PAUSED_BY_OWNER if options.paused else _NO_ONE_TO_ASK * unattended
    added, view = client.add(options.requests, to, paused), client.view()
    if isinstance(to, Start) and view.run == to.run.id:
        for note in to.run.notes:
            say(note)
    if options.json:
        show_json(added)
    else:
        show(queue_pages.request_rows(added))
    say(view.paused or f"Run {view.run} goes on by itself. `dus continue` follows it.")
    return 0


def listing(options: Namespace) -> int:
    return _show(QueueClient.at_work(Workspace()), options)


def move(options: Namespace) -> int:
    client = QueueClient.at_work(Workspace())
    client.move(options.request, options.position)
    return _show(client, options)


def remove(options: Namespace) -> int:
    client = QueueClient.at_work(Workspace())
    for request in client.remove(options.requests):
        kept = " Its files are kept in its copy." if request.started else ""
        say(f"Removed request {request.number}: {queue_pages.title(request)}.{kept}")
    return _show(client, options)


def pause(options: Namespace) -> int:
    client = QueueClient.at_work(Workspace())
    client.pause()
    return _show(client, options)


def resume(options: Namespace) -> int:
    client = QueueClient.at_work(Workspace())
    client.resume()
    return _show(client, options)


def end_wait(options: Namespace) -> int:
    client = QueueClient.at_work(Workspace())
    parked = client.end_wait(options.request, options.how)
    say(queue_pages.ended(parked, options.how))
    return _show(client, options)


def _show(client: QueueClient, options: Namespace) -> int:
    view = client.view()
    if not options.json:
        show(queue_pages.queue_page(view))
        return 0
    show_json(view.requests)
    if view.paused:
        say(view.paused)
    return 0


def _to_join(workspace: Workspace, latest: Run | None, options: Namespace) -> Run | None:
    """The run that takes the requests, or None if they need a new one."""
    named = workspace.run(options.run) if options.run else None
    if latest and not latest.ended and _can_take(workspace, latest, options):
        if named and named.id != latest.id:
            raise UsageError(f"The queue is at work in run {latest.id}. Leave `--run` out.")
        return latest
    if named or options.base:
        return named
    if builds_on_the_last(options.requests[0]) and workspace.history.raw(LATEST_RUN_KEY):
        last = workspace.run(None)
        if last.branch and not last.session and _can_take(workspace, last, options):
            return last
    # A queue that has ended opens again, unless the checkout has moved on.
    same_base = latest and workspace.admission.git.resolve("HEAD") == latest.base.commit
    return latest if latest and same_base and _can_take(workspace, latest, options) else None


def _can_take(workspace: Workspace, run: Run, options: Namespace) -> bool:
    if run.ship:  # Its pull request must hold only what the owner chose to ship.
        return False
    held = len(run.queue.requests) if run.queue else 0
    has_room = held + len(options.requests) <= MOST_REQUESTS
    return is_still_open(workspace, run) and (
        not run.ended or (has_room and not _is_finishing(run))
    )


def _is_finishing(run: Run) -> bool:
    return bool(run.finishing and run.finishing.state in ("under_way", "merged"))


def _joining(workspace: Workspace, run: Run, options: Namespace) -> Run:
    from duscode.actors.drivers.models.tiers import NO_MODEL
    from duscode.cli.client.steering import current_terms

    if options.base:
        raise UsageError(f"These join run {run.id}, which has its base. Leave `--base` out.")
    if run.session:
        raise UsageError(f"Run {run.id} belongs to a session. Use `/queue` in `dus --resume`.")
    if not run.branch or run.ship or (run.ended and _is_finishing(run)):
        raise UsageError(f"Run {run.id} has no open branch to land on. Leave `--run` out.")
    terms = current_terms(workspace, run, options.mode, options.budget)
    if not terms.models:
        raise UsageError(NO_MODEL)
    if terms != workspace.terms(run.id):
        workspace.connect()
        workspace.deliver(RUNNER, Amend(run.id, terms))
    return run


def _new(workspace: Workspace, latest: Run | None, mode: Mode | None, options: Namespace) -> Start:
    admission, mode = workspace.admission, mode or "ask"
    run = admission.new_run(None, Plan((), "Queue"), options.base, mode)
    base = run.base.commit
    terms = admission.for_run(base).terms(base, mode, options.budget, needs_model=True)
    run.detached = True
    run.notes += notes_on(terms, None)
    if latest and not options.base and is_still_open(workspace, latest):
        run.notes.append(
            f"The earlier queue's work is not included. `dus finish {latest.id}` merges it."
        )
    elif builds_on_the_last(options.requests[0]):
        run.notes.append(f"No open run takes this request, so it builds on commit {base[:8]}.")
    return Start(run, terms, replaces=latest.id if latest else None)
