"""Which paths a copy's commands may write, may only read, and cannot see."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from duscode.actors.drivers.sandbox.bounds import Access
from duscode.actors.drivers.sandbox.keys import home_of, key_paths
from duscode.actors.drivers.store.folders import real
from duscode.protocol.places import Places
from duscode.protocol.settings import Sandbox
from duscode.protocol.terms import Terms

_SUBMODULE_PATH = re.compile(r"^[ \t]*path[ \t]*=(.*)", re.MULTILINE | re.IGNORECASE)


def setting_path(value: str, terms: Terms, environment: Mapping[str, str]) -> Path:
    """A path from the settings: `~` is the home folder, and a relative one is in the project."""
    if value == "~" or value.startswith("~/"):
        return home_of(environment) / value[2:]
    return Path(terms.places.root, value)


def standing_rules(terms: Terms, environment: Mapping[str, str]) -> dict[Path, Access]:
    """The rules for all outside the copy. No setting opens Duscode's own folders, or git's."""
    places, allowed = terms.places, terms.settings.sandbox_rules or Sandbox()

    def given(values: Iterable[str | None]) -> list[Path]:
        return [setting_path(value, terms, environment) for value in values if value]

    def rule(access: Access, paths: Iterable[Path | str]) -> dict[Path, Access]:
        return {real(path): access for path in paths if os.path.exists(path)}

    copies = [_copies_under(root, terms) for root in given([terms.settings.worktrees.root])]
    closed = rule(Access.HIDDEN, [*own_folders(places), *copies])
    keys = rule(Access.HIDDEN, [*key_paths(environment), *given([terms.settings.env_file])])
    keys.pop(real(home_of(environment)), None)
    opened = rule(Access.READ, given(allowed.read)) | rule(Access.WRITE, given(allowed.write))
    git = rule(Access.READ, [places.git_dir, *_alternates(Path(places.git_dir))])
    opened = {
        path: access
        for path, access in opened.items()
        if not any(path.is_relative_to(folder) for folder in (*closed, *git))
    }
    return keys | opened | closed | git


def own_folders(places: Places) -> list[Path]:
    """Duscode's own: the bus, the journal, the owner's settings, and all copies."""
    folders = (places.user_state, places.user_data, places.user_cache, places.user_config)
    return [real(folder) for folder in (places.user_runtime, *folders)]


def _copies_under(root: Path, terms: Terms) -> Path:
    shared_with_others = real(terms.places.root).is_relative_to(real(root))
    return root / "_workers" if shared_with_others else root


def _alternates(git_dir: Path) -> list[Path]:
    file = git_dir / "objects/info/alternates"
    lines = os.fsdecode(file.read_bytes()).splitlines() if file.is_file() else []
    return [git_dir / "objects" / line for line in lines if line]


def copy_rules(copy: Path) -> dict[Path, Access]:
    """The copy is writable, apart from Duscode's folder and the pointers that git follows."""
    rules = {copy: Access.WRITE, copy / ".git": Access.READ}
    for module in _submodules(copy):
        # A folder with a rule of its own cannot be renamed, and so swapped for another.
        parents = (folder for folder in module.parents if folder.is_relative_to(copy))
        rules |= dict.fromkeys(parents, Access.WRITE)
        checked_out = os.path.lexists(module / ".git")
        rules |= {module: Access.WRITE if checked_out else Access.READ}
        rules |= {module / ".git": Access.READ}
    rules |= {copy / ".duscode": Access.READ, copy / ".duscode/tmp": Access.WRITE}
    return {path: access for path, access in rules.items() if _is_plain(path)}


def _submodules(folder: Path) -> Iterator[Path]:
    listing = folder / ".gitmodules"
    if _is_plain(listing) and listing.is_file():
        for value in _SUBMODULE_PATH.findall(os.fsdecode(listing.read_bytes())):
            module = folder / value.strip().strip('"')
            if _is_plain(module) and folder in module.parents:
                yield module
                yield from _submodules(module)


def _is_plain(path: Path) -> bool:
    """Whether it exists and no link leads to it. A rule on a link would open the link's target."""
    return os.path.exists(path) and real(path) == path
