"""A track's log, and its change or its run's, for every client that shows them."""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from duscode.actors.drivers.store.found_secrets import masker_for
from duscode.cli.workspace import Workspace
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.runs import LEAD_TRACK, Run, Track, track_key
from duscode.protocol.shipping.shipment import Shipment, shipment_key

if TYPE_CHECKING:
    from duscode.actors.drivers.git import Git

_BLOCK = 1 << 20
_LONGEST_CUT_LINE = 2000


def log_lines(
    workspace: Workspace, run: Run, name: str, track: Track | None, last_bytes: int | None = None
) -> Iterator[str]:
    path = workspace.places.track_log(run.id, name)
    if path.exists():
        # The guards may have found a secret since it was written.
        masking = masker_for(workspace.places, {}).stream()
        with path.open(encoding="utf-8", errors="replace") as file:
            if last_bytes and (size := path.stat().st_size) > last_bytes:
                yield f"[This is the log's end: `dus log {name}` shows all.]\n"
                file.seek(_start_of_line(path, size - last_bytes))
                first = masking.feed(file.readline(last_bytes)) + masking.close()
                file.seek(size - last_bytes)
                file.readline()
                is_long = len(first) > _LONGEST_CUT_LINE
                yield f"{first[:_LONGEST_CUT_LINE]} [This line is cut.]\n" if is_long else first
            while block := file.read(_BLOCK):
                yield masking.feed(block)
            yield masking.close()
    else:
        yield f"{name} has no log: it has not started, or `dus clean` has removed it.\n"
    if track and track.hold:
        detail = track.setback.detail if track.setback and track.hold.kind == "setback" else ""
        yield f"Needs you: {track.hold.reason}\n{detail}\n"


def _start_of_line(path: Path, at: int) -> int:
    with path.open("rb") as file, mmap.mmap(file.fileno(), at, access=mmap.ACCESS_READ) as before:
        start = before.rfind(b"\n", 0) + 1
        return max(start, before.rfind(b"\r", start) + 1)


def patch_of(workspace: Workspace, run: Run, track: Track | None, *, binary: bool) -> bytes:
    from duscode.actors.drivers.git import Git

    sides = _sides(workspace, run, track) if track else None
    return Git(workspace.places.git_dir).patch(*sides, binary=binary) if sides else b""


def patch_of_run(workspace: Workspace, run: Run, *, binary: bool) -> bytes:
    """Without what else its branch has taken in, as far as its landings still tell."""
    from duscode.actors.drivers.git import Git
    from duscode.actors.drivers.git.branches import net_change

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
    from duscode.actors.drivers.git import Git

    git, ref = Git(workspace.places.git_dir), f"refs/heads/duscode/{run.id}"
    if not git.resolve(ref) or workspace.report(run.id).state == "running":
        return False
    tracks = workspace.history.scan(track_key(run.id), Track)
    landed = {track.landing.revision.commit for track in tracks if track.landing}
    return not landed.issuperset(_commits(git, run.base.commit, ref))


def _commits(git: "Git", base: str, head: str) -> list[str]:
    return git.text("rev-list", "--reverse", "--first-parent", f"{base}..{head}").split()


def _start_of(workspace: Workspace, git: "Git", run: Run) -> str:
    """What shipping brought in from the default branch is not the run's work."""
    shipment = workspace.history.load(shipment_key(run.id), Shipment)
    bases = [*filter(None, (shipment.brought, shipment.fork))] if shipment else []
    fork = git.fork_of(run.head.commit, *bases) if bases else None
    is_later = fork and fork != run.head.commit and not git.is_ancestor(fork, run.base.commit)
    return fork if fork and is_later else run.base.commit


def _sides(workspace: Workspace, run: Run, track: Track) -> tuple[str, str] | None:
    """What landed; else the files as they are now; else the last snapshot."""
    from duscode.actors.drivers.copies.files import peek
    from duscode.actors.drivers.copies.worktrees import Worktrees

    if track.landing:
        return (f"{track.landing.revision.commit}^1", track.landing.revision.commit)
    claims = Worktrees(workspace.places).claims() if track.phase == "working" else []
    copy = next((claim.copy for claim in claims if claim.owner == f"{run.id}/{track.name}"), None)
    rebase = track.setback and track.setback.rebase
    if copy and track.base:
        return ((rebase.base if rebase else track.base).tree, peek(copy))
    return (track.snapshot.base.tree, track.snapshot.change.tree) if track.snapshot else None


def find_track(workspace: Workspace, run_name: str | None, name: str) -> tuple[Run, Track | None]:
    """Once Dus has planned, its own track is gone and its log remains."""
    first = workspace.run(run_name)
    for run in [first] if run_name else workspace.runs():
        track = workspace.history.load(track_key(run.id, name), Track)
        if track or (name == LEAD_TRACK and run.request):
            return run, track
    names = [track.name for track in workspace.history.scan(track_key(first.id), Track)]
    hint = suggest(name, names) or " `dus status` lists the tracks."
    raise UsageError(f"There is no track named `{name}`.{hint}")
