"""Cards about a cap or a provider, which every agent of a run that meets the matter shares."""

from msgspec import structs

from duscode.actors.agent.desk import Desk
from duscode.actors.drivers.store.ledger import Ledger
from duscode.protocol.inbox.cards import Answer, Choice, Question

RETRY = Choice("retry", "Try again")
STOP = Choice("stop", "Stop, and keep the work")


class Stopped(Exception):
    """The owner chose to stop. The message is the question that they answered."""


class SharedCards:
    """One key always gives one answer, so a matter that comes up again needs a new round."""

    def __init__(self, ledger: Ledger, desk: Desk) -> None:
        self._ledger, self._desk = ledger, desk

    def go_on_or_stop(self, question: Question, *, recurs: bool) -> Answer:
        """Raises `Stopped` if the owner chooses `stop`, which the inbox does not remember.

        `recurs` is for a matter that can come up again, under the same key, after going on.
        """
        number = self._ledger.round_of(question.key)
        answer = self._desk.ask(structs.replace(question, key=f"{question.key}#{number}"))
        if answer.choice == STOP.id:
            raise Stopped(question.question)
        if recurs:
            self._ledger.end_round(question.key, number)
        return answer
