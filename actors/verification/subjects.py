"""What merging a head into a base would give, worked out here: a host's trial merge can be old."""

import os

from duscode.actors.drivers.git import Git, GitError, shown
from duscode.protocol.checks import Revision
from duscode.protocol.shipping.verification import Subject
from duscode.protocol.terms import Author

_MOST_CONFLICTS = 200


def subject_of(git: Git, head: str, base: str, author: Author, ref: str) -> Subject:
    """Both commits must be here. `ref`, which only the caller writes, keeps the merge result.

    Additions are not joined as they are in the merge train, since no host joins them.
    """
    if not (fork := git.fork_of(head, base)):
        raise GitError(
            f"{head[:8]} and {base[:8]} share no history. If this is a shallow clone, run "
            "`git fetch --unshallow`."
        )
    trees = git.text("rev-parse", *(f"{each}^{{tree}}" for each in (head, base, fork))).split()
    ours, theirs, shared = map(Revision, (head, base, fork), trees)
    if fork == base:
        return Subject(ours, theirs, shared, ours)
    merging = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", base, head)
    merged = git.run(*merging, allow=(0, 1))
    tree, *paths = filter(None, os.fsdecode(merged.out).split("\0"))
    if merged.code:
        return Subject(ours, theirs, shared, None, tuple(map(shown, paths[:_MOST_CONFLICTS])))
    kept = git.text("for-each-ref", "--format=%(objectname) %(tree) %(parent)", ref).split()
    if kept[1:] != [tree, base, head]:
        kept = [git.commit(tree, (base, head), f"Merge {head} into {base}", author)]
        git.set_ref(ref, kept[0])
    return Subject(ours, theirs, shared, Revision(kept[0], tree))
