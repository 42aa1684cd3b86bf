"""The lead's process: one round on the track in which Dus plans a request or does it itself."""

import posixpath

from duscode.actors.agent.assignment import Ending, GaveUp, Replied
from duscode.actors.agent.rounds.round_actor import RoundActor
from duscode.actors.agent.rounds.round_files import RoundFiles
from duscode.actors.agent.rounds.scribe import follow_code
from duscode.actors.agent.sitting import Sitting
from duscode.actors.drivers.store.locks import locked
from duscode.actors.lead.decisions import number_decisions
from duscode.actors.lead.in_place import InPlace
from duscode.protocol import messages as m
from duscode.protocol.conversation import Conversation
from duscode.protocol.sessions import Entry, Session, files_of, session_key
from duscode.protocol.wording import listed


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

    def relocked(self, files: RoundFiles, ending: Ending) -> m.Worked:
        """Edits in a session's folder land nowhere, so their docs follow in the same folder."""
        worked = super().relocked(files, ending)
        made = worked.snapshot
        if not (self.sitting and made.docs and isinstance(ending, Replied)):
            return worked
        if docs := () if self.job.track.round else made.docs.stale:
            names = listed([posixpath.dirname(path) if "*" in path else path for path in docs])
            self.sitting.show(Entry("notice", f"Dus looks whether {names} must follow."))
            outcome = follow_code(self, files.copy, docs, made.base.tree, made.change.tree)
            if isinstance(outcome, GaveUp):
                self.sitting.show(Entry("notice", f"The docs were not updated: {outcome.reason}"))
        given = number_decisions(self.sitting.edits, self.terms, self.job.run)
        if given:
            self.sitting.show(Entry("notice", f"{listed(given, 10)}."))
        return super().relocked(files, ending) if docs or given else worked
