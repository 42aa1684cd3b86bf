"""Points a track's Django and Alembic migrations at the latest one, so that one leaf remains."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from duscode.actors.numbering import alembic, django
from duscode.actors.numbering.change import Change
from duscode.actors.numbering.names import MIGRATIONS, NOT_THE_PROJECTS

_BELOW_VERSIONS = re.compile(r"(?<=/versions)/.*")
"""Alembic can file one history in subfolders, such as one for each month."""


class Migration(NamedTuple):
    file: str
    """From the folder of its history."""
    id: str
    parents: list[str]
    replaces: list[str]
    app: str | None
    """Django's label. None for Alembic."""


def point_at_latest(change: Change) -> list[str]:
    """Call it once references follow the new names. Says what now follows what."""
    given = []
    for folder in sorted(set(map(_folder_of, _scripts(change)))):
        added = _added(change, folder)
        landed = _landed(change, folder) if added else []
        own = {migration.id for migration in added}
        if any(migration.replaces for migration in added):
            continue
        for root in (m for m in added if own.isdisjoint(m.parents)):
            path = f"{folder}/{root.file}"
            latest = _latest(landed, root)
            if latest and (root.app or not _stands_apart(change, path, root, landed)):
                change.rewrite(path, _pointed(change.text(path), root, latest))
                given.append(f"{change.moves.get(path, path)} now follows {latest}")
    return given


def depths(change: Change, folder: str) -> dict[str, int]:
    """For each file that the track added there, how many of its others must run first."""
    added = {migration.id: migration for migration in _added(change, folder)}
    graph = {key: [p for p in m.parents if p in added and p != key] for key, m in added.items()}
    depth: dict[str, int] = {}
    try:
        for key in TopologicalSorter(graph).static_order():
            depth[key] = max((depth[parent] + 1 for parent in graph[key]), default=0)
    except CycleError:
        return {}
    return {added[key].file: value for key, value in depth.items()}


def is_squash(change: Change, path: str) -> bool:
    is_script = path in change.files and path.endswith(".py")
    return is_script and bool(django.pairs(change.text(path), "replaces"))


def app_label(change: Change, folder: str) -> str:
    app = posixpath.dirname(folder)
    config = change.listing(change.tree, app).get("apps.py")
    text = change.read_blobs([config.blob])[0] if config else ""
    found = re.search(r"""(?m)^\s+label\s*=\s*["'](\w+)""", text)
    return found[1] if found else posixpath.basename(app)


def _scripts(change: Change) -> list[str]:
    paths = (path for path in change.added if path.endswith(".py"))
    paths = (path for path in paths if MIGRATIONS.search(posixpath.dirname(path)))
    return sorted(path for path in paths if not NOT_THE_PROJECTS.search(path))


def _folder_of(path: str) -> str:
    return _BELOW_VERSIONS.sub("", posixpath.dirname(path))


def _stands_apart(change: Change, path: str, root: Migration, landed: Sequence[Migration]) -> bool:
    """Whether a revision starts a branch, or follows one in another of `version_locations`."""
    if alembic.starts_a_branch(change.text(path)):
        return True
    if not (unknown := set(root.parents) - {migration.id for migration in landed}):
        return False
    lines = (line for _, line in change.openings("^revision.*", [".py"]))
    return any(unknown.intersection(alembic.values(line, "revision")) for line in lines)


def _added(change: Change, folder: str) -> list[Migration]:
    paths = [path for path in _scripts(change) if _folder_of(path) == folder]
    change.load(paths)
    return list(_read(change, folder, ((path, change.text(path)) for path in paths)))


def _landed(change: Change, folder: str) -> list[Migration]:
    blobs = {
        path: entry.blob
        for path, entry in change.git.files(change.tree, [folder]).items()
        if path.endswith(".py") and _folder_of(path) == folder and path not in change.added
    }
    return list(_read(change, folder, zip(blobs, change.read_blobs(blobs.values()), strict=True)))


def _read(change: Change, folder: str, files: Iterable[tuple[str, str]]) -> Iterator[Migration]:
    for path, text in files:
        file = path.removeprefix(f"{folder}/")
        if revision := alembic.values(text, "revision"):
            yield Migration(file, revision[0], alembic.values(text, "down_revision"), [], None)
        elif django.is_migration(text):
            app = app_label(change, folder)
            name = posixpath.basename(change.moves.get(path, path)).removesuffix(".py")
            parents, replaces = (
                [pair["name"] for pair in django.pairs(text, key) if pair["app"] == app]
                for key in ("dependencies", "replaces")
            )
            yield Migration(file, name, parents, replaces, app)


def _latest(landed: Sequence[Migration], root: Migration) -> str | None:
    """The one leaf that comes after the root's parents, unless the root already follows it."""
    squashed = {old: migration.id for migration in landed for old in migration.replaces}
    children = defaultdict(list)
    for migration in (m for m in landed if m.id not in squashed):
        for parent in migration.parents:
            children[squashed.get(parent, parent)].append(migration.id)
    ids = {migration.id for migration in landed} - squashed.keys()
    parents = {squashed.get(parent, parent) for parent in root.parents}
    reached = parents & ids or set(ids)
    waiting = list(reached)
    while waiting:
        new = set(children[waiting.pop()]) - reached
        reached |= new
        waiting += new
    leaves = [key for key in reached - parents if not children[key]]
    return leaves[0] if len(leaves) == 1 else None


def _pointed(text: str, root: Migration, latest: str) -> str:
    if root.app:
        return django.with_parent(text, root.app, latest)
    return alembic.with_parent(text, latest)
