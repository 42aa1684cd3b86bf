"""What each button does: the same as the command of that name. Each returns a line to show."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from duscode.cli.client import steering
from duscode.cli.client.queueing import QueueClient
from duscode.cli.pages import queue as queue_pages
from duscode.cli.web.rendering import fingerprint
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.inbox.cards import Answer, Card
from duscode.protocol.inbox.notices import Suggestion, open_suggestions
from duscode.protocol.report import open_cards


class _Action(Struct, frozen=True, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    pass


class Reply(_Action, frozen=True):
    """To a card or a suggestion."""

    card: str
    shown: str
    choice: str
    text: str = ""

    def do(self, workspace: Workspace) -> str:
        asked = self._asked(workspace)
        if not (label := next((c.label for c in asked.choices if c.id == self.choice), None)):
            raise UsageError("That is not one of its choices. Load the page again.")
        answer = Answer(self.card, self.choice, self.text.strip())
        if isinstance(asked, Suggestion):
            steering.take_up(workspace, asked, answer)
        else:
            steering.answer_card(workspace, asked, answer)
            steering.require_counted(workspace, asked, answer)
        return f"Answered: {label}"

    def _asked(self, workspace: Workspace) -> Card | Suggestion:
        asked: list[Card | Suggestion] = [entry.card for entry in open_cards(workspace.history)]
        asked += [offer.suggestion for offer in open_suggestions(workspace.history)]
        for each in asked:
            if each.id == self.card and fingerprint(each) == self.shown:
                return each
        raise DuscodeError("That card has been settled or has changed, so nothing was answered.")


class Steer(_Action, frozen=True):
    run: str
    choice: Literal["stop", "continue"]

    def do(self, workspace: Workspace) -> str:
        run = workspace.run(self.run)
        if run.ended:
            raise DuscodeError(f"Run {run.id} has ended.")
        if self.choice == "stop":
            steering.stop(workspace, run.id, "you stopped it in `dus web`")
            return "Stopped. Its work is kept."
        steering.resume(workspace, run, steering.current_terms(workspace, run), None, detached=True)
        return "It carries on."


class Order(_Action, frozen=True):
    """To a queue."""

    queue: str
    run: str
    choice: Literal["pause", "resume", "move", "remove"]
    request: str = ""
    position: Annotated[int, Meta(ge=1)] = 1

    def do(self, workspace: Workspace) -> str:
        client = QueueClient(workspace, self.queue)
        if client.view().run != self.run:  # Numbers start again in each.
            raise DuscodeError("Another queue has begun since, so nothing was changed.")
        match self.choice:
            case "pause":
                client.pause()
                return "Paused. What has started goes on."
            case "resume":
                client.resume()
                return "The queue carries on."
            case "move":
                client.move(self.request, self.position)
                return f"Moved request {self.request}."
            case "remove":
                gone = [str(each.number) for each in client.remove([self.request])]
                return f"Removed request {', '.join(gone)}."


class Unpark(_Action, frozen=True):
    run: str
    track: str
    choice: Literal["resumed", "abandoned"]

    def do(self, workspace: Workspace) -> str:
        parked = QueueClient(workspace).end_wait(self.track, self.choice, run=self.run)
        return queue_pages.ended(parked, self.choice)


Action = Reply | Steer | Order | Unpark
