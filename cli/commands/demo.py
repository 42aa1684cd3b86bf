"""`dus demo`: the whole job on a small sample project, with commands as its workers."""

import shlex
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from duscode.cli.commands.work import start
from duscode.cli.terminal import say
from duscode.cli.workspace import Workspace
from duscode.protocol.documents import read_document
from duscode.protocol.environment import without_keys
from duscode.protocol.errors import UsageError
from duscode.protocol.messages import Start
from duscode.protocol.plan_checks import read_plan
from duscode.protocol.project import NO_GIT
from duscode.protocol.settings_files import load_project_settings, project_file, write_setting

_SAMPLE = Path(__file__).parent.parent / "demo"
_INTRODUCTION = """\
This is Duscode's main job on a small sample project, in {folder}.
Its workers are plain commands, not models, so it needs no key and no network. All else is real:
the processes, the git worktrees, the checks and the merges. One worker's first try has a bug.
"""


def demo(options: Namespace) -> int:
    folder = Path(options.folder or tempfile.mkdtemp(prefix="duscode-demo-")).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not empty. Name a new folder, or none.")
    _make_project(folder)
    say(_INTRODUCTION.format(folder=folder))
    workspace = Workspace(folder)
    # Neither the owner's settings nor their keys apply, so no model can be called.
    workspace.settings = load_project_settings(folder)
    workspace.inherited = without_keys(workspace.inherited)
    plan = read_plan(_SAMPLE / "plan.toml")
    run = workspace.admission.new_run(None, plan, None, "auto")
    terms = workspace.admission.for_run(run.base.commit).terms(
        run.base.commit, "auto", None, needs_model=False
    )
    try:
        code = start(workspace, Start(run, terms, plan), options)
    finally:
        if workspace.live():
            workspace.client.shut_down()
    say(f"\nLook around: cd {shlex.quote(str(folder))}, then `dus log overdue` or `dus finish`.")
    return code


def _make_project(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _git(folder, "init", "--initial-branch=main")  # First, so that with no git it stays empty.
    for name, content in read_document(_SAMPLE / "project.toml").items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    write_setting(project_file(folder), "checks.test", f"{shlex.quote(sys.executable)} -m unittest")
    _git(folder, "config", "user.name", "Duscode demo")
    _git(folder, "config", "user.email", "demo@example.invalid")
    _git(folder, "add", "--all", "--force")
    _git(folder, "-c", "core.hooksPath=/dev/null", "commit", "--no-gpg-sign", "-mAdd a task list")


def _git(folder: Path, *words: str) -> None:
    try:
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    except FileNotFoundError:
        raise UsageError(NO_GIT) from None
    except subprocess.CalledProcessError as error:
        why = error.stderr.decode(errors="replace").strip()
        raise UsageError(f"git could not make the sample project: {why}") from None
