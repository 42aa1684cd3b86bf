"""`dus finish`."""

from argparse import Namespace

from duscode.cli import pages, steering
from duscode.cli.following import Following
from duscode.cli.terminal import say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.addresses import RUNNER, finishing_scope
from duscode.protocol.errors import UsageError
from duscode.protocol.messages import Amend, Finish
from duscode.protocol.runs import Run


def finish(options: Namespace) -> int:
    workspace = Workspace()
    run = workspace.run(options.run)
    if order := _order(workspace, run):
        terms = steering.current_terms(workspace, run, finishing=True)
        following = Following(workspace, wait=options.wait)
        workspace.connect()
        workspace.lend(finishing_scope(run.id))
        if run.ended:
            workspace.deliver(RUNNER, Amend(run.id, terms))
        workspace.deliver(RUNNER, order)
        following.follow([run.id], scope=finishing_scope(run.id))
    code = outcome(workspace, run.id, quiet=options.json) if order else 0
    if options.json:
        show_json(workspace.report(run.id))
    return code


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


def _order(workspace: Workspace, run: Run) -> Finish | None:
    git, target = workspace.admission.git, workspace.admission.default_branch
    if not target:
        raise UsageError(
            "Dus cannot tell which local branch is the default one, and will not guess. "
            "Name it with `dus config set defaultBranch NAME`."
        )
    if not (run.branch and git.resolve(f"refs/heads/{run.branch}")):
        raise UsageError(f"Run {run.id} has no branch, so there is nothing to merge.")
    if workspace.report(run.id).state == "running":
        raise UsageError(
            f"Run {run.id} is still at work. Follow it with `dus continue`, or `dus stop` it."
        )
    head = git.revision(f"refs/heads/{run.branch}")
    if head == run.base:
        raise UsageError(f"Nothing has landed in run {run.id}. `dus report` says why.")
    if git.is_ancestor(head.commit, f"refs/heads/{target}"):
        say(f"{run.branch} is already in {target}.")
        return None
    span = f"refs/heads/{target}..{run.base.commit}"
    earlier = git.text("log", "--no-show-signature", "--format=%s", "-n", "1000", span, "--")
    return Finish(run.id, target, head, tuple(earlier.splitlines()))
