"""Puts a tree's files into a copy, and reads a copy's files back as a tree."""

import contextlib
import filecmp
import functools
import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from duscode.actors.drivers.copies import included, submodules
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.environments.dependencies import forget
from duscode.actors.drivers.git import Git, nul_separated, shown
from duscode.actors.drivers.git.edited import RAW, sort_out
from duscode.actors.drivers.store.folders import real, remove
from duscode.protocol.places import Places

# What tools leave behind is never a track's work, whether or not the project ignores it.
LEAVINGS = (
    "/.duscode/tmp",
    "/.duscode/lead",
    "__pycache__",
    "*.egg-info/",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".venv",
    "node_modules",
)
EXCLUDE_LEAVINGS = tuple(f"--exclude={pattern}" for pattern in LEAVINGS)
_READ_TREE = ("-c", "core.sparseCheckout=false", "read-tree", "-u")
_CLEAN = ("clean", "-ffdxq")
_MODIFIED = ("diff-files", *RAW, "--ignore-submodules=dirty")
_PASSED_OVER = re.compile(r"(?:Ignoring path |could not open directory ')([^'\n]{,200})")
"""Git only warns of a name that it does not allow, such as `git~1`, and of a closed folder."""

State = Literal["empty", "used", "unedited"]
"""`unedited` promises that the tracked files are as the index has them."""


@functools.cache
def leavings() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(LEAVINGS)


class Files(NamedTuple):
    tree: str
    unsaved: list[str]
    """What a tree cannot hold: nested repositories, submodules' changes, unreadable files."""


def take_over(copy: Copy) -> None:
    """Mend what a killed holder, or a command, left wrong. Only the copy's holder may call it."""
    for lock in ("index.lock", "HEAD.lock"):
        (copy.git_dir / lock).unlink(missing_ok=True)
    pointer, content = copy.path / ".git", b"gitdir: " + os.fsencode(copy.git_dir) + b"\n"
    if pointer.is_symlink() or not pointer.is_file() or pointer.read_bytes() != content:
        remove(pointer)
        pointer.write_bytes(content)


def fill(places: Places, copy: Copy, tree: str, state: State = "used") -> None:
    """Make the copy hold exactly this tree, with submodules and the owner's included files."""
    if state == "empty":
        copy.git.run(*_READ_TREE, "--reset", tree)
    else:
        forget(copy)
        _refill(copy, tree, state)
    submodules.fill(places, copy, tree)
    included.bring(places, copy)


def _refill(copy: Copy, tree: str, state: State) -> None:
    """A reset looks at every file, one by one. Where none was edited, a merge does as well."""
    git, folders = copy.git, ("ls-tree", "-rdz", "--name-only", tree)
    differing = ("diff-index", "--cached", "-z", "--name-only", "--no-renames", tree, "--")
    scans = [_CLEAN] if state == "unedited" else [_CLEAN, _MODIFIED]
    tracked_folders, changed, *found = git.paths_of_each(folders, differing, *scans)
    # Attributes decide a file's bytes, but git rewrites only files whose blob has changed.
    if stale := any(os.path.basename(path) == ".gitattributes" for path in changed):
        git.run("read-tree", "--empty")
        git.run(*_CLEAN)
    needs_reset = stale or any(found) or os.path.lexists(copy.path / ".gitmodules")
    if needs_reset or (changed and git.run(*_READ_TREE, "-m", tree, allow=(0, 128)).code):
        git.run(*_READ_TREE, "--reset", tree)
        git.run(*_CLEAN)
    for folder in tracked_folders:  # `git clean` passes over a `.git` in one of these.
        if os.path.lexists(path := f"{copy.path}/{folder}/.git"):
            remove(Path(path))


def peek(copy: Copy, index: Path | None = None, *, staged: bool = False) -> str:
    """The tree of a copy that someone else holds, read through an index of its own."""
    with _own_index(copy, index) as git:
        return git.text("write-tree") if staged else _read(copy, git).tree


def peek_small(copy: Copy, most_bytes: int) -> str:
    """As `peek`, but with no untracked file above this size, which git would have to store."""
    with _own_index(copy) as git:
        return _read(copy, git, most_bytes).tree


def peek_files(places: Places, copy: Copy) -> Files:
    """As `read_files`, but what is staged stays as it is."""
    with _own_index(copy) as git:
        return read_files(places, copy, git)


def _own_index(copy: Copy, index: Path | None = None) -> contextlib.AbstractContextManager[Git]:
    return copy.git.with_scratch_index(index or copy.git_dir / "index")


def read_files(places: Places, copy: Copy, git: Git | None = None) -> Files:
    """The copy's files, tracked or new, but none that are ignored."""
    tree, nested = _read(copy, git or copy.git)
    return Files(tree, [*nested, *map(shown, submodules.edited(places, copy, tree))])


def _read(copy: Copy, git: Git, most_bytes: int | None = None) -> Files:
    others = ("ls-files", "-z", "--others", "--exclude-standard", *EXCLUDE_LEAVINGS)
    modified, untracked = git.run_each(_MODIFIED, others)
    edited, new = sort_out(copy.path, modified.paths).edited, untracked.paths
    if most_bytes:
        new = [path for path in new if _size_of(copy.path / path) <= most_bytes]
    # Git refuses to look at a file whose folder has become a link.
    root = real(copy.path)
    linked = {each for each in {*map(os.path.dirname, edited)} if real(root / each) != root / each}
    if gone := [path for path in edited if os.path.dirname(path) in linked]:
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(gone))
    changed = {*edited, *new}.difference(included.brought(copy), gone)
    unsaved = {path for path in changed if path.endswith("/") or _is_unreadable(f"{root}/{path}")}
    passed_over = _PASSED_OVER.findall(f"{untracked.error}\n{_add(git, sorted(changed - unsaved))}")
    return Files(git.text("write-tree"), sorted([*map(shown, unsaved), *passed_over]))


def _add(git: Git, paths: list[str]) -> str:
    """Returns git's warnings."""
    update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
    return git.run(*update, stdin=nul_separated(paths)).error if paths else ""


def _is_unreadable(path: str) -> bool:
    """A pipe or a socket, or a file that its mode closes."""
    if os.path.islink(path) or os.path.isdir(path) or not os.path.exists(path):
        return False
    return not (os.path.isfile(path) and os.access(path, os.R_OK))


def _size_of(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.lstat().st_size
    return 0


def differ(places: Places, copy: Copy, tree: str) -> bool:
    return read_files(places, copy) != Files(tree, [])


def holds_more_than_its_branch(places: Places, copy: Copy, branch: str) -> bool:
    """For a copy that the owner may have worked in. It changes nothing, not even the index."""
    git = copy.git
    edited = git.text("status", "--porcelain", "--untracked-files=no")
    others = set(git.paths("ls-files", "-z", "--others", *EXCLUDE_LEAVINGS))
    root = Path(places.root)
    as_brought = {
        name
        for name in others & included.brought(copy)
        if (root / name).is_file() and filecmp.cmp(root / name, copy.path / name, shallow=False)
    }
    return bool(
        git.current_branch() != branch
        or edited
        or others - as_brought
        or any(submodules.edited(places, copy, "HEAD"))
    )
