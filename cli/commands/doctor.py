"""`dus doctor`: what Duscode found here, what is missing, and how to get it."""

import contextlib
import re
import shlex
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from duscode.actors.drivers.checking_terms import recipe_at
from duscode.actors.drivers.copies.lacks import lacks
from duscode.actors.drivers.copies.worktrees import Worktrees
from duscode.actors.drivers.engines import choose_engine, is_chosen, offers
from duscode.actors.drivers.environments.lending import lendable
from duscode.actors.drivers.sandbox import probe
from duscode.cli.terminal import Line, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.places import require_writable
from duscode.protocol.settings import Settings
from duscode.protocol.wording import listed

_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}
_MAKES_VENV = re.compile(r"\.venv\b|\buv sync\b|_IN_PROJECT=")
_IMPORTS_THE_PROJECT = re.compile(r"\s*(pytest|python3?|mypy|coverage)(\s|$)")


class Diagnosis(Struct, frozen=True):
    status: Literal["ok", "warning", "problem"]
    message: str
    details: Sequence[str] = ()
    name: str = ""


def doctor(options: Namespace) -> int:
    workspace = Workspace()
    looks = _LOOKS | ({"models": _proved_models} if options.prove else {})
    looks |= {"reminders": lambda workspace: _reminders(workspace, sends=options.notify)}
    found = [_diagnose(name, look, workspace) for name, look in looks.items()]
    if options.json:
        show_json(found)
    else:
        show(line for diagnosis in found for line in _lines(diagnosis))
    return 1 if any(diagnosis.status == "problem" for diagnosis in found) else 0


def _diagnose(name: str, look: Callable[[Workspace], Diagnosis], workspace: Workspace) -> Diagnosis:
    try:
        found = look(workspace)
    except DuscodeError as error:
        return Diagnosis("problem", str(error), (), name)
    return Diagnosis(found.status, found.message, found.details, name)


def _lines(diagnosis: Diagnosis) -> list[Line]:
    status = (f"{diagnosis.status:<8}", _STYLES[diagnosis.status])
    first: Line = [status, (f"{diagnosis.name:<16}", "bold"), diagnosis.message]
    return [first, *([" " * 24, detail] for detail in diagnosis.details)]


def _git(workspace: Workspace) -> Diagnosis:
    version, author = workspace.admission.require_git(), workspace.admission.author()
    return Diagnosis("ok", f"{version}; commits are by {author.name} <{author.email}>")


def _default_branch(workspace: Workspace) -> Diagnosis:
    if name := workspace.admission.default_branch:
        return Diagnosis("ok", name)
    fix = "`dus finish` needs it: `dus config set defaultBranch NAME`"
    return Diagnosis("warning", f"Neither a remote nor the list of branches tells. {fix}.")


def _checks(workspace: Workspace) -> Diagnosis:
    workspace.admission.require_a_commit()
    recipe = workspace.admission.recipe("HEAD")
    commands = [f"{name}: {command}" for name, command in recipe.checks.items()]
    details = [*([f"set-up: {recipe.setup}"] if recipe.setup else []), *commands, *recipe.reasons]
    if not recipe.checks:
        fix = "Name one with `dus config set checks.test COMMAND`."
        return Diagnosis("warning", f"None, so nothing will be Verified. {fix}", details)
    settings, admission = workspace.settings, workspace.admission
    if settings.checks is None:
        return Diagnosis("ok", "Detected in the last commit", details)
    if settings.setup is None and not lendable(Path(workspace.places.root)):
        found = recipe_at(admission.git, "HEAD", Settings(), admission.environment)
        if found.setup:
            problem = "Your own checks get no set-up, and there is no .venv or node_modules to lend"
            fix = f"To install dependencies: dus config set setup {shlex.quote(found.setup)}"
            missed = _miss_the_venv(recipe.checks, found.setup)
            return Diagnosis("warning", problem, [*details, fix, *missed])
    if missed := _miss_the_venv(recipe.checks, recipe.setup or ""):
        return Diagnosis("warning", "Your own checks miss the set-up's .venv", details + missed)
    return Diagnosis("ok", "From the settings", details)


def _miss_the_venv(checks: Mapping[str, str], setup: str) -> list[str]:
    """The owner's checks run exactly as written, with no environment activated."""
    return [
        f'For `{name}` to use the set-up\'s .venv, start it with PATH="$PWD/.venv/bin:$PATH"'
        for name, command in checks.items()
        if _MAKES_VENV.search(setup) and _IMPORTS_THE_PROJECT.match(command)
    ]


def _base(workspace: Workspace) -> Diagnosis:
    run = next((run for run in workspace.runs() if run.base_checked), None)
    if not run or workspace.terms(run.id).settings.checks != workspace.settings.checks:
        return Diagnosis("ok", "Not tried yet. Every run proves the checks on its base commit.")
    where = f"on {run.base.commit[:8]}, in run {run.id}"
    if run.base_failures:
        return Diagnosis("warning", f"Failing {where}: {listed(run.base_failures, 10)}")
    return Diagnosis("ok", f"The checks passed {where}")


def _copies(workspace: Workspace) -> Diagnosis:
    root = Worktrees(workspace.places, workspace.settings.worktrees.root).root
    require_writable(root, "`worktrees.root`")
    if lacking := list(lacks(workspace.places)):
        return Diagnosis("warning", "They will lack something that tests may need", lacking)
    return Diagnosis("ok", f"In {root}")


