"""A track's log, and its change, for every client that shows them."""

import mmap
from collections.abc import Iterator
from pathlib import Path

from duscode.actors.drivers.store.found_secrets import masker_for
from duscode.cli.workspace import Workspace
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.runs import LEAD_TRACK, Run, Track, track_key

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
