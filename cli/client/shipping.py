"""What a client does to ship: finds the branch and its run, and sends the order."""

import contextlib
import secrets
import time
from argparse import Namespace
from contextlib import AbstractContextManager
from pathlib import Path

from duscode.actors.drivers.git import shown
from duscode.actors.drivers.git.remotes import ORIGIN, Remote
from duscode.actors.drivers.hosts.host import Host, HostError, NoHost
from duscode.actors.drivers.hosts.host_text import markers_in, name_for
from duscode.actors.drivers.hosts.remotes import find_remote
from duscode.actors.drivers.sessions import session_branch
from duscode.actors.drivers.sessions.edits import Edits
from duscode.cli.client import steering
from duscode.cli.client.starting import latest_unmerged, run_with_key
from duscode.cli.terminal import is_interactive
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.places import slug
from duscode.protocol.project import find_project
from duscode.protocol.runs import Run, Track, run_key, track_key
from duscode.protocol.sessions import Session, session_key
from duscode.protocol.shipping.orders import Checkout, ShipOrder
from duscode.protocol.shipping.shipment import Ship, Shipment, shipment_key
from duscode.protocol.terms import Terms
from duscode.protocol.wording import one_line


def require_host(workspace: Workspace) -> None:
    admission = workspace.admission
    try:
        find_remote(admission.git, workspace.settings.hosts, admission.environment)
    except NoHost as error:
        raise UsageError(f"{error} `dus finish` merges here, with no host.") from None


def order_for(workspace: Workspace, options: Namespace, run: Run | None = None) -> ShipOrder:
    """With a run, its checkout is committed too."""
    if (options.mode or workspace.settings.mode) == "plan":
        raise UsageError("Plan mode changes nothing, so it cannot ship. Pass `--mode ask`.")
    asks = options.wait or getattr(options, "ask", False)
    asks = asks or (is_interactive() and not options.detach)
    return ShipOrder(
        secrets.token_hex(6),
        options.until or ("green" if options.draft else "merged"),
        draft=options.draft,
        key=options.key or None,
        checkout=_checkout(workspace, run) if run else None,
        others="commit" if getattr(options, "all", False) else "ask" if asks else "leave",
        message=workspace.admission.mask(shown(getattr(options, "message", None) or "")),
    )


def send(workspace: Workspace, run: Run, order: ShipOrder, options: Namespace) -> None:
    """Returns once the run is at work on it."""
    stored = workspace.history.load(run_key(run.id), Run)
    known = stored and stored.started == run.started
    flags = (options.mode, options.budget)
    terms = (
        steering.current_terms(workspace, run, *flags) if known else _terms(workspace, run, options)
    )
    workspace.connect()
    workspace.deliver(RUNNER, Ship(run.id, order, terms, None if known else run))
    steering.resume(workspace, run, terms, options.deadline, detached=options.detach)


def shipment_of(workspace: Workspace, run: str) -> Shipment | None:
    return workspace.history.load(shipment_key(run), Shipment)


def run_to_ship(workspace: Workspace, name: str | None) -> Run:
    """The named run, or the one for the branch that is checked out, which may be a new record."""
    admission = workspace.admission
    if not name:
        branch = admission.git.current_branch()
        if not branch or branch == admission.default_branch:
            branch = _branch_for_edits(workspace, _session_here(workspace), branch)
        return run_for(workspace, branch)
    run = workspace.run(name)
    if not run.branch and (
        session := workspace.history.load(session_key(run.session or ""), Session)
    ):
        return run_for(workspace, _branch_for_edits(workspace, session, None))
    if not run.branch or (run.ended and not admission.git.resolve(f"refs/heads/{run.branch}")):
        raise UsageError(f"Run {run.id} has no branch, so there is nothing to ship.")
    return run


def run_for(workspace: Workspace, branch: str) -> Run:
    """A run that is shipping the branch, or else the one that last did, or last worked on it."""
    runs = [run for run in workspace.runs() if run.branch == branch]
    runs.sort(key=lambda run: (not run.ship, not shipment_of(workspace, run.id)))
    if runs and not (runs[0].ended and _is_only_a_record(workspace, runs[0])):
        return runs[0]
    admission, git = workspace.admission, workspace.admission.git
    admission.require_git()
    if not git.resolve(f"refs/heads/{branch}"):
        raise UsageError(f"{branch} has no commits yet. Make a first commit, then try again.")
    head = git.revision(f"refs/heads/{branch}")
    base = git.revision(_fork_point(workspace, head.commit))
    log = ("log", "--no-merges", "--reverse", "--format=%s")
    subjects = git.text(*log, f"{base.commit}..{head.commit}", "--").splitlines()
    session = _session_here(workspace)
    title = next(iter(subjects), session.title if session else "") or branch.rpartition("/")[2]
    name = f"ship-{slug(branch.rpartition('/')[2], 23) or 'branch'}-{secrets.token_hex(3)}"
    name = runs[0].id if runs else name
    return Run(name, one_line(admission.mask(title), 72), base, head, time.time(), branch=branch)


