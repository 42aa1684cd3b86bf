"""Asks the predictor about requests whose words name no file, and takes in its answer."""

from msgspec.structs import replace

from duscode.actors.runner import queue_life
from duscode.actors.runner.board import Board
from duscode.actors.runner.children import predictor_spec
from duscode.protocol import queue_messages as q
from duscode.protocol.addresses import predictor_of
from duscode.protocol.children import Remove, Spawn
from duscode.protocol.messages import Job
from duscode.protocol.queue_order import LOCKFILE, MIGRATIONS, why_in_order
from duscode.protocol.requests import ANY_FILE, Request


def ask(board: Board) -> None:
    """One call at a time, and none where no two requests could overlap."""
    run = board.run
    if not run.queue or why_in_order(board.terms.settings):
        return
    left = {track.request: track for track in board.tracks.values() if not track.is_over}
    requests = [request for request in run.queue.requests if request.number in left]
    unknown = [r for r in requests if r.touches is None and left[r.number].engine == "lead"]
    if len(left) < 2 or not unknown or any(request.predicting for request in run.queue.requests):
        return
    for request in unknown:
        request.predicting = True
    spec, job = predictor_spec(run.id, board.terms), Job(run.id, "", (), left[unknown[0].number])
    board.turn.order(Spawn(spec))
    board.turn.tell(spec.name, q.Predict(job, run.head.commit, tuple(requests)))
    board.save_run()


def settle(board: Board, predicted: q.Predicted | None = None) -> None:
    """With no answer, the requests that were asked about may touch anything."""
    run = board.run
    asked = [request for request in run.queue.requests if request.predicting] if run.queue else []
    found = {each.request: each for each in predicted.predictions} if predicted else {}
    for request in asked:
        request.predicting = False
        _take(board, request, found.get(request.number) or q.Prediction(request.number))
    run.lead_cost += predicted.usd if predicted else 0
    if asked:
        board.turn.order(Remove(predictor_of(run.id)))
    board.save_run()


def _take(board: Board, request: Request, prediction: q.Prediction) -> None:
    request.touches = prediction.files or ANY_FILE
    series = [MIGRATIONS] * prediction.migration + [LOCKFILE] * prediction.dependencies
    request.series = tuple(sorted({*request.series, *series}))
    for track in queue_life.unfinished(board, request.number):
        if track.engine == "lead" and track.started is None:
            others = (t for n in prediction.builds_on for t in queue_life.unfinished(board, n))
            names = [*track.plan.waits_for, *(t.name for t in others if t.place < track.place)]
            track.plan = replace(track.plan, waits_for=tuple(dict.fromkeys(names)))
            board.save_track(track)
