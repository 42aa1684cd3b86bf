"""Renames a track's migration where the tip has gained another of the very same name."""

import posixpath
from collections.abc import Sequence

from duscode.actors.drivers.git import Git, shown
from duscode.actors.numbering import Numbered
from duscode.actors.numbering.change import Change
from duscode.actors.numbering.files import Rename
from duscode.actors.numbering.names import PROSE, numbered_part
from duscode.actors.numbering.references import follow
from duscode.protocol.places import slug


def set_apart(git: Git, tip: str, commit: str, both: Sequence[str], track: str) -> Numbered | None:
    """The commit's tree, with the track's name added to each such migration. None if it has none.

    `both` are the files that both sides wrote differently. Numbers are given out after the merge.
    """
    if not (migrations := [p for p in both if numbered_part(p) and not p.endswith(PROSE)]):
        return None
    change = Change(git, git.text("merge-base", tip, commit), git.tree_of(commit), ())
    parts = {path: part for path in sorted(change.added) if (part := numbered_part(path))}
    clashing = (parts[path] for path in migrations if path in parts)
    entries = {(folder, name.digits, name.title) for folder, name in clashing}
    suffix = "_" + slug(track).replace("-", "_")
    renames = {}
    for path, (folder, name) in parts.items():
        if (folder, name.digits, name.title) in entries:
            new = name._replace(rest=name.title + suffix + name.rest[len(name.title) :])
            renames[folder, name] = rename = Rename(folder, name, new)
            change.moves[path] = posixpath.join(folder, str(new)) + path.removeprefix(rename.path)
    if not renames:
        return None
    follow(change, list(renames.values()))
    given = (f"{each.path} was taken, and is now {each.new}" for each in renames.values())
    return Numbered(change.write(), tuple(map(shown, given)))
