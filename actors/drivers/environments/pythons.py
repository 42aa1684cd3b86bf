"""Python environments: where their interpreter is, and where their editable installs point."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from duscode.actors.drivers.store.folders import real

VENV_NAMES = (".venv", "venv")
_MAPPED_PACKAGE = re.compile(r"'([\w.]+)': '(/[^']+)'")


def venv_of(path: Path) -> Path | None:
    """The virtual environment that is this path, or has it as its `bin` folder or a program."""
    folder = str(path)
    for _ in range(3):
        if os.path.isfile(f"{folder}/pyvenv.cfg"):
            return Path(folder)
        folder = os.path.dirname(folder) or "."
    return None


def editable_sources(prefix: Path) -> Iterator[Path]:
    """The folders that editable installs put on the import path of the Python at `prefix`."""
    for packages in prefix.glob("lib/python3*/*-packages"):
        for entry in os.listdir(packages) if os.access(f"{packages}/", os.R_OK) else ():
            if entry.endswith(".pth"):
                lines = os.fsdecode((packages / entry).read_bytes()).splitlines()
                yield from (Path(line) for line in lines if line.startswith("/"))
            elif entry.startswith("__editable__") and entry.endswith("finder.py"):
                text = os.fsdecode((packages / entry).read_bytes())
                for name, path in _MAPPED_PACKAGE.findall(text):
                    yield from Path(path).parents[name.count(".") :][:1]


def own_sources_first(
    environment: Mapping[str, str], named: Iterable[Path], project: Path, copy: Path
) -> dict[str, str]:
    """A PYTHONPATH that leads to the copy wherever a Python would import the main checkout.

    `named` are paths in the command, which may name an environment that is not on the PATH.
    """

    def in_copy(source: Path) -> Path | None:
        if not source.is_absolute() or not real(source).is_relative_to(project):
            return None
        own = copy / real(source).relative_to(project)
        return own if own.exists() else None

    given = [Path(entry) for entry in environment.get("PYTHONPATH", "").split(":") if entry]
    prefixes = _prefixes(environment, [*named, *(project / name for name in VENV_NAMES)])
    installed = (in_copy(source) for prefix in prefixes for source in editable_sources(prefix))
    entries = [*(in_copy(entry) or entry for entry in given), *filter(None, installed)]
    return {"PYTHONPATH": ":".join(map(str, dict.fromkeys(entries)))} if entries else {}


def _prefixes(environment: Mapping[str, str], named: Iterable[Path]) -> Iterable[Path]:
    programs = [Path(entry) for entry in environment.get("PATH", "").split(":") if entry[:1] == "/"]
    prefixes = [*filter(None, map(venv_of, named)), *(folder.parent for folder in programs)]
    for shims in (folder for folder in programs if folder.name == "shims"):
        prefixes += [*shims.parent.glob("versions/*"), *shims.parent.glob("installs/python/*")]
    prefixes += [Path(environment[name]) for name in ("VIRTUAL_ENV",) if name in environment]
    return dict.fromkeys(prefixes)
