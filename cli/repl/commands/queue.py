"""`/queue`: adds a request, or shows the session's queue with what can be done to it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from duscode.cli.client.queueing import QueueClient as Queue
from duscode.cli.pages import queue as queue_pages
from duscode.cli.repl.menu import Item
from duscode.cli.repl.sending import send
from duscode.cli.session.client import SessionClient
from duscode.protocol.queue.view import QueueView, wait_line

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_Way = Callable[[Queue], object]


async def queue(repl: "Repl", typed: str) -> None:
    if way := _way_in(typed):
        await repl.call(lambda client: way(_queue_of(client)))
    elif typed not in ("", "list", "move", "remove"):
        await send(repl, typed, queued=True)
        return
    view = await repl.call(lambda client: _queue_of(client).view())
    if not (view.requests or view.waits):
        repl.tell([["Nothing is queued. `/queue REQUEST` adds a request."]])
        return
    repl.tell(queue_pages.request_rows(view.requests) if view.requests else [])
    ways = [] if way else [*_ways(view)]
    if ways and (chosen := await repl.prompt.dialogs.pick("The queue", ways)):
        await repl.call(lambda client: chosen(_queue_of(client)))


def _way_in(typed: str) -> _Way | None:
    """The words of `dus queue`, such as `remove 2`, which must not be taken for a request."""
    match typed.split():
        case ["pause"]:
            return Queue.pause
        case ["resume"]:
            return Queue.resume
        case ["resume-now", *which] if len(which) < 2:
            return partial(Queue.end_wait, which="".join(which) or None, how="resumed")
        case ["stop-waiting", *which] if len(which) < 2:
            return partial(Queue.end_wait, which="".join(which) or None, how="abandoned")
        case ["remove", *which] if which and all(map(str.isdecimal, which)):
            return partial(Queue.remove, which=which)
        case ["move", which, place] if which.isdecimal() and place.isdecimal():
            return partial(Queue.move, which=which, position=max(int(place), 1))
    return None


def _queue_of(client: SessionClient) -> Queue:
    return Queue(client.workspace, client.id)


def _ways(view: QueueView) -> Iterator[Item[_Way]]:
    for parked in view.waits:
        end, about = partial(Queue.end_wait, which=parked.track), wait_line(parked.wait)
        yield Item(partial(end, how="resumed"), f"Resume now: {parked.track}", about)
        if parked.wait.what != "rate_limit":
            yield Item(partial(end, how="abandoned"), f"Stop waiting: {parked.track}", about)
    left = [request for request in view.requests if not request.is_over]
    if left:
        yield Item(Queue.resume, "Resume") if view.paused else Item(Queue.pause, "Pause")
    for request in left:
        number, title = str(request.number), queue_pages.title(request)
        if not request.started:
            yield Item(partial(Queue.move, which=number, position=1), f"Next: {number}", title)
        yield Item(partial(Queue.remove, which=[number]), f"Remove: {number}", title)
