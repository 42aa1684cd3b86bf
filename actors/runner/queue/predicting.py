"""Asks the predictor about requests whose words name no file, and takes in its answer."""

from msgspec.structs import replace

from duscode.actors.runner.board import Board
from duscode.actors.runner.children import predictor_spec
from duscode.actors.runner.queue import queue_life
from duscode.protocol.bus.addresses import RUNNER, predictor_of
from duscode.protocol.bus.children import Remove, Spawn
from duscode.protocol.messages import Job
from duscode.protocol.queue import messages as q
from duscode.protocol.queue.order import LOCKFILE, MIGRATIONS, why_in_order
from duscode.protocol.queue.requests import ANY_FILE, Request

PATIENCE_SECONDS = 90


def ask(board: Board) -> None:
    """One call at a time, and none while no two requests could overlap."""
    run, queue = board.run, board.run.queue
    if not queue or queue.predicting or queue.paused or why_in_order(board.terms.settings):
        return
    left = {track.request: track for track in board.tracks.values() if not track.is_over}
    requests = tuple(request for request in queue.requests if request.number in left)
    unknown = [r.number for r in requests if r.touches is None and left[r.number].engine == "lead"]
    if unknown and len(left) > 1:
        queue.predicting = tuple(unknown)
        spec, job = predictor_spec(run.id, board.terms), Job(run.id, "", (), left[unknown[0]])
        board.turn.order(Spawn(spec))
        board.turn.tell(spec.name, q.Predict(job, run.head.commit, requests, queue.predicting))
        no_answer = q.Predicted(run.id, queue.predicting)
        board.turn.tell_at(board.turn.now + PATIENCE_SECONDS, RUNNER, no_answer)
        board.save_run()


def settle(board: Board, predicted: q.Predicted | None = None) -> None:
    """With no answer, the requests that were asked about may touch anything."""
    run, queue = board.run, board.run.queue
    if not (queue and queue.predicting) or (predicted and predicted.asked != queue.predicting):
        return
    found = {each.request: each for each in predicted.predictions} if predicted else {}
    for request in filter(None, map(queue.numbered, queue.predicting)):
        _take(board, request, found.get(request.number) or q.Prediction(request.number))
    queue.predicting = ()
    run.lead_cost += predicted.usd if predicted else 0
    board.turn.order(Remove(predictor_of(run.id)))
    board.save_run()


def _take(board: Board, request: Request, prediction: q.Prediction) -> None:
    request.touches = prediction.files or ANY_FILE
    series = [MIGRATIONS] if prediction.migration else []
    if prediction.dependencies:
        series.append(LOCKFILE)
    request.series = tuple(sorted({*request.series, *series}))
    for track in queue_life.unfinished(board, request.number):
        if track.engine == "lead" and track.started is None:
            others = (t for n in prediction.builds_on for t in queue_life.unfinished(board, n))
            names = [*track.plan.waits_for, *(t.name for t in others if t.place < track.place)]
            track.plan = replace(track.plan, waits_for=tuple(dict.fromkeys(names)))
            board.save_track(track)
