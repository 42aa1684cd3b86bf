"""An answer with the owner's words, from the REPL or from the web page."""

from duscode.cli.client import steering
from duscode.cli.workspace import Workspace
from duscode.protocol.conversation import Conversation
from duscode.protocol.inbox.cards import Answer, Card
from duscode.protocol.sessions import Entry


def answer_card(workspace: Workspace, card: Card, choice: str, text: str) -> Answer:
    """No secret in the words is stored. A wish for a plan's changes is part of the conversation."""
    answer = Answer(card.id, choice, text and workspace.admission.mask(text))
    if choice == "revise" and text.strip() and (session := workspace.run(card.run).session):
        Conversation(workspace.places, session).add(Entry("owner", answer.text))
    steering.answer_card(workspace, card, answer)
    return answer
