"""Finds the project that a folder belongs to."""

import contextlib
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from duscode.protocol.environment import GIT_LOCATION_VARIABLES
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places

NO_GIT = "git is not on the PATH. Install git 2.38 or later."


class Project(NamedTuple):
    places: Places
    checkout: Path
    """The checkout that the folder is in: the main one, or a worktree."""
    checkout_git_dir: Path


def find_project(folder: Path) -> Project:
    """Calls git directly: every command starts here, and loading GitPython takes 50 ms."""
    try:
        folder = folder.absolute()
    except FileNotFoundError:
        raise UsageError("The current folder has been removed. Change to another.") from None
    asked = ["--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel"]
    found = _git(folder, "rev-parse", *asked)
    words = found.stderr.decode(errors="replace").strip()
    if "not a git repository" in words:
        raise UsageError(
            f"{folder} is not a git repository. Run dus inside your project, "
            "or make one with `git init` and a first commit. `dus demo` makes a sample project."
        )
    if found.returncode:
        raise UsageError(f"git cannot use {folder} as a checkout: {words}")
    try:
        own, shared, checkout = map(Path, found.stdout.decode().removesuffix("\n").split("\n"))
    except ValueError:
        raise UsageError(
            "The project's path holds a line break or bytes that are not UTF-8, or git is older "
            "than 2.38. Rename the folder, or upgrade git."
        ) from None
    root = shared.parent if own != shared and shared.name == ".git" else checkout
    return Project(Places.of(root, shared), checkout, own)


def former_git_dir(places: Places) -> Path | None:
    """Where the repository was before it was moved, as a copy that Dus made then still says."""
    for link in Path(places.git_dir).glob("worktrees/*/gitdir"):
        with contextlib.suppress(OSError):
            pointer = Path(os.fsdecode(link.read_bytes()).rstrip("\n"))
            if pointer.is_relative_to(places.user_data):
                named = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\n")
                if not (former := Path(named).parent.parent).exists():
                    return former
    return None


def require_own_files(project: Project) -> None:
    """Without them Dus would run the wrong checks, and write over settings that it cannot see."""
    if not (project.checkout_git_dir / "info" / "sparse-checkout").exists():
        return
    rows = _git(project.checkout, "ls-files", "-t", "--", ".duscode").stdout.splitlines()
    if any(row.startswith(b"S ") for row in rows):
        raise UsageError(
            "Your sparse checkout leaves out .duscode, which holds the project's settings and "
            "knowledge. Run `git sparse-checkout add .duscode`, and try again."
        )


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in GIT_LOCATION_VARIABLES}
    command = ["git", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, capture_output=True, env={**env, "LC_ALL": "C"}, check=False)
    except FileNotFoundError:
        raise UsageError(NO_GIT) from None
