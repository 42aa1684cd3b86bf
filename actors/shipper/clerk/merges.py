"""Merges a pull request that has a clearance, and confirms what the base branch became."""

from duscode.actors.drivers.git import GitError
from duscode.actors.drivers.hosts.host import OutcomeUnknown
from duscode.actors.drivers.hosts.troubles import Stopped
from duscode.actors.guards.merge_decision import grounds_of
from duscode.actors.shipper.clerk import hooks, looking
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.environment import keys_in
from duscode.protocol.shipping import steps
from duscode.protocol.shipping.hosting import MergeMethod, MergeOutcome, PullRequest
from duscode.protocol.shipping.verification import Subject

_PAUSES = (0.2, 0.5, 1, 2, 4, 8)
"""For a host whose answers lag behind its merge."""
_MAY_REBASE = ("rebase", "rebase_merge", "fast_forward", None)
_HOST_VARIABLES = ("GITLAB_", "GLAB_", "GITEA_", "FORGEJO_", "BITBUCKET_")


def merge(desk: Desk, step: steps.Merge) -> steps.Tried | steps.Sight:
    """The only way that Dus merges on a host. If anything has changed, it gives the new sight.

    A merge that went through before a crash is such a change.
    """
    clearance = step.clearance
    sight = looking.look(desk, steps.Look(clearance.number))
    if grounds_of(sight) != clearance.grounds:
        return sight
    assert sight.remote
    trees = (sight.remote.head.tree, sight.remote.merged and sight.remote.merged.tree)
    if trees != (clearance.of_head.tree, clearance.of_merge.tree):
        raise GitError("The evidence is for other files than the pull request's.")
    # Reading the host took a while, and no host takes an expected base.
    if looking.tips(desk, sight.base_branch) != (clearance.base, clearance.head):
        return steps.Tried(MergeOutcome("base_moved", "a commit was pushed just now"))
    if not step.method:
        return _by_command(desk, step)
    try:
        outcome = desk.host.merge(clearance.number, clearance.head, step.method)
    except OutcomeUnknown as error:
        if _once_merged(desk, clearance.number).state != "merged":
            problem = f"{error.problem} The pull request does not show as merged"
            raise Stopped(steps.Trouble("refused", problem)) from None
        outcome = MergeOutcome("merged")
    return steps.Tried(MergeOutcome(outcome.result, desk.mask(outcome.words), outcome.commit))


def confirm(desk: Desk, step: steps.Confirm) -> steps.Confirmation:
    git, pull = desk.git, _once_merged(desk, step.number)
    tip = looking.tips(desk, pull.base_branch)[0]
    commit = pull.merge_commit or step.reported
    if pull.state != "merged":
        return steps.Confirmation(commit, doubt=f"the host shows the pull request as {pull.state}")
    if not (commit and git.resolve(f"{commit}^{{commit}}") and git.is_ancestor(commit, tip)):
        doubt = f"{pull.base_branch} does not hold the commit that the host names"
        return steps.Confirmation(commit, doubt=doubt)
    tree, *parents = git.text("log", "-1", "--format=%T %P", commit).split()
    found = steps.Confirmation(commit, tuple(parents), tree)
    return steps.Confirmation(commit, found.parents, tree, _doubt(desk, found, pull, step))


def _doubt(desk: Desk, found: steps.Confirmation, pull: PullRequest, step: steps.Confirm) -> str:
    if not ((verified := step.verified) and verified.merged):
        return "Dus's own checks had not passed on it"
    head, base = verified.commits
    if pull.head != head:
        return f"its head was {pull.head[:8]}, and Dus verified {head[:8]}"
    if not _has_its_parents(desk, found, pull, verified, step.method):
        parents = " and ".join(parent[:8] for parent in found.parents)
        return f"it was made on {parents}, and Dus verified {head[:8]} on {base[:8]}"
    if found.tree != verified.merged.tree:
        return "its files are not those that Dus verified"
    return ""


def _has_its_parents(
    desk: Desk,
    found: steps.Confirmation,
    pull: PullRequest,
    verified: Subject,
    method: MergeMethod | None,
) -> bool:
    """With no method, someone else merged it, and any method's shape will do."""
    git, (head, base), parents = desk.git, verified.commits, found.parents
    if found.commit == head:
        return git.is_ancestor(base, head)
    if parents in ((base, head), (base, pull.squash_commit)):
        return True
    if parents == (base,):
        return method != "merge"
    if method not in _MAY_REBASE or not parents or parents[:-1] not in ((), (base,)):
        return False
    rebased = parents[-1] if len(parents) == 2 else found.commit or ""
    log = ("log", "--format=%ae %at %s")
    # A rebase keeps each commit's author, date and subject, so any other is someone else's.
    chain = set(git.text(*log, f"{base}..{rebased}", "--").splitlines())
    own = set(git.text(*log, f"{base}..{head}", "--").splitlines())
    return git.is_ancestor(base, rebased) and chain <= own


def _once_merged(desk: Desk, number: int) -> PullRequest:
    pull = desk.host.pull_request(number)
    for pause in _PAUSES:
        if pull.state == "closed" or (pull.state == "merged" and pull.merge_commit):
            break
        desk.sleep(pause)
        pull = desk.host.pull_request(number)
    return pull


def _by_command(desk: Desk, step: steps.Merge) -> steps.Tried:
    """It runs in the base's files, with the owner's login to the host, and once for each yes."""
    assert step.command
    begun = desk.folder / f"merge-command-{step.card}"
    if begun.exists():
        return steps.Tried(MergeOutcome("refused", "its merge command was cut off"))
    desk.folder.mkdir(parents=True, exist_ok=True)
    begun.touch()
    named = [host.token_env for host in desk.terms.settings.hosts.values()]
    keys = keys_in(desk.environment)
    login = {n: key for n, key in keys.items() if n in named or n.startswith(_HOST_VARIABLES)}
    with hooks.in_clean_copy(desk, step.clearance.base, outside=True) as owners:
        ran = owners.command(step.command, variables=login)
    if ran.exit_code != 0:
        raise Stopped(steps.Trouble("refused", f"`{step.command}` {hooks.ending(ran)}", ran.output))
    merged = _once_merged(desk, step.clearance.number).state == "merged"
    return steps.Tried(MergeOutcome("merged" if merged else "queued"))
