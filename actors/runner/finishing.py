"""Merging a session into the default branch: one more entry for one more train, which asks."""

from duscode.actors.runner.board import Board
from duscode.actors.runner.children import train_spec
from duscode.actors.runner.sessions.own_work import tell_dus_later, tell_owner
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import (
    CHECKER,
    INBOX,
    RUNNER,
    finishing_scope,
    finishing_train_of,
)
from duscode.protocol.bus.children import ActorFailed, Remove, Revoke, Spawn
from duscode.protocol.runs import LEAD_TRACK, SESSION, CopyName, Delivery, Finishing
from duscode.protocol.sessions import LeaveBranch, Session, session_key
from duscode.protocol.wording import counted, listed

_NOT_FOUND = 127


def concerns_finishing(run: str, message: object) -> bool:
    match message:
        case m.Landed() | m.SentBack() | m.Discarded():
            return message.track == SESSION
        case m.SessionClosed():
            return message.scope == finishing_scope(run)
        case ActorFailed():
            return message.name == finishing_train_of(run)
    return isinstance(message, m.Finish)


def handle(board: Board, message: object) -> None:
    run, finishing = board.run, board.run.finishing
    under_way = finishing if finishing and finishing.state == "under_way" else None
    match message:
        case m.Finish() if not under_way:
            _begin(board, message)
        case m.Landed() if under_way:
            under_way.state, under_way.commit = "merged", message.landing.revision.commit
            text = f"{under_way.branch} is merged into {under_way.target} as {under_way.commit[:8]}"
            board.emit("session.finished", text)
            _deliver(board, under_way)
            if run.session:
                tell_dus_later(board, f"{text}.")
                leave = LeaveBranch(run.id, under_way.target, under_way.head)
                board.turn.tell(finishing_train_of(run.id), leave)
            # A run with tracks still to land needs its folder.
            session = run.ended and run.folder and run.branch and CopyName(run.folder, run.branch)
            _close(board, under_way, None if run.session else session or None)
        case m.SentBack() if under_way:
            _refused(board, under_way, _reason(board, under_way, message))
            _close(board, under_way, None)
        case ActorFailed() if under_way:
            _refused(board, under_way, f"the merge train keeps failing: {message.error}")
            _let_go(board)
        case m.Discarded() if under_way:
            _refused(board, under_way, "its answer was discarded. Run `dus finish` again.")
            _let_go(board)
        case m.SessionClosed() | ActorFailed():
            _let_go(board)
    board.save_run()


def _begin(board: Board, finish: m.Finish) -> None:
    run = board.run
    train, scope = finishing_train_of(run.id), finishing_scope(run.id)
    run.finishing = Finishing(finish.target, run.finishing.ticket + 1 if run.finishing else 1)
    branch = run.finishing.branch = finish.branch or run.branch or ""
    run.finishing.head, run.finishing.began = finish.head.commit, board.turn.now
    title, boards = run.title, [board]
    if session := board.turn.load(session_key(run.session or ""), Session):
        session.branch, session.finishing = branch, run.id
        board.turn.save(session_key(session.id), session)
        boards = _since_last_merge(board, session)
        title = next((each.run.title for each in boards if _has_news(each)), session.title)
        tell_owner(board, "finishing", f"Checking {branch} as merged into {finish.target}.")
    tracks = [track for each in boards for track in each.tracks.values()]
    news = [track for track in tracks if not track.delivery] or tracks
    landed = [track.name for track in news if track.phase == "merged"]
    own = LEAD_TRACK if run.session else None
    left = [track.name for track in news if track.phase != "merged" and track.name != own]
    allowed = [f for track in tracks if track.landing for f in track.current.allowed]
    about = [f"Tracks that landed: {listed(landed, 30) or 'none'}.", *finish.notes]
    if finish.earlier:
        also = counted(len(finish.earlier), "commit")
        about.append(f"It also brings {also} from before the run: {listed(finish.earlier, 10)}.")
    about += [f"Not included: {listed(left, 30)}."] if left else []
    about += [f"You allowed a finding in {listed([f.path for f in allowed])}."] if allowed else []
    text = f"Merge {branch}: {title}\n\n{about[0]}\n"
    entry = m.Entry(SESSION, run.finishing.ticket, finish.head.commit, text, tuple(allowed))
    waivers, ask = tuple(w for each in boards for w in each.run.waivers), "\n".join(about)
    board.turn.order(Spawn(train_spec(train, scope)))
    board.turn.tell(
        train, m.Lineup(run.id, scope, finish.target, board.suite(), (entry,), waivers, ask)
    )


