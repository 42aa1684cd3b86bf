"""Numbers the decisions that were added in a session's folder, where no merge train does it."""

from duscode.actors.drivers.sessions.edits import Edits
from duscode.actors.knowledge.docs import is_doc
from duscode.actors.numbering import assign_numbers
from duscode.protocol.runs import LEAD_TRACK
from duscode.protocol.terms import Terms


def number_decisions(edits: Edits, terms: Terms, run: str) -> tuple[str, ...]:
    """Only in the docs that Dus edited for this run. Says what each placeholder became."""
    git = edits.copy.git
    before, now = edits.around(run)
    if not (docs := [*filter(is_doc, git.changed_paths(before, now))]):
        return ()
    files, owner = git.files(now, docs), f"{run}/{LEAD_TRACK}"
    tree = git.edit_tree(before, {path: files.get(path) for path in docs})
    numbered = assign_numbers(
        git, terms.places, tip=before, tree=tree, owner=owner, also_above=terms.default_refs
    )
    edits.apply(run, tree, numbered.tree)
    return numbered.given
