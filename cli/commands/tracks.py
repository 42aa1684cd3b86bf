"""`dus log` and `dus diff`."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from duscode.cli.terminal import safe_output, say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.runs import LEAD_TRACK, Run, Track, track_key

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def log(options: Namespace) -> int:
    workspace = Workspace()
    run, track = _find(workspace, options)
    lines = _log_lines(workspace, run, options.track, track)
    if options.json:
        show_json({"run": run.id, "track": options.track, "log": "".join(lines)})
    else:
        sys.stdout.writelines(map(safe_output, lines))
    return 0


def diff(options: Namespace) -> int:
    from duscode.actors.drivers.git import Git

    workspace = Workspace()
    run, track = _find(workspace, options)
    sides = _sides(workspace, run, track) if track else None
    git, binary = Git(workspace.places.git_dir), ["--binary"] * (not sys.stdout.isatty())
    patch = git.run("diff-tree", "-r", "-p", "-M", *binary, *sides).out if sides else b""
    if options.json:
        show_json({"run": run.id, "track": options.track, "diff": patch.decode(errors="replace")})
    elif not patch:
        say(f"{options.track} has changed nothing.")
    elif sys.stdout.isatty():
        lines = patch.decode(errors="replace").rstrip("\n").split("\n")
        show([(line, _DIFF_STYLES.get(line[:1], ""))] for line in lines)
    else:
        sys.stdout.buffer.write(patch)  # Exact, so that `git apply` takes it.
    return 0


def _log_lines(workspace: Workspace, run: Run, name: str, track: Track | None) -> Iterator[str]:
    path = workspace.places.track_log(run.id, name)
    if path.exists():
        with path.open(encoding="utf-8", errors="replace") as file:
            yield from file
    else:
        yield f"{name} has no log: it has not started, or `dus clean` has removed it.\n"
    if track and track.hold:
        detail = track.setback.detail if track.setback and track.hold.kind == "setback" else ""
        yield f"Needs you: {track.hold.reason}\n{detail}\n"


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


def _find(workspace: Workspace, options: Namespace) -> tuple[Run, Track | None]:
    """Once Dus has planned, its own track is gone and its log remains."""
    first = workspace.run(options.run)
    for run in [first] if options.run else workspace.runs():
        track = workspace.history.load(track_key(run.id, options.track), Track)
        if track or (options.track == LEAD_TRACK and run.request):
            return run, track
    names = [track.name for track in workspace.history.scan(track_key(first.id), Track)]
    hint = suggest(options.track, names) or " `dus status` lists the tracks."
    raise UsageError(f"There is no track named `{options.track}`.{hint}")
