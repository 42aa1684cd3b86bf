"""Gives a track's new migrations and decision records the next free numbers of their folders."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from duscode.actors.numbering.allocator import Allocator
from duscode.actors.numbering.change import Change
from duscode.actors.numbering.names import (
    PROSE,
    Name,
    is_timestamped,
    numbered_part,
    parse_name,
)
from duscode.actors.numbering.parents import depths, is_squash


class Rename(NamedTuple):
    folder: str
    old: Name
    new: Name

    @property
    def is_decision(self) -> bool:
        return self.old.rest.endswith(PROSE)

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.old}".lstrip("/")


def number_files(change: Change, allocator: Allocator) -> list[Rename]:
    """Records the moves in `change`. A name whose number is still free stays as it is."""
    folders: dict[str, dict[Name, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(change.added):
        if part := numbered_part(path):
            folders[part[0]][part[1]].append(path)
    renames = []
    for folder, paths in folders.items():
        for rename in _number_folder(change, allocator, folder, list(paths)):
            renames.append(rename)
            for path in paths[rename.old]:
                below = path.removeprefix(rename.path)
                change.moves[path] = f"{folder}/{rename.new}{below}".lstrip("/")
    return renames


def _number_folder(
    change: Change, allocator: Allocator, folder: str, added: Sequence[Name]
) -> Iterator[Rename]:
    listed = {n for rev in (change.tip, *change.published) for n in change.listing(rev, folder)}
    known = _parsed(listed)
    if not known and any(map(is_timestamped, listed)):
        return
    groups = _in_order(change, folder, _really_new(change, folder, added, known))
    last: dict[str, int] = {}
    for names in groups:
        first = names[0]
        series = _latest_series(first, known)
        peers = [name for name in known if name.series == series]
        taken = {name.number or 0 for name in peers}
        own = first.number if first.series == series else None
        # Asking for no less than its own number leaves a free one, and any gap before it, alone.
        floor = max(last.get(series, -1), *taken, 0 if own is None else own - 1)
        unordered = taken if first.rest.endswith(PROSE) else None
        key = series if unordered is not None and series else f"{folder}/{series}"
        number = allocator.reserve(key, first.title, above=floor, taken=unordered, own=own)
        last[series] = max(floor, number)
        width = min((len(name.digits) for name in peers), default=_first_width(first))
        for name in names:
            prefix = name.prefix[:1] + series[1:]
            if (number, prefix) != (name.number, name.prefix):
                yield Rename(folder, name, Name(prefix, f"{number:0{width}}", name.rest))


def _parsed(names: Iterable[str]) -> list[Name]:
    return [name for name in map(parse_name, names) if name and name.number is not None]


def _really_new(
    change: Change, folder: str, added: Sequence[Name], known: Sequence[Name]
) -> list[Name]:
    """Not those that rename, squash or complete an entry that exists, here or where published."""
    existing = {(name.series, name.digits, name.title) for name in known}
    parts = filter(None, map(numbered_part, change.deleted))
    freed = {(name.series, name.digits) for place, name in parts if place == folder}
    return [
        name
        for name in added
        if (name.series, name.digits) not in freed
        and (name.series, name.digits, name.title) not in existing
        and not is_squash(change, f"{folder}/{name}")
    ]


def _in_order(change: Change, folder: str, names: Sequence[Name]) -> list[list[Name]]:
    """The files of each entry. Parents come first, then numbers decide, then names."""
    depth = depths(change, folder)
    groups: dict[tuple[str, str, str], list[Name]] = defaultdict(list)
    for name in sorted(
        names, key=lambda n: (depth.get(str(n), 0), n.number is None, _version(n), n.digits, n.rest)
    ):
        groups[name.series, name.digits, name.title].append(name)
    return list(groups.values())


def _version(name: Name) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", name.prefix + name.digits)]


def _latest_series(name: Name, known: Sequence[Name]) -> str:
    """After Flyway's `V2.1`, a new `V1.4` has to become `V2.2`."""
    if not re.fullmatch(r"V[\d._]*", name.series):
        return name.series
    versions = [other for other in known if other.series.startswith("V")]
    versions += [name] if name.number is not None or not versions else []
    return max(versions, key=_version).series


def _first_width(name: Name) -> int:
    return 1 if name.number is None and name.rest.startswith("__") else len(name.digits)