def _since_last_merge(board: Board, session: Session) -> list[Board]:
    boards = [board]
    for run in reversed(session.runs):
        if run != board.run.id and (earlier := Board.load(board.turn, run)):
            if earlier.run.finishing and earlier.run.finishing.state == "merged":
                break
            boards.insert(0, earlier)
    return boards


def _deliver(board: Board, merge: Finishing) -> None:
    session = board.turn.load(session_key(board.run.session or ""), Session)
    boards = _since_last_merge(board, session) if session else [board]
    runs = tuple(each.run.id for each in boards if each.run.branch in (None, merge.branch))
    delivery = Delivery(merge.target, merge.commit)
    board.turn.tell(RUNNER, m.Delivered(board.run.id, runs, merge.began, merge.began, delivery))


def record_delivery(board: Board, merge: m.Delivered) -> None:
    """What was merged here may be shipped later."""
    for track in board.tracks.values():
        is_news = not (track.is_shipped if merge.delivery.pull_request else track.delivery)
        by = merge.edited_by if track.phase == "kept" else merge.landed_by
        if is_news and track.is_over and track.ended and track.ended <= by:
            track.delivery = merge.delivery
            board.save_track(track)


def _has_news(board: Board) -> bool:
    return any(track.changed_something and not track.delivery for track in board.tracks.values())


def _reason(board: Board, finishing: Finishing, sent: m.SentBack) -> str:
    if sent.refusal and sent.refusal.problem:
        return f"the checks could not run: {sent.refusal.problem}"
    if not sent.setback:
        return ""
    if any(failure.exit_code == _NOT_FOUND for failure in sent.setback.failures):
        advice = "A program that it needs may be missing from your PATH."
        return f"{sent.setback.summary}. {advice}\n\n{sent.setback.detail}"
    first = "commit the uncommitted edits, " if board.run.session else ""
    return (
        f"{sent.setback.summary}. In {board.run.folder}, {first}run "
        f"`git merge {finishing.target}`, put it right and commit. Then run `dus finish` again."
        f"\n\n{sent.setback.detail}"
    )


def _refused(board: Board, finishing: Finishing, reason: str) -> None:
    finishing.state, finishing.reason = "refused" if reason else "declined", reason
    why = reason.partition("\n")[0] or "you chose not now"
    board.emit("session.not_finished", f"Not merged into {finishing.target}: {why}")
    if reason:
        tell_dus_later(board, f"The session could not be merged: {reason[:4000]}")


def _close(board: Board, finishing: Finishing, remove: CopyName | None) -> None:
    finishing.closing = True
    board.turn.tell(finishing_train_of(board.run.id), m.CloseSession(board.run.id, remove))
    if remove:
        board.run.folder = None


def _let_go(board: Board) -> None:
    run = board.run
    if run.finishing and run.finishing.state != "under_way":
        run.finishing.closing = False
        train = finishing_train_of(run.id)
        board.turn.tell(CHECKER, m.DismissChecks(run.id, finishing_scope(run.id)))
        # A train that failed could not tidy up, and the next must not inherit its approval.
        board.turn.tell(INBOX, m.WithdrawAll(run.id, train))
        board.turn.save(train, None)
        board.turn.order(Remove(train))
        board.turn.order(Revoke(finishing_scope(run.id)))
