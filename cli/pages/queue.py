"""The queue and its parked waits, as lines for a terminal."""

from collections.abc import Iterator, Sequence

from duscode.cli.terminal import Line, table
from duscode.protocol.queue.view import QueueView, RequestView, WaitView, wait_line
from duscode.protocol.wording import one_line

_STYLES = {"merged": "green", "answered": "green", "needs_you": "red", "running": "cyan"}


def queue_page(view: QueueView) -> list[Line]:
    lines: list[Line] = [['Nothing is queued. Add a request with `dus queue add "REQUEST"`.']]
    if view.requests:
        in_order = f", in order since {view.in_order}" if view.in_order else ""
        lines = [[("Queue", "bold"), f"  run {view.run}{in_order}"], *request_rows(view.requests)]
    if view.paused:
        lines.append([(view.paused, "yellow")])
    return [*lines, *_waits(view)]


def beside_the_board(view: QueueView, run: str | None) -> list[Line]:
    """What the board of that run does not show."""
    left = [request for request in view.requests if not request.is_over and view.run != run]
    lines: list[Line] = [[], [("Queue", "bold")], *request_rows(left)] if left else []
    if left and view.paused:
        lines.append([(view.paused, "yellow")])
    return [*lines, *_waits(view)]


def request_rows(requests: Sequence[RequestView]) -> list[Line]:
    rows: list[Line] = [
        [
            str(each.number),
            (each.status.replace("_", " ").capitalize(), _STYLES.get(each.status, "dim")),
            title(each),
            one_line(each.reason or each.reply or "", 110),
        ]
        for each in requests
    ]
    return table(rows)


def wait_lines(parked: WaitView) -> Iterator[Line]:
    yield [f"{parked.track} {wait_line(parked.wait)}"]
    if last := parked.output.strip().rpartition("\n")[2]:
        yield [("  │ ", "dim"), one_line(last, 110)]
    yield [("  Resume now:   ", "dim"), f"dus queue resume-now {parked.track}"]
    if parked.wait.what != "rate_limit":
        yield [("  Stop waiting: ", "dim"), f"dus queue stop-waiting {parked.track}"]


def ended(parked: WaitView, how: str) -> str:
    """What Resume now, or Stop waiting, has done."""
    if not parked.ships:
        return (
            f"{parked.track} no longer waits for {parked.wait.why}, and goes on at the next pause."
        )
    if how == "resumed":
        return f"Dus looks at {parked.track} now, and waits on if nothing has changed."
    return f"Dus no longer follows {parked.track}, which stays open. `dus ship` carries on."


def replies(view: QueueView | None) -> Iterator[Line]:
    for request in view.requests if view else ():
        if request.reply:
            yield from ([], [f"For “{title(request)}” Dus changed nothing, and says:"])
            yield [request.reply]


def title(request: RequestView) -> str:
    return one_line(request.request, 50)


def _waits(view: QueueView) -> list[Line]:
    return [line for parked in view.waits for line in ([], *wait_lines(parked))]
