"""`dus finish`."""

from argparse import Namespace

from duscode.actors.drivers.git.branches import holds, subjects_lacked
from duscode.cli import pages
from duscode.cli.client import steering
from duscode.cli.client.starting import latest_unmerged
from duscode.cli.console.following import Following
from duscode.cli.session.finish import session_order
from duscode.cli.terminal import say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import RUNNER, finishing_scope
from duscode.protocol.errors import UsageError
from duscode.protocol.messages import Amend, Finish
from duscode.protocol.runs import Run
from duscode.protocol.sessions import Session, session_key
from duscode.protocol.wording import branch_gone


def finish(options: Namespace) -> int:
    workspace = Workspace()
    run = workspace.run(options.run)
    if order := order_for(workspace, run):
        run = workspace.run(order.run)
        following = Following(workspace, wait=options.wait)
        send(workspace, order)
        following.follow([run.id], scope=finishing_scope(run.id))
    else:
        say(f"{run.branch or 'This session'} is already in {workspace.admission.default_branch}.")
    code = outcome(workspace, run.id, quiet=options.json) if order else 0
    if options.json:
        show_json(workspace.report(run.id))
    return code


def send(workspace: Workspace, order: Finish) -> None:
    run = workspace.run(order.run)
    terms = steering.current_terms(workspace, run, finishing=True)
    workspace.connect()
    workspace.lend(finishing_scope(run.id))
    if run.ended:
        workspace.deliver(RUNNER, Amend(run.id, terms))
    workspace.deliver(RUNNER, order)


def outcome(workspace: Workspace, run: str, *, quiet: bool = False) -> int:
    """Say how finishing stands, and give the exit code."""
    report = workspace.report(run)
    assert report.finish
    if report.finish.state == "refused":
        say(report.finish.reason.partition("\n")[2].strip())
    if report.finish.state != "under_way":
        return 0 if report.finish.state == "merged" else 1
    cards = [card for card in report.cards if card.kind in ("merge", "in_the_way")]
    for card in () if quiet else cards:
        show([[], *pages.card_page(card)])
    return 3 if cards else 1


def order_for(workspace: Workspace, run: Run) -> Finish | None:
    """None if it is merged already. A run of a session stands for that whole session."""
    git, target = workspace.admission.git, workspace.admission.default_branch
    if not target:
        raise UsageError(
            "Dus cannot tell which local branch is the default one, and will not guess. "
            "Name it with `dus config set defaultBranch NAME`."
        )
    if session := workspace.history.load(session_key(run.session or ""), Session):
        return session_order(workspace, session, target)
    if not (run.branch and git.resolve(f"refs/heads/{run.branch}")):
        if run.branch and run.head != run.base and git.resolve(f"{run.head.commit}^{{commit}}"):
            if holds(git, f"refs/heads/{target}", run.head.commit):
                return None
            raise UsageError(branch_gone(run.branch, run.head.commit))
        raise UsageError(
            f"Run {run.id} has no branch, so there is nothing to merge.{_other(workspace)}"
        )
    if workspace.report(run.id).state == "running":
        raise UsageError(
            f"Run {run.id} is still at work. Follow it with `dus continue`, or `dus stop` it."
        )
    head = git.revision(f"refs/heads/{run.branch}")
    if head == run.base:
        raise UsageError(
            f"Nothing has landed in run {run.id}. `dus report` says why.{_other(workspace)}"
        )
    if holds(git, f"refs/heads/{target}", head.commit):
        return None
    return Finish(run.id, target, head, subjects_lacked(git, target, run.base.commit))


def _other(workspace: Workspace) -> str:
    """A question or a failed try since then hides the run that the owner has in mind."""
    run = latest_unmerged(workspace)
    return f" To merge another run's work: `dus finish {run.id}`." if run else ""
