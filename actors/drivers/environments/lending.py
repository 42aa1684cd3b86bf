"""Lets a copy of a project with no set-up use what the owner installed in the main checkout.

A lent folder is a real one that holds links, so tools can put their scratch files beside the
packages. In the sandbox, what the links lead to is read-only.
"""

import os
from pathlib import Path

from duscode.actors.drivers.environments.pythons import VENV_NAMES
from duscode.actors.drivers.store.folders import hide_from_git, real, remove

_SCRATCH = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".gitignore")
_MARK = ".duscode-lent"


def lend(project: Path, copy: Path) -> None:
    for name in lendable(project):
        own = copy / name
        if real(own.parent) != own.parent or not own.parent.is_dir():
            continue
        if is_lent(own):
            remove(own)
        if not os.path.lexists(own):
            _link_entries(project / name, own)
            (own / _MARK).touch()
            hide_from_git(own)


def lendable(project: Path) -> list[Path]:
    """The owner's virtual environment and `node_modules`, with those of a workspace's packages."""
    folders = [project / name for name in VENV_NAMES if (project / name / "pyvenv.cfg").exists()]
    if (project / "node_modules").is_dir():
        manifests = (
            file for depth in ("*", "*/*") for file in project.glob(f"{depth}/package.json")
        )
        packages = (file.parent for file in manifests)
        folders += [folder / "node_modules" for folder in (project, *packages)]
    names = (folder.relative_to(project) for folder in folders if folder.is_dir())
    return [name for name in names if "node_modules" not in name.parent.parts]


def is_lent(folder: Path) -> bool:
    return os.path.exists(folder / _MARK)


def _link_entries(source: Path, target: Path) -> None:
    """Links stay as they are, so that one to a package of the workspace leads to the copy's."""
    target.mkdir()
    for entry in source.iterdir():
        if entry.name in _SCRATCH:
            continue
        if entry.is_symlink():
            (target / entry.name).symlink_to(os.readlink(entry))
        elif entry.name.startswith("@") or entry.name == ".bin":
            _link_entries(entry, target / entry.name)
        else:
            (target / entry.name).symlink_to(entry)
