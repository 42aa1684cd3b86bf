"""A merge train's process."""

from duscode.actors.drivers.copies.worktrees import Worktrees
from duscode.actors.merge_train import session_folder, tidying
from duscode.actors.merge_train.building import GitGround
from duscode.actors.merge_train.train_life import ToTrainLife, TrainLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.runs import terms_key
from duscode.protocol.terms import Terms
from duscode.protocol.waits import Wait
from duscode.supervisor.actor import Actor

ToTrain = m.OpenSession | ToTrainLife | session_folder.ToFolder


class MergeTrain(Actor):
    accepts = ToTrain

    def handle(self, message: ToTrain) -> None:
        scope = self.name.partition("/")[2]
        run = scope.partition("/")[0]
        terms = self.turn.load(terms_key(run), Terms)
        assert terms
        if isinstance(message, session_folder.ToFolder):
            session_folder.handle(self.turn, terms, message, self.environment)
        elif not isinstance(message, m.OpenSession):
            TrainLife(self.turn, self.name, GitGround(self, terms)).handle(message)
        match message:
            case m.OpenSession():
                self.show("making the session's copy")
                _, name = Worktrees.of(terms).for_session(run, message.base.commit)
                self.turn.tell(RUNNER, m.SessionOpened(run, name.path))
            case m.Retire():
                if message.scorecard:
                    tidying.record_scorecard(self.places, message)
                if not tidying.retire_worker(terms, message) and message.copy:
                    self._kept(run, message.copy.path)
            case m.CloseSession(remove=session):
                if session and not tidying.retire_session(terms, run, session):
                    self._kept(run, session.path)
                with self.waiting(Wait("job", "removing spare copies")):
                    tidying.drop_spares(terms)
                self.turn.tell(RUNNER, m.SessionClosed(run, scope))

    def _kept(self, run: str, folder: str) -> None:
        self.turn.emit("copy.kept", f"{folder} holds changes that did not land, so it stays", run)
