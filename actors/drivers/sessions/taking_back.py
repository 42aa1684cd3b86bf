"""Takes Dus's edits back out of a file's versions: the folder's, the index's and a commit's."""

import contextlib
import os
from collections.abc import Mapping

from msgspec.structs import replace

from duscode.actors.drivers.git import Entry, Git
from duscode.actors.drivers.sessions.edit_record import Edit, Record
from duscode.actors.drivers.sessions.versions import Clash, File, merge


def without(git: Git, edits: list[Edit], file: File) -> File:
    """The owner may have deleted the file, or put it back to any state that it has had."""
    if edits and edits[-1].after and not file:
        return None
    for number in reversed(range(len(edits))):
        edit = edits[number]
        if file == edit.after or all(file != e.before for e in edits[: number + 1]):
            file = merge(git, edit.after, file, edit.before)
    return file


def follow_commits(
    git: Git, record: Record, head: Mapping[str, Entry], now: Mapping[str, Entry]
) -> None:
    """A pull or a commit may change other lines of a file. Dus's edits are then not history."""
    its: dict[str, list[Edit]] = {}
    for edit in record.edits:
        its.setdefault(os.fsdecode(edit.path), []).append(edit)
    for path, edits in its.items():
        committed, file = head.get(path), now.get(path)
        last = next((e for e in reversed(edits) if e.committed != committed), None)
        if not (last and committed and file) or committed in (file, last.after):
            continue
        stale = [edit for edit in edits if edit.committed == last.committed]
        since = [edit for edit in edits if edit.sure and edit.committed == committed]
        if _are_left_out(git, [e for e in stale if e.sure], since, committed, file):
            moved = {edit: replace(edit, committed=committed) for edit in stale}
            record.edits = [moved.get(edit, edit) for edit in record.edits]


def _are_left_out(git: Git, edits: list[Edit], since: list[Edit], head: File, file: File) -> bool:
    """Whether the file has these edits, and its last commit has no part of them."""
    with contextlib.suppress(Clash):  # One look spares most the replay of every edit.
        if not edits or merge(git, edits[-1].after, head, edits[-1].before) != head:
            return False
    try:
        file = without(git, since, file)
        rest = file if file == head else without(git, edits, file)
        return rest != file and merge(git, file, head, rest) == head
    except Clash:
        return False


def unstage(git: Git, edits: Mapping[str, list[Edit]], head: Mapping[str, Entry]) -> None:
    """Or the owner's next commit would hold what was undone."""
    index = git.run("write-tree", allow=(0, 128))  # Not during a conflict.
    if index.code:
        return
    tree, wanted = index.out.decode().strip(), {}
    staged = git.files(tree, edits)
    for path in (path for path in edits if staged.get(path) != head.get(path)):
        with contextlib.suppress(Clash):
            wanted[path] = without(git, edits[path], staged.get(path))
    if wanted:
        git.stage(wanted, len(tree))
