"""The one door for standing instructions: what the owner has just said to a client."""

from duscode.cli.terminal import say
from duscode.cli.workspace import Workspace
from duscode.protocol.addresses import INBOX
from duscode.protocol.notices import SUGGESTIONS, Offered, Suggestion


def is_the_owner(workspace: Workspace) -> bool:
    """False inside a command that Duscode runs. The sandbox hides the files from those too."""
    return "DUS_SLOT" not in workspace.inherited


def has_skill(workspace: Workspace, message: str) -> bool:
    if not message.lstrip().startswith("/"):
        return False
    from duscode.actors.knowledge.library import Library

    return bool(Library(workspace.places, {}).skills.chosen_in(message)[0])


def hear(workspace: Workspace, message: str | None) -> None:
    """Call it before the message is sent, so that its own task is under what it lays down."""
    if not (message and is_the_owner(workspace) and workspace.settings.memory):
        return
    from duscode.actors.knowledge.phrasing import instructions_in

    message = message.encode(errors="replace").decode()
    if not any(instructions_in(message)):
        return
    from duscode.actors.knowledge import offers  # Slow to import, and seldom needed.
    from duscode.actors.knowledge.library import Library

    library = Library(workspace.places, workspace.admission.environment)
    for offer in offers.hear(library, message):
        if not isinstance(offer, Suggestion):
            say(f"That sounds like a standing instruction. {offer}")
        elif not workspace.history.load(SUGGESTIONS + offer.id, Offered):
            workspace.connect()
            workspace.deliver(INBOX, offer)
            way = "Undo: `dus answer {} undo`"
            way = way if offer.kind == offers.SAVED else "If so: `dus answer {} project`"
            say(f"{offer.text} {way.format(offer.id)}")
