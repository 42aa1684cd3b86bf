"""What the train does in the folder of a session: takes a branch there, and leaves it."""

from collections.abc import Mapping

from duscode.actors.drivers.git import Git, shown
from duscode.actors.drivers.sessions import session_branch
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.conversation import Conversation
from duscode.protocol.errors import DuscodeError
from duscode.protocol.runs import Run, run_key
from duscode.protocol.sessions import (
    BranchTaken,
    Entry,
    LeaveBranch,
    Session,
    TakeBranch,
    session_key,
)
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn
from duscode.protocol.wording import listed

ToFolder = TakeBranch | LeaveBranch


def handle(turn: Turn, terms: Terms, message: ToFolder, environment: Mapping[str, str]) -> None:
    run = turn.load(run_key(message.run), Run)
    session = turn.load(session_key(run.session or ""), Session) if run else None
    assert session
    news = ""
    if isinstance(message, LeaveBranch):
        news = session_branch.leave_branch(terms.places, session, message.target, message.merged)
    else:
        try:
            if message.commit_edits and (
                files := session_branch.commit_edits(terms, session, turn, environment)
            ):
                news = f"Committed Dus's edits to {listed([*map(shown, files)], 10)}."
            branch = session_branch.take_branch(terms, session)
            head = Git(terms.places.git_dir).revision(f"refs/heads/{branch}")
            turn.tell(RUNNER, BranchTaken(message.run, branch, head))
        except DuscodeError as error:
            turn.tell(RUNNER, BranchTaken(message.run, problem=str(error)))
    if news:
        Conversation(terms.places, session.id).add(Entry("notice", news))