def _sandbox(workspace: Workspace) -> Diagnosis:
    if not workspace.settings.sandbox_rules:
        return Diagnosis("warning", "Turned off. `dus config unset sandbox` turns it on.")
    return Diagnosis("warning", problem) if (problem := probe()) else Diagnosis("ok", "It works")


def _models(workspace: Workspace) -> Diagnosis:
    settings, environment = workspace.settings, workspace.admission.environment
    try:
        tiers, agent = choose_engine(settings, environment, needed=True)
    except UsageError as error:
        if is_chosen(settings):
            raise
        first, *rest = str(error).splitlines()
        return Diagnosis("warning", first, [line.strip() for line in rest])
    hint = "`dus doctor --prove` makes a real call."
    if agent:
        about = [offer.what for offer in offers(settings, environment) if offer.engine == agent]
        return Diagnosis("ok", f"{agent} is installed. {hint}", about)
    names = asdict(tiers).items() if tiers else ()
    details = [f"{tier}: {name}" for tier, name in names if name]
    return Diagnosis("ok", f"Keys are present. {hint}", details)


def _proved_models(workspace: Workspace) -> Diagnosis:
    from duscode.actors.agent.proof import prove  # Slow to import.

    admission = workspace.admission
    if not (commit := admission.git.resolve("HEAD")):
        raise UsageError("The call is made in a copy of the last commit. Make a first commit.")
    terms = admission.terms(commit, "plan", None, needs_model=True)
    assert terms.models
    if terms.agent and terms.confinement == "unavailable":
        raise UsageError(f"{terms.agent} is not started with no sandbox. {terms.sandbox_problem}")
    alone = replace(terms, models=replace(terms.models, fallback=None))
    names = dict.fromkeys(filter(None, astuple(terms.models)))
    proofs = {name: prove(alone, name, commit, admission.environment) for name in names}
    details = [
        " ".join(proof.problem.split()) or f"{name} answered and called a tool"
        for name, proof in proofs.items()
    ]
    cost = f"${sum(proof.usd for proof in proofs.values()):.4f}"
    if failed := [name for name, proof in proofs.items() if proof.problem]:
        return Diagnosis(
            "problem", f"{listed(failed)} did not work. The calls cost {cost}", details
        )
    return Diagnosis("ok", f"Proved by real calls, which cost {cost}", details)


def _host(workspace: Workspace) -> Diagnosis:
    """Only shipping needs one, so no fault here is more than a warning."""
    from duscode.actors.drivers.hosts.host import Forbidden, HostError  # Slow to import.
    from duscode.actors.drivers.hosts.opening import open_host

    admission, details = workspace.admission, []
    if not admission.git.run("remote").out:
        return Diagnosis("ok", "None. `dus ship` needs a remote named origin.")
    try:
        with contextlib.closing(
            open_host(admission.git, workspace.settings, admission.environment)
        ) as host:
            target, source = host.repository(), host.source()
            details.append(f"token: from {host.token_source}")
            with contextlib.suppress(Forbidden):  # An app's token has no account.
                details.append(f"account: {host.me().login}")
            if source != target:
                details.append(f"branches go to the fork {source.path}")
            branch = workspace.settings.default_branch or target.default_branch
            rules = host.rules(branch)
    except HostError as error:
        return Diagnosis("warning", error.problem, [*filter(None, [error.fix]), *details])
    stops = {
        rules.unknown or "": rules.unknown,
        f"{branch} has a merge queue, so Dus does not merge": rules.merge_queue,
        f"this login may not merge into {branch}": not rules.may_merge,
    }
    held = [words for words, holds in stops.items() if holds]
    message = f"{target.path} on {host.name} ({host.kind})"
    return Diagnosis("warning" if held else "ok", message, details + held)


def _reminders(workspace: Workspace, *, sends: bool) -> Diagnosis:
    notify = workspace.settings.notify
    if not notify.urls:
        advice = "None are sent. `dus config set notify.urls URL --user` names a channel."
        return Diagnosis("problem" if sends else "ok", advice)
    from duscode.cli.client.channels import examine  # Slow to import.

    lines, working = zip(*examine(workspace, sends=sends), strict=True)
    quiet = f", but not in {notify.quiet_hours}" if notify.quiet_hours else ""
    hint = "" if sends else " `dus doctor --notify` sends a test."
    message = f"After a card has been open for {notify.after_seconds:g} s{quiet}.{hint}"
    return Diagnosis("ok" if all(working) else "problem", message, lines)


def _journal(workspace: Workspace) -> Diagnosis:
    require_writable(workspace.places.state, "XDG_STATE_HOME")
    workspace.history.last_seq()
    live = workspace.live()
    supervisor = f"up (pid {live.pid})" if live else "down; it starts when needed"
    details = [f"supervisor: {supervisor}"]
    return Diagnosis("ok", str(workspace.places.journal), details)


_LOOKS = {
    "git": _git,
    "default branch": _default_branch,
    "checks": _checks,
    "base": _base,
    "copies": _copies,
    "sandbox": _sandbox,
    "models": _models,
    "host": _host,
    "journal": _journal,
}
