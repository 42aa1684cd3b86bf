"""Turns bounds into the file system that a command sees under bubblewrap.

`/tmp`, `/run` and the main checkout are covered, and what the rules name beneath them is put back.
The main checkout's entries become links into the copy, so that whatever points there, such as an
editable install, finds the copy's code.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from duscode.actors.drivers.sandbox.bounds import Access, Bounds, access_to, child, lineage, nearest
from duscode.actors.drivers.store.folders import real, remove

TMP = Path("/tmp")
RUN = Path("/run")
MOST_LINKS = 1000
"""bubblewrap takes 9,000 arguments, and each link needs three."""


class Mount(NamedTuple):
    option: str
    source: str | None = None


_EMPTY = Mount("--tmpfs")
_UNREADABLE = Mount("--ro-bind", os.devnull)


def mounts_for(bounds: Bounds) -> dict[Path, Mount]:
    """What is put at each path, parents first."""
    private = Mount("--bind", str(bounds.tmp))
    wanted = {TMP: private} | dict.fromkeys(filter(os.path.isdir, [RUN]), _EMPTY)
    rules = (rule for rule in bounds.rules.items() if os.path.exists(rule[0]))
    wanted |= {path: _mount(path, access) for path, access in rules}
    if covered := _covers_project(bounds):
        wanted[bounds.project] = _EMPTY
    for path, stand_in in bounds.stand_ins.items():
        if shows(path, wanted):
            wanted[path] = Mount("--ro-bind", str(stand_in))
    wanted |= {path: _UNREADABLE for path in _live_sockets(bounds) if shows(path, wanted)}
    wanted |= {path: Mount("--ro-bind", str(path)) for path in bounds.sockets}
    mounts: dict[Path, Mount] = {}
    for path in sorted(wanted, key=lambda path: len(path.parts)):
        if path == bounds.project or _changes_something(path, wanted[path], mounts):
            mounts[path] = wanted[path]
    for link, target in bounds.links.items():
        if not shows(link, mounts) and not _copy_has(link, bounds):
            mounts.setdefault(link, Mount("--symlink", target))
    if mounts[TMP] == private:
        _keep_apart_from_tmp(mounts, bounds.tmp)
    if covered:
        above = {parent for path in mounts for parent in lineage(path)}
        mounts |= _those_that_fit(dict(_links_into(bounds.copy, bounds.project, mounts, above)))
    return dict(sorted(mounts.items(), key=lambda item: len(item[0].parts)))


def shows(path: Path, mounts: dict[Path, Mount]) -> bool:
    """Whether a command finds the machine's own file at this path."""
    ruling = nearest(path, mounts)
    return ruling is None or mounts[ruling].source == str(ruling)


def _mount(path: Path, access: Access) -> Mount:
    if access is Access.HIDDEN:
        return _EMPTY if path.is_dir() else _UNREADABLE
    return Mount("--bind-try" if access is Access.WRITE else "--ro-bind-try", str(path))


def _covers_project(bounds: Bounds) -> bool:
    return bounds.copy not in lineage(bounds.project)


def _copy_has(path: Path, bounds: Bounds) -> bool:
    return path.is_relative_to(bounds.project) and os.path.lexists(
        bounds.copy / path.relative_to(bounds.project)
    )


def _changes_something(path: Path, mount: Mount, outer: dict[Path, Mount]) -> bool:
    """Every mount takes time, so one that would make no difference is left out."""
    if mount in (_EMPTY, _UNREADABLE):
        return shows(path, outer)
    if mount.option != "--ro-bind-try" or not shows(path, outer):
        return True
    ruling = nearest(path, outer)
    return ruling is not None and outer[ruling].option != mount.option


def _live_sockets(bounds: Bounds) -> Iterator[Path]:
    """The machine's sockets. A read-only mount does not keep a command from connecting to one."""
    rows = (row.split(None, 7) for row in Path("/proc/net/unix").read_bytes().splitlines())
    for name in {row[7] for row in rows if len(row) == 8 and row[7].startswith(b"/")}:
        path = real(os.fsdecode(name))
        if os.path.exists(path) and access_to(path, bounds.rules) is Access.READ:
            yield path


def _links_into(
    copy: Path, project: Path, mounts: dict[Path, Mount], above: set[Path]
) -> Iterator[tuple[Path, Mount]]:
    for name in os.listdir(copy):
        own, place = child(copy, name), child(project, name)
        if place in mounts:
            continue
        if place not in above:
            yield place, Mount("--symlink", str(own))
        elif own.is_dir() and not own.is_symlink():
            yield from _links_into(own, place, mounts, above)


def _those_that_fit(links: dict[Path, Mount]) -> dict[Path, Mount]:
    """Folders and modules first. Where a link is left out, a command finds nothing."""
    if len(links) <= MOST_LINKS:
        return links

    def rank(place: Path) -> tuple[bool, bool, str]:
        return not os.path.isdir(links[place].source or ""), place.suffix != ".py", place.name

    return {place: links[place] for place in sorted(links, key=rank)[:MOST_LINKS]}


def _keep_apart_from_tmp(mounts: dict[Path, Mount], tmp: Path) -> None:
    """Keeps mount points out of the private `/tmp`, where a command could swap them for links."""
    for top in {line[-3] for line in map(lineage, mounts) if TMP in line[1:]}:
        mount, place = mounts.setdefault(top, _EMPTY), tmp / top.name
        if place.is_symlink() or mount.option == "--symlink":
            remove(place)
