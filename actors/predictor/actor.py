"""The predictor's process: one question to the fast model, about several queued requests."""

from duscode.actors.agent.assignment import Replied
from duscode.actors.agent.rounds.job_actor import JobActor
from duscode.actors.drivers.copies.pool import clean_copy
from duscode.actors.drivers.git import Git, shown
from duscode.actors.predictor.wording import predictions_in, question
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.inbox.cards import Answer, Question
from duscode.protocol.queue.messages import Predict, Predicted
from duscode.protocol.runs import terms_key
from duscode.protocol.terms import Terms


class Predictor(JobActor):
    accepts = Predict  # type: ignore[assignment]
    _usd = 0.0

    def handle(self, message: Predict) -> None:  # type: ignore[override]
        terms = self.turn.load(terms_key(message.job.run), Terms)
        assert terms
        self.job, self.terms = message.job, terms
        reply = self._reply(message, terms.models.fast) if terms.models else ""
        self.turn.tell(
            RUNNER, Predicted(self.job.run, message.asked, predictions_in(reply), self._usd)
        )

    def ask(self, question: Question) -> Answer:
        """A prediction is not worth a card: without one, the requests run in order."""
        return Answer("", "stop")

    def spent(self, usd: float) -> None:
        self._usd = usd

    def log(self, text: str) -> None:
        """It is no part of any one track's activity."""

    def _reply(self, order: Predict, model: str) -> str:
        listing = ("ls-tree", "-rz", "--name-only", "--full-tree", order.commit)
        paths = [shown(path) for path in Git(self.places.git_dir).paths(*listing)]
        prompt = question(order.requests, order.asked, paths)
        with clean_copy(self.places, order.commit) as copy:
            ending = self.converse("predictor", model, "prediction", prompt, copy, None)
        return ending.text if isinstance(ending, Replied) else ""
