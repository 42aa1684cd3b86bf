"""`dus local-ci`."""

import contextlib
import secrets
import signal
from argparse import Namespace

from duscode.cli.client import local_ci
from duscode.cli.pages import local_ci as pages
from duscode.cli.terminal import safe_output, say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import INBOX, LOCAL_CI_SCOPE
from duscode.protocol.errors import UsageError
from duscode.protocol.settings_files import owners_settings, write_private
from duscode.protocol.shipping import local_ci as ci

_FLAGS = {"pull_requests": "pullRequests", "counts_for_merging": "countsForMerging", "keep": "keep"}


def status(options: Namespace) -> int:
    _show_standing(Workspace(), options)
    return 0


def on(options: Namespace) -> int:
    workspace = Workspace()
    _require_host(workspace, log_in=True)
    workspace.connect(with_local_ci=False)
    for flag, key in _FLAGS.items():
        if (value := getattr(options, flag)) is not None:
            write_private(workspace.places, f"localCi.{key}", value)
    write_private(workspace.places, "localCi.enabled", True)
    looks = local_ci.state_of(workspace).looks
    local_ci.tell(workspace, ci.Rouse(), afresh=True)
    local_ci.wait(workspace, lambda state: state.looks > looks or not state.on)
    standing = _show_standing(workspace, options)
    if standing.enabled:
        say("It goes on when you close this terminal. `dus service install` covers a reboot.")
    return int(local_ci.state_of(workspace).is_in_trouble)


def off(options: Namespace) -> int:
    workspace = Workspace()
    for key, value in (("enabled", False), ("keep", None)):
        write_private(workspace.places, f"localCi.{key}", value)
    if local_ci.state_of(workspace).has_loose_ends:
        workspace.connect()
    local_ci.wind_down(workspace, ci.Halt("off"))
    if workspace.live():
        workspace.settle(INBOX)
    _show_standing(workspace, options)
    if local_ci.state_of(workspace).outbox:
        say("A status is not yet posted. Dus keeps trying, so that none stays pending.")
    return 0


def run(options: Namespace) -> int:
    workspace = Workspace()
    _require_host(workspace, log_in=False)
    asked = ci.PassNow(secrets.token_hex(6), options.force, options.again)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    seen = workspace.history.last_seq()

    def narrate() -> None:
        nonlocal seen
        for event in workspace.history.events(seen):
            seen = event.seq
            if event.topic in ("local_ci.started", "local_ci.checked", "local_ci.recovered"):
                say(event.text)

    try:
        workspace.connect(with_local_ci=False)
        state = local_ci.state_of(workspace)
        afresh = not state.checking and (bool(state.setback) or not state.on)
        local_ci.tell(workspace, asked, afresh=afresh)
        local_ci.wait(workspace, lambda state: asked.id not in state.passes, narrate)
    except KeyboardInterrupt:
        local_ci.wind_down(workspace, ci.Halt("interrupted", asked.id))
        raise
    workspace.settle(INBOX)
    standing = _show_standing(workspace, options)
    if standing.cards:
        return 3
    passed = all(row.result in ("passed", "not_allowed") for row in standing.results)
    return 0 if passed and standing.results and not standing.held_up else 1


def log(options: Namespace) -> int:
    workspace = Workspace()
    with workspace.history.snapshot():
        checking = local_ci.state_of(workspace).checking
        entries = workspace.history.scan(ci.ENTRIES, ci.Entry)
    entries = sorted([*entries, *([checking.entry] if checking else [])], key=lambda e: -e.number)
    chosen = _named(entries, options.which) if options.which else None
    if options.json:
        show_json(pages.logged(chosen) if chosen else [*map(pages.logged, entries)])
    elif chosen:
        _show_output(chosen)
    else:
        show(pages.history_page(entries))
    return 0


def _named(entries: list[ci.Entry], which: str) -> ci.Entry:
    by_name = (e for e in entries if which in (str(e.number), e.target.key, "last"))
    by_commit = (e for e in entries if len(which) >= 4 and e.target.commit.startswith(which))
    if not (found := next(by_name, None) or next(by_commit, None)):
        kept = f"`dus local-ci log` lists the last {ci.MOST_ENTRIES}, which are kept."
        raise UsageError(f"`{which}` names no run of Local CI. {kept}")
    return found


def _show_output(entry: ci.Entry) -> None:
    show(pages.entry_page(entry))
    for part, outcomes in pages.parts(entry):
        for file in pages.logs_of(outcomes):
            output = safe_output(file.read_text(errors="replace"))
            show([[], [(f"{part}: {file.stem}", "bold")], [output]])


def _show_standing(workspace: Workspace, options: Namespace) -> pages.Standing:
    settings, live = owners_settings(workspace.places), workspace.live()
    running = bool(live and LOCAL_CI_SCOPE in live.lent)
    standing = pages.standing(workspace.history, settings.local_ci, running=running)
    show_json(standing) if options.json else show(pages.standing_page(standing))
    return standing


def _require_host(workspace: Workspace, *, log_in: bool) -> None:
    """A host that is only down is no reason to refuse: Local CI waits for it."""
    from duscode.actors.drivers.hosts import host as errors
    from duscode.actors.drivers.hosts.opening import open_host

    admission = local_ci.admission_of(workspace)
    admission.require_git()
    try:
        host = open_host(admission.git, admission.settings, admission.environment)
        with contextlib.closing(host), contextlib.suppress(errors.HostDown, errors.RateLimited):
            if log_in:
                host.repository()
    except errors.HostError as error:
        raise UsageError(f"Local CI needs a remote on a host that it can reach. {error}") from None