def is_open_on_host(workspace: Workspace, number: int) -> bool:
    """In doubt it is, so that no second pull request is opened."""
    with contextlib.suppress(HostError), _host(workspace) as host:
        return host.pull_request(number).state == "open"
    return True


def adopt(workspace: Workspace, key: str) -> Run | None:
    """The run for an open pull request with this key, made by a journal that is not this one."""
    try:
        return _with_key_on_host(workspace, key)
    except HostError as error:
        if run_with_key(workspace, key):  # This journal saw the key's last run end.
            return None
        raise DuscodeError(
            f"Dus cannot tell whether a pull request has the key `{key}`, so it started nothing. "
            f"{error}"
        ) from None


def _with_key_on_host(workspace: Workspace, key: str) -> Run | None:
    git, name = workspace.admission.git, name_for("key", key)
    with _host(workspace) as host:
        pulls = host.open_pull_requests(host.repository().default_branch)
        for pull in pulls:
            if name in markers_in(pull.body) and pull.author.id == host.me().id:
                remote, ref = Remote(workspace.places, host), f"refs/heads/{pull.branch}"
                if not git.resolve(ref):
                    remote.bring(ORIGIN, pull.branch, pull.head, ref)
                return run_for(workspace, pull.branch)
    return None


def _host(workspace: Workspace) -> AbstractContextManager[Host]:
    from duscode.actors.drivers.hosts.opening import open_host  # Slow to import.

    admission = workspace.admission
    return contextlib.closing(open_host(admission.git, workspace.settings, admission.environment))


def _is_only_a_record(workspace: Workspace, run: Run) -> bool:
    """Its title, base and checks follow its branch, which is someone else's work."""
    tracks = workspace.history.scan(track_key(run.id), Track)
    return not (run.request or run.session) and all(track.errand for track in tracks)


def _terms(workspace: Workspace, run: Run, options: Namespace) -> Terms:
    """The checks are the base's and the owner's, never the branch's own."""
    admission, mode = workspace.admission.for_run(run.base.commit), options.mode
    mode = mode or workspace.settings.mode or "ask"
    return admission.terms(run.base.commit, mode, options.budget, needs_model=False)


def _fork_point(workspace: Workspace, head: str) -> str:
    git, name = workspace.admission.git, workspace.admission.default_branch
    names = [name] if name else ["HEAD", "main", "master"]
    refs = [*(f"refs/remotes/{ORIGIN}/{each}" for each in names), f"refs/heads/{name}"]
    for tip in filter(None, map(git.resolve, refs)):
        if fork := git.fork_of(tip, head):
            return fork
    raise UsageError(
        "Dus cannot tell where this branch left the default one. Run `git fetch origin`, or name "
        "that with `dus config set defaultBranch NAME`."
    )


def _session_here(workspace: Workspace, folder: str | None = None) -> Session | None:
    """The latest with edits of Dus's that are not committed."""
    folder = folder or str(workspace.project.checkout)
    sessions = [s for s in workspace.history.scan(session_key(""), Session) if s.folder == folder]
    latest = sorted(sessions, key=lambda session: -session.active)[:5]
    return next((s for s in latest if Edits(workspace.places, s).changes().dus), None)


def _branch_for_edits(workspace: Workspace, session: Session | None, branch: str | None) -> str:
    if session and session.runs:
        return session_branch.take_branch(workspace.terms(session.runs[-1]), session)
    where = f"You are on {branch}, which Dus never pushes" if branch else "No branch is checked out"
    run = latest_unmerged(workspace)
    other = f", or ship the latest unmerged run with `dus ship {run.id}`" if run else ""
    raise UsageError(f"{where}. Make a branch with `git switch -c NAME`{other}.")


def _checkout(workspace: Workspace, run: Run) -> Checkout | None:
    """Where the run's branch is checked out: here, or in the run's own folder."""
    project = workspace.project
    if workspace.admission.git.current_branch() != run.branch:
        if not (run.folder and Path(run.folder, ".git").exists()):
            return None
        project = find_project(Path(run.folder))
    session = _session_here(workspace, str(project.checkout))
    return Checkout(
        str(project.checkout), str(project.checkout_git_dir), session.id if session else None
    )
