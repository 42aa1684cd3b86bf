"""Saves what a worker's copy holds onto its branch, so that the copy can go."""

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import UNCOMMITTABLE, Copy, CopyError
from duscode.protocol.places import Places
from duscode.protocol.terms import Author
from duscode.protocol.wording import listed


def save_on_branch(places: Places, copy: Copy, branch: str, author: Author) -> None:
    """Commit the staged, changed and untracked files. Raises unless the branch then holds all."""
    git, ref = copy.git, f"refs/heads/{branch}"
    if git.current_branch() != branch:
        raise CopyError(f"it is no longer on {branch}")
    tip = git.revision(ref)
    staged = files.peek(copy, staged=True)
    tree, unsaved = files.peek_files(places, copy)
    if unsaved:
        raise CopyError(f"it holds {UNCOMMITTABLE}: {listed(unsaved)}")
    commit = tip.commit
    if staged not in (tip.tree, tree):
        commit = git.commit(staged, [commit], "Save what was staged in the copy", author)
    if tree != tip.tree or commit != tip.commit:
        commit = git.commit(tree, [commit], "Save the files that were left in the copy", author)
        git.run("update-ref", ref, commit, tip.commit)
