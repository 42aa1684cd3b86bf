"""Dus's own track in a session. Its edits are checked, and then stay in the folder, uncommitted."""

from msgspec.structs import replace

from duscode.actors.guards.gate import judge
from duscode.actors.runner.board import Board
from duscode.protocol.checks import Evidence
from duscode.protocol.inbox.cards import Question
from duscode.protocol.runs import LEAD_TRACK, Landing, Track
from duscode.protocol.sessions import SPOKEN, Session, session_key
from duscode.protocol.track_report import why_not_verified
from duscode.protocol.wording import check_line, failure_summary

_MOST_NEWS = 30
_LABELS = {
    "drop": "Leave the edits as they are; `/undo` takes them back",
    "send_back": "Have Dus take it out",
}


def is_in_place(board: Board, track: Track) -> bool:
    return bool(board.run.session) and track.name == LEAD_TRACK


def tell_owner(board: Board, topic: str, text: str) -> None:
    board.emit(SPOKEN + topic, text)


def tell_dus_later(board: Board, text: str) -> None:
    """At the start of the session's next request."""
    if session := board.turn.load(session_key(board.run.session or ""), Session):
        session.news = [*session.news[-_MOST_NEWS:], text]
        board.turn.save(session_key(session.id), session)


def reworded(card: Question) -> Question:
    """A track's card, for edits that have no worker, and are neither merged nor dropped."""
    choices = (replace(c, label=_LABELS.get(c.id, c.label)) for c in card.choices)
    return replace(card, choices=tuple(choice for choice in choices if choice.id != "merge"))


def judge_edits(board: Board, track: Track) -> None:
    """Record the evidence for the edits, if there is any, and tell the owner how they stand."""
    verdict = track.current.verdict
    judged = verdict and judge(verdict, board.run.waivers, track.name)
    if not (verdict and judged and track.snapshot):
        track.unchecked = "they were not checked"
    elif not isinstance(judged, Evidence):
        before = ", as it did before them" if judged.kind == "base_failing" else ""
        track.unchecked = judged.problem or f"{failure_summary(judged.failures)}{before}"
    elif track.hold:
        track.unchecked = track.hold.reason.rstrip(".")
    elif verdict.result.suite != board.suite():
        track.unchecked = "only the quick checks ran; `/finish` runs them all"
    else:
        track.landing = Landing(track.snapshot.change, judged)
    why = track.unchecked or why_not_verified(track)
    lines = [f"Dus's edits are not Verified: {why}." if why else "Dus's edits are Verified."]
    lines += map(check_line, verdict.result.outcomes if verdict else ())
    if isinstance(judged, Evidence) and judged.known_failures:
        lines.append(f"Failing before these edits too: {', '.join(judged.known_failures[:10])}.")
    lines.append("They stay uncommitted: `/undo` takes them back, and `/finish` merges them.")
    tell_owner(board, "checked", "\n".join(lines))
