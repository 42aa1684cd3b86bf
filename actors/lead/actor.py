"""The lead's process: one round on the track in which Dus plans a request or does it itself."""

from duscode.actors.agent.round_actor import RoundActor
from duscode.actors.agent.round_files import RoundFiles
from duscode.actors.agent.sitting import Sitting
from duscode.actors.drivers.locks import locked
from duscode.actors.lead.in_place import InPlace
from duscode.protocol import messages as m
from duscode.protocol.conversation import Conversation
from duscode.protocol.sessions import Entry, Session, files_of, session_key


class Lead(RoundActor):
    role = "lead"

    def do(self) -> m.OfTrack:
        if not self.job.session:
            return super().do()
        # The lead of the turn before may still be dying, and a conversation has one writer.
        with locked(files_of(self.places, self.job.session) / "lead.lock"):
            return super().do()

    def open_files(self) -> RoundFiles:
        session = self.job.session and self.turn.load(session_key(self.job.session), Session)
        if not session:
            return super().open_files()
        files = InPlace(self.job, self.terms, session)
        conversation = Conversation(self.places, session.id)
        self.sitting = Sitting(self.job.run, conversation, files.edits, self.masker)
        if self.attempt:
            self.sitting.show(Entry("notice", "Dus carries on where it was cut off."))
        return files
