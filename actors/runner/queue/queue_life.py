"""A queue's life: requests are added, moved and removed, and each begins as a track of Dus's."""

from msgspec.structs import replace

from duscode.actors.runner.board import Board
from duscode.actors.runner.tracks import parking
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol.places import slug
from duscode.protocol.plan import TrackPlan
from duscode.protocol.plan_checks import MAX_TRACKS
from duscode.protocol.queue import messages as q
from duscode.protocol.queue.requests import ANY_FILE, HELD_QUEUE_KEY, Queue, Request
from duscode.protocol.runs import Track
from duscode.protocol.schedule import UNDER_WAY
from duscode.protocol.wording import one_line

FromOwner = q.MoveRequest | q.RemoveRequests | q.PauseQueue | q.EndWait


def add(board: Board, order: q.Enqueue) -> bool:
    """False if all of them had been added before."""
    queue = board.run.queue = board.run.queue or Queue()
    new = [request for request in order.requests if request.key not in queue.keys]
    queue.behind = () if board.run.ended else queue.behind
    if new and (order.paused or board.run.ended):
        pause(board, order.paused)
    for request in new:
        before = queue.requests[-1].number if queue.requests else None
        earlier = unfinished(board, before) if request.follows else []
        # These are nobody's request, and may leave the board without landing.
        builds_on = [track for track in earlier if not (track.documents or track.errand)]
        queue.keys.append(request.key)
        queue.requests.append(request := replace(request, number=len(queue.keys)))
        name = f"q{request.number}-{slug(request.text, 24)}".rstrip("-")
        track = own_track(board, request, name, tuple(track.name for track in builds_on))
        board.emit("queue.added", f"Queued {track.name}: {track.plan.title}", track)
    put_in_order(board)
    return bool(new)


def handle(board: Board, order: FromOwner) -> None:
    queue = board.run.queue
    match order:
        case q.EndWait() if track := board.tracks.get(order.track):
            parking.cut_short(TrackLife(board, track), order)
        case q.PauseQueue():
            pause(board, order.reason)
        case q.MoveRequest() if queue:
            _move(board, queue, order)
        case q.RemoveRequests() if queue:
            for number in order.numbers:
                _remove(board, queue, number)
    board.save_run()


def pause(board: Board, reason: str) -> None:
    if (queue := board.run.queue) and queue.paused != reason:
        queue.paused = reason
        board.emit(
            *(("queue.paused", reason) if reason else ("queue.resumed", "The queue goes on"))
        )


def resume(board: Board, behind: tuple[str, ...]) -> None:
    pause(board, "")
    if queue := board.run.queue:
        queue.behind = behind
        if behind:
            board.turn.save(HELD_QUEUE_KEY, board.run.id)


def is_at_work(board: Board | None) -> bool:
    """False for a run that is over or stopped, or that only waits on the owner or the outside."""
    if not board or board.run.ended or board.run.stopped or board.run.train_card:
        return False
    return any(track.phase in UNDER_WAY and not track.asking for track in board.tracks.values())


def own_track(board: Board, request: Request, name: str, waits_for: tuple[str, ...] = ()) -> Track:
    """It may change any file: a prediction only decides when it starts."""
    title = one_line(request.text, 72)
    (name,) = board.free_names(name)
    plan = TrackPlan(name, request.text, ANY_FILE, title, waits_for=waits_for)
    board.add(track := Track(plan, MAX_TRACKS, "lead", request=request.number))
    return track


def unfinished(board: Board, number: int | None) -> list[Track]:
    """The tracks of that request, or with None, of the task that the queue was added to."""
    return [t for t in board.tracks.values() if t.request == number and not t.is_over]


def put_in_order(board: Board) -> None:
    """Queued tracks come after any others, request by request."""
    if not (queue := board.run.queue):
        return
    rank = {request.number: at for at, request in enumerate(queue.requests)}
    tracks = sorted(board.tracks.values(), key=lambda t: (rank.get(t.request or 0, -1), t.place))
    for place, track in enumerate(tracks, MAX_TRACKS):
        if track.request and track.place != place:
            track.place = place
            board.save_track(track)
    board.tracks = {track.name: track for track in tracks}
    board.save_run()


def _not_begun(board: Board, number: int | None) -> Track | None:
    own = (track for track in unfinished(board, number) if track.engine == "lead")
    return next((track for track in own if track.started is None), None)


def _move(board: Board, queue: Queue, order: q.MoveRequest) -> None:
    """Nothing moves if a request would come before one that it builds on."""
    waiting = {r.number: track for r in queue.requests if (track := _not_begun(board, r.number))}
    if order.number not in waiting:
        return
    numbers = [number for number in waiting if number != order.number]
    numbers.insert(max(order.position, 1) - 1, order.number)
    at = {waiting[number].name: at for at, number in enumerate(numbers)}
    if any(at.get(name, -1) > at[t.name] for t in waiting.values() for name in t.plan.waits_for):
        return
    by_number, moved = {r.number: r for r in queue.requests}, iter(numbers)
    queue.requests = [by_number[next(moved)] if r.number in waiting else r for r in queue.requests]
    put_in_order(board)


def _remove(board: Board, queue: Queue, number: int) -> None:
    """What builds on it goes too. Work that has begun is kept, and work that is landing lands."""
    fresh, tracks = _not_begun(board, number), unfinished(board, number)
    if any(track.phase == "ready" for track in tracks):
        return
    for track in tracks:
        life = TrackLife(board, track)
        life.withdraw_hold()
        if not fresh:
            life.drop("you removed its request from the queue.")
    if fresh:
        for follower in [t for t in board.tracks.values() if fresh.name in t.plan.waits_for]:
            _remove(board, queue, follower.request or 0)
        board.hand_over(fresh, [])
        board.remove(fresh)
        queue.requests = [request for request in queue.requests if request.number != number]
        board.emit("queue.removed", f"Removed {fresh.name} from the queue")
