"""What a client does to a queue. Every function raises `DuscodeError` with words for the owner."""

from collections.abc import Sequence
from typing import Literal, Self

from msgspec.json import encode

from duscode.cli.client import steering
from duscode.cli.client.hearing import hear
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.errors import UsageError
from duscode.protocol.messages import Start
from duscode.protocol.queue import messages as q
from duscode.protocol.queue.requests import MOST_REQUESTS, queue_key
from duscode.protocol.queue.view import QueueView, RequestView, WaitView, read_queue
from duscode.protocol.runs import Run
from duscode.protocol.wording import listed

PAUSED_BY_OWNER = (
    "The queue is paused, because you paused it. What has started goes on, and "
    "`dus queue resume` starts the rest."
)


class QueueClient:
    def __init__(self, workspace: Workspace, name: str = "") -> None:
        """A session's queue has that session's id as its name."""
        self._workspace, self._name = workspace, name

    @classmethod
    def at_work(cls, workspace: Workspace) -> Self:
        """That of `dus queue`, unless it has ended and a session's has not."""
        unfinished = {encode(run.id) for run in workspace.unfinished()}
        holders = workspace.history.raw_under(queue_key())
        names = (key.removeprefix(queue_key()) for key, run in holders.items() if run in unfinished)
        return cls(workspace, min(names, default=""))

    def view(self) -> QueueView:
        live = self._workspace.live()
        return read_queue(self._workspace.history, self._name, live.lent if live else ())

    def run(self) -> Run | None:
        """The latest that had this queue, which may have ended."""
        held = self.view().run
        return self._workspace.run(held) if held else None

    def add(
        self, texts: Sequence[str], to: Run | Start, paused: str = "", pasted: Sequence[str] = ()
    ) -> list[RequestView]:
        """To a run that exists, or to a new one, whose tracks land on the branch that it names.

        Should another client have opened a new one meanwhile, the requests join that.
        """
        workspace, run = self._workspace, to if isinstance(to, Run) else to.run
        if len(texts) + len(run.queue.requests if run.queue else ()) > MOST_REQUESTS:
            raise UsageError(
                f"A queue holds at most {MOST_REQUESTS} requests. Add the rest once it has ended."
            )
        requests = workspace.admission.requests(texts, run.head.commit)
        for text in texts:
            hear(workspace, text, self._name, pasted)
        start, join = (None, to.id) if isinstance(to, Run) else (to, None)
        workspace.connect()
        if start:
            workspace.warm(start.terms.models, start.terms.agent)
        workspace.deliver(RUNNER, q.Enqueue(requests, start, join, self._name, paused))
        taker = workspace.run(workspace.history.load(queue_key(self._name), str))
        steering.wake(workspace, taker.id)
        keys = {request.key for request in requests}
        ours = {r.number for r in (taker.queue.requests if taker.queue else ()) if r.key in keys}
        return [request for request in self.view().requests if request.number in ours]

    def move(self, which: str, position: int) -> None:
        """`position` counts the requests that have not started, from one."""
        request = self._request(which)
        if request.started:
            raise UsageError(f"Request {request.number} has started, so it cannot be moved.")
        self._tell(q.MoveRequest(request.run, request.number, position))
        waiting = [each.number for each in self.view().requests if not each.started]
        if request.number in waiting and waiting[:position][-1] != request.number:
            raise UsageError(
                f"Request {request.number} stays where it is, because a request cannot come "
                "before one that it builds on. Move the other first."
            )

    def remove(self, which: Sequence[str]) -> list[RequestView]:
        """Returns all that went, as they were: those that build on these go too."""
        before, requests = self.view().requests, list(map(self._request, which))
        if over := next((request for request in requests if request.is_over), None):
            raise UsageError(f"Request {over.number} is {over.status} already.")
        self._tell(q.RemoveRequests(requests[0].run, tuple(each.number for each in requests)))
        kept = {each.number for each in self.view().requests if each.status != "dropped"}
        if landing := [str(each.number) for each in requests if each.number in kept]:
            raise UsageError(
                f"Request {listed(landing)} is being merged, so it stays. Once it has landed, "
                "`git revert -m 1` takes it back."
            )
        return [each for each in before if each.number not in kept and not each.is_over]

    def pause(self) -> None:
        self._tell(q.PauseQueue(self._unfinished().id, PAUSED_BY_OWNER))

    def resume(self) -> None:
        """Also after `dus stop`, or the supervisor's end."""
        workspace, run = self._workspace, self._unfinished()
        terms = steering.current_terms(workspace, run)
        steering.resume(workspace, run, terms, None, detached=True)

    def end_wait(
        self, which: str | None, how: Literal["resumed", "abandoned"], run: str | None = None
    ) -> WaitView:
        """`which` is a request's number or a track's name. With none, the one parked wait."""
        parked = self._wait(which, run)
        if how == "abandoned" and parked.wait.what == "rate_limit":
            raise UsageError(
                f"{parked.track} cannot go on without its model. `dus queue resume-now` tries the "
                "model again at once, and `dus stop` stops the work."
            )
        self._tell(q.EndWait(parked.run, "" if parked.ships else parked.track, how))
        steering.wake(self._workspace, parked.run)
        return parked

    def _tell(self, message: object) -> None:
        self._workspace.connect()
        self._workspace.deliver(RUNNER, message)

    def _unfinished(self) -> Run:
        if not (run := self.run()) or run.ended:
            raise UsageError('Nothing is queued. Add a request with `dus queue add "REQUEST"`.')
        return run

    def _request(self, which: str) -> RequestView:
        for request in self.view().requests:
            if which.removeprefix("q") == str(request.number) or which in request.tracks:
                return request
        raise UsageError(f"`{which}` names no queued request. `dus queue list` gives the numbers.")

    def _wait(self, which: str | None, run: str | None) -> WaitView:
        waits = [each for each in self.view().waits if run in (None, each.run)]
        found = [each for each in waits if which in (None, each.track)]
        if which and not found and waits and self.view().requests:
            request = self._request(which)
            found = [w for w in waits if w.run == request.run and w.track in request.tracks]
        if len(found) == 1:
            return found[0]
        if not waits:
            raise UsageError("No track is parked on a wait.")
        raise UsageError(f"Name one of the parked tracks: {listed([w.track for w in waits], 10)}.")
