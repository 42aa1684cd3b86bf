"""The one door for standing instructions: what the owner has just said to a client."""

from collections.abc import Sequence

from duscode.cli.terminal import say
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.conversation import Conversation
from duscode.protocol.inbox.notices import SUGGESTIONS, Offered, Suggestion
from duscode.protocol.sessions import Entry


def is_the_owner(workspace: Workspace) -> bool:
    """False inside a command that Duscode runs. The sandbox hides the files from those too."""
    return "DUS_SLOT" not in workspace.inherited


def only_reads(workspace: Workspace, message: str) -> bool:
    """A read-only skill rides on it."""
    if not message.lstrip().startswith("/"):
        return False
    from duscode.actors.knowledge.library import Library

    skill, _ = Library(workspace.places, {}).skills.chosen_in(message)
    return bool(skill and skill.read_only)


def as_a_steer(workspace: Workspace, message: str) -> str:
    """With the steps of the skill that rides on it, if any does."""
    if not message.lstrip().startswith("/"):
        return message
    from duscode.actors.agent.knowing import with_chosen_skill  # Slow to import.
    from duscode.actors.knowledge.library import Library

    steer = with_chosen_skill(Library(workspace.places, {}), message, message)
    return workspace.admission.mask(steer)


def hear(workspace: Workspace, message: str, session: str = "", pasted: Sequence[str] = ()) -> None:
    """Call it before the message is sent, so that its own task is under what it lays down.

    `pasted` are the texts that the terminal reported as pasted.
    """
    from duscode.actors.knowledge.hearing.phrasing import instructions_in, without_pastes

    message = without_pastes(message.encode(errors="replace").decode(), pasted)
    if not (
        any(instructions_in(message)) and is_the_owner(workspace) and workspace.settings.memory
    ):
        return
    from duscode.actors.knowledge import offers  # Slow to import, and seldom needed.
    from duscode.actors.knowledge.library import Library

    def tell(text: str) -> None:
        Conversation(workspace.places, session).add(Entry("notice", text)) if session else say(text)

    for offer in offers.hear(Library(workspace.places, workspace.admission.environment), message):
        if not isinstance(offer, Suggestion):
            tell(f"That sounds like a standing instruction. {offer}")
        elif not workspace.history.load(SUGGESTIONS + offer.id, Offered):
            workspace.connect()
            workspace.deliver(INBOX, offer)
            if offer.kind == offers.SAVED:  # The REPL shows the choices itself.
                tell(offer.text + ("" if session else f" Undo: `dus answer {offer.id} undo`"))
            elif not session:
                tell(f"{offer.text} If so: `dus answer {offer.id} project`")
