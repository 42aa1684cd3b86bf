"""What a whole run has landed, apart from what else its branch has taken in."""

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.git.branches import net_change
from duscode.cli.workspace import Workspace
from duscode.protocol.runs import Run, Track, track_key
from duscode.protocol.shipping.shipment import Shipment, shipment_key


def patch_of_run(workspace: Workspace, run: Run, *, binary: bool) -> bytes:
    """Without what else its branch has taken in, as far as its landings still tell."""
    git, head = Git(workspace.places.git_dir), run.head.commit
    tracks = [t for t in workspace.history.scan(track_key(run.id), Track) if t.phase == "merged"]
    own = {t.landing.revision.commit for t in tracks if t.landing and not _brings_base(t)}
    commits = _commits(git, run.base.commit, head)
    if commits and own == set(commits):
        return git.patch(f"{commits[0]}^1", head, binary=binary)
    if all(track.errand for track in tracks) or not own.issubset(commits):
        return git.patch(_start_of(workspace, git, run), head, binary=binary)
    sides = net_change(git, run.base.tree, [commit for commit in commits if commit in own])
    return git.patch(*sides, binary=binary)


def _brings_base(track: Track) -> bool:
    return bool(track.errand and track.errand.brings)


def has_hand_commits(workspace: Workspace, run: Run) -> bool:
    """Whether a run's own branch holds commits that none of its tracks made."""
    git, ref = Git(workspace.places.git_dir), f"refs/heads/duscode/{run.id}"
    if not git.resolve(ref):
        return False
    tracks = workspace.history.scan(track_key(run.id), Track)
    landed = {track.landing.revision.commit for track in tracks if track.landing}
    others = set(_commits(git, run.base.commit, ref)) - landed
    # While it runs, a landing reaches the branch before the journal.
    return bool(others) and workspace.report(run.id).state != "running"


def _commits(git: Git, base: str, head: str) -> list[str]:
    return git.text("rev-list", "--reverse", "--first-parent", f"{base}..{head}").split()


def _start_of(workspace: Workspace, git: Git, run: Run) -> str:
    """What shipping brought in from the default branch is not the run's work."""
    shipment = workspace.history.load(shipment_key(run.id), Shipment)
    bases = [*filter(None, (shipment.brought, shipment.fork))] if shipment else []
    fork = git.fork_of(run.head.commit, *bases) if bases else None
    if fork and fork != run.head.commit and not git.is_ancestor(fork, run.base.commit):
        return fork
    return run.base.commit
