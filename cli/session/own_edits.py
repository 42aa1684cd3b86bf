"""Dus's uncommitted edits in a session's folder: which they are, and taking them back."""

from duscode.actors.drivers.git import shown
from duscode.cli.session.client import SessionClient
from duscode.cli.session.facts import has_folder
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.errors import UsageError
from duscode.protocol.sessions import (
    Undone,
)
from duscode.protocol.wording import listed


def undo(client: SessionClient, *, everything: bool = False) -> list[str]:
    """Take back the edits of the latest request that made any, or all. Returns the files."""
    facts, workspace = client.facts, client.workspace
    if facts.dus_is_busy:
        raise UsageError("Dus is at work. Interrupt it first, then undo.")
    if any(run.finishing and run.finishing.state == "under_way" for run in facts.runs()):
        raise UsageError("This session is being merged. Answer its card with Not now first.")
    edits, lead = client.edits(), facts.lead()
    before = edits.changes().runs
    files = [*map(shown, edits.undo(workspace.admission.author(), everything=everything))]
    if not files:
        raise UsageError("There is nothing to undo: Dus has no uncommitted edits here.")
    if lead and lead[1].hold and lead[1].hold.kind != "plan":
        client.dismiss(lead[0].id, quietly=True)
    gone = tuple(set(before).difference(edits.changes().runs))
    kept = f"`git restore --source {edits.undone_ref} FILE` brings one back."
    client.note(f"Took back Dus's edits to {listed(files, 20)}. {kept}")
    workspace.deliver(RUNNER, Undone(client.id, gone, tuple(files)))
    return files


def patch(client: SessionClient) -> tuple[str, list[str]]:
    """All of Dus's uncommitted edits, and the files whose changes it cannot claim alone."""
    edits = client.edits()
    git, changes = edits.copy.git, edits.changes()
    head = git.tree_of("HEAD")
    ours = git.edit_tree(head, changes.dus) if changes.dus else head
    text = git.patch(head, ours).decode(errors="replace")
    return text, sorted(map(shown, {*changes.entangled, *edits.in_doubt()}))


def in_doubt(client: SessionClient) -> list[str]:
    """The files that changed during a step of Dus's, perhaps by the owner's hand."""
    return client.edits().in_doubt() if has_folder(client.session) else []
