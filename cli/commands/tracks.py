"""`dus log` and `dus diff`."""

import sys
from argparse import Namespace

from duscode.cli.client.track_work import find_track, log_lines, patch_of
from duscode.cli.terminal import safe_output, say, show, show_json
from duscode.cli.workspace import Workspace

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def log(options: Namespace) -> int:
    workspace = Workspace()
    run, track = find_track(workspace, options.run, options.track)
    lines = log_lines(workspace, run, options.track, track)
    if options.json:
        show_json({"run": run.id, "track": options.track, "log": "".join(lines)})
    else:
        sys.stdout.writelines(map(safe_output, lines))
    return 0


def diff(options: Namespace) -> int:
    from duscode.cli.client.run_work import has_hand_commits, patch_of_run  # Slow to import.

    workspace, binary = Workspace(), not sys.stdout.isatty()
    if options.track is None:
        run = workspace.run(options.run)
        patch = patch_of_run(workspace, run, binary=binary)
        nothing = f"Nothing has landed in run {run.id}. `dus diff TRACK` shows work that has not."
        if has_hand_commits(workspace, run):
            whole = (
                f"git diff {workspace.admission.default_branch or run.base.commit}...{run.branch}"
            )
            say(f"{run.branch} also has commits that no track made. `{whole}` shows all of it.")
    else:
        run, track = find_track(workspace, options.run, options.track)
        patch = patch_of(workspace, run, track, binary=binary)
        nothing = f"{options.track} has changed nothing."
        if run.session and not track:  # It was interrupted, or went on to a plan.
            nothing = f"`git diff` in {run.folder} shows any edits that Dus left there."
    if options.json:
        show_json({"run": run.id, "track": options.track, "diff": patch.decode(errors="replace")})
    elif not patch:
        say(nothing)
    elif sys.stdout.isatty():
        lines = patch.decode(errors="replace").rstrip("\n").split("\n")
        show([(line, DIFF_STYLES.get(line[:1], ""))] for line in lines)
    else:
        sys.stdout.buffer.write(patch)  # Exact, so that `git apply` takes it.
    return 0
