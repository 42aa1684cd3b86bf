"""Talks to one session, and steers its work.

Methods block, some for seconds, and raise `DuscodeError` with a message for the owner. An object
belongs to the thread that first uses it: `twin` and `stream` give another thread its own.
What needs git's library is imported where it is used, so that a prompt is ready without it.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import msgspec
from msgspec.structs import replace

from duscode.cli.client import steering
from duscode.cli.client.hearing import as_a_steer, hear, only_reads
from duscode.cli.session.facts import Meanwhile, SessionFacts, View, has_folder
from duscode.cli.session.stream import Stream
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import RUNNER
from duscode.protocol.conversation import Conversation
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.cards import OPEN_CARDS, Answer, Card
from duscode.protocol.messages import Start
from duscode.protocol.plan import Plan
from duscode.protocol.report import Report
from duscode.protocol.runs import Run, track_key
from duscode.protocol.sessions import (
    Entry,
    Follow,
    Interrupt,
    Open,
    Page,
    Say,
    Session,
    SetMode,
    session_key,
)
from duscode.protocol.settings import Mode
from duscode.protocol.terms import Terms
from duscode.protocol.wording import listed, one_line

if TYPE_CHECKING:
    from duscode.actors.drivers.sessions.edits import Edits


class SessionClient:
    def __init__(self, workspace: Workspace, session: Session) -> None:
        self.workspace = workspace
        self.id = session.id
        self.facts = SessionFacts(workspace, session)
        self._conversation = Conversation(workspace.places, session.id)

    def twin(self) -> Self:
        """The same session, for another thread."""
        return type(self)(self.workspace.twin(), self.facts.draft)

    # Reading.

    @property
    def session(self) -> Session:
        """As it is now."""
        return self.facts.session

    def view(self) -> View:
        return self.facts.view()

    def conversation(self, count: int = 50, before: int | None = None) -> Page:
        """The last entries, or those before a page's `start`. Follow on from a page's `end`."""
        return self._conversation.before(before, count)

    def stream(self, position: int | None = None) -> Stream:
        """Entries from that position, or from now, and events from now. For any one thread."""
        start = self._conversation.size() if position is None else position
        seq = self.workspace.history.last_seq()
        return Stream(self.workspace.twin(), self.facts.draft, start, seq)

    def meanwhile(self) -> Meanwhile:
        """Call it before `carry_on` and `stream`. It starts a supervisor for work that lost one."""
        if self.facts.state(self.workspace.live()) == "paused":
            self.workspace.connect()
        return self.facts.meanwhile()

    def report(self, run: str | None = None) -> Report:
        """Of that run, or else of the latest that has tracks."""
        runs, history = self.session.runs[::-1], self.workspace.history
        with_tracks = (each for each in runs if history.raw_under(track_key(each)))
        return self.workspace.report(run or next(with_tracks, runs[0] if runs else None))

    def machine(self) -> str:
        """What uses the machine, by folder, or nothing unless it is very busy. Takes 0.3 s then."""
        from duscode.cli.commands.views import who_is_busy

        return "".join(who_is_busy(self.workspace, self.workspace.settings))

    def has_open_request(self) -> bool:
        """Dus is at work on one, or waits for its checks, a card or a worker."""
        return bool(self.facts.lead())

    def must_wait(self, text: str) -> bool:
        """A read-only skill cannot join an open request, which it would keep from writing."""
        return self.has_open_request() and only_reads(self.workspace, text)

    # Acting. What the owner should read of the result arrives in the conversation.

    def say(self, text: str, pasted: Sequence[str] = ()) -> None:
        """A request, or a steer while Dus is busy. With a plan card open, it asks for changes.

        The words come back as an `owner` entry, to every client.
        """
        if self.must_wait(text):
            raise UsageError(
                "A read-only skill needs a request of its own. Send it after this one."
            )
        run, terms = self._admit(text)
        lead = self.facts.lead()
        steer = as_a_steer(self.workspace, run.request or "") if lead else ""
        self._conversation.add(Entry("owner", run.request or ""))
        hear(self.workspace, text, self.id, pasted)
        self.workspace.lend(run.id)
        self.workspace.deliver(RUNNER, Say(self.id, run, terms, steer))
        if lead and (card := lead[1].asking) and self.workspace.history.raw(OPEN_CARDS + card):
            self.note("Dus reads that once you answer its card.")
        self._wake()

    def queue(self, text: str, pasted: Sequence[str] = ()) -> None:
        """A request that waits its turn, and steers nothing. It is built in a copy, from the last
        commit, and lands on the session's branch. `QueueClient(workspace, id)` shows the queue."""
        from duscode.cli.client.queueing import QueueClient

        if self.session.mode == "plan":
            raise UsageError("Plan mode runs no track, so it has no queue. Switch to Ask or Auto.")
        run, terms = self._admit(text)
        queue, words = QueueClient(self.workspace, self.id), run.request or ""
        going = [each for each in self.facts.runs() if not (each.ended or each.closing)]
        run.session, run.request, run.branch, latest = self.id, None, None, queue.run()
        new = Start(run, terms, replaces=latest.id if latest else None)
        queue.add([words], going[-1] if going else new, pasted=pasted)
        how = "It starts from the last commit, so it gets no uncommitted edit."
        self.note(f"Queued: {one_line(words)}\n{how}")

    def interrupt(self) -> bool:
        """End Dus's turn now, keeping conversation, files and workers. False if it was not busy."""
        if not (self.facts.dus_is_busy and (lead := self.facts.lead())):
            return False
        self.dismiss(lead[0].id)
        return True

    def stop(self) -> bool:
        """Interrupt Dus and stop the workers, keeping their work. False if nothing was running."""
        interrupted = self.interrupt()
        running = [
            run for run in self.facts.runs() if not (run.ended or run.stopped or run.closing)
        ]
        for run in running:
            steering.stop(self.workspace, run.id, "you stopped it")
        return interrupted or bool(running)

    def carry_on(self, *, stopped: bool = True) -> bool:
        """Resume paused work, and stopped work unless told not to. False if there is none."""
        workspace = self.workspace
        lent = live.lent if (live := workspace.live()) else []
        runs = self.facts.runs()
        paused = any(s not in lent for run in runs for s in steering.working_scopes(run))
        halted = [run for run in runs if run.stopped and stopped]
        for run in halted:
            workspace.reload_settings()
            terms = steering.current_terms(workspace, run)
            steering.resume(workspace, run, terms, None, detached=False)
        self._wake()
        return paused or bool(halted)

    def set_mode(self, mode: Mode) -> None:
        """Also for work under way. Plan pauses workers, so send only the mode finally chosen."""
        self.facts.draft.mode = mode
        if self.workspace.history.raw(session_key(self.id)):
            self.workspace.deliver(RUNNER, SetMode(self.id, mode))

    def finish(self) -> None:
        """Start merging the session into the default branch. A `merge` card follows the checks,
        and then the event `session.finished` or `session.not_finished`."""
        from duscode.cli.commands import finish

        if not (runs := self.session.runs):
            raise UsageError("There is nothing to merge: this session has changed nothing.")
        self.workspace.reload_settings()
        if not (order := finish.order_for(self.workspace, self.workspace.run(runs[-1]))):
            raise UsageError("There is nothing to merge: all of this session is merged already.")
        finish.send(self.workspace, order)

    def follow_shipping(self) -> None:
        """Take in the run that is shipping this session's branch, with its CI row and cards."""
        branches = (self.facts.branch, self.session.branch)
        for run in self.workspace.unfinished():
            if run.ship and run.branch and run.branch in branches:
                self.workspace.deliver(RUNNER, Open(replace(self.session, title=run.title)))
                self.workspace.deliver(RUNNER, Follow(self.id, run.id))

    def answer(self, card: Card, choice: str, text: str = "") -> None:
        """A `plan` card's choices are `approve` (start, with the workers' steps approved), `start`,
        `commit` (Dus's edits first), `edit` (see `edit_plan`), `revise` (with text), `set_aside`.
        """
        if choice not in (choices := [each.id for each in card.choices]):
            raise UsageError(
                f"That card has no choice `{choice}`. Use one of: {listed(choices, 9)}."
            )
        if not self.workspace.history.raw(OPEN_CARDS + card.id):
            raise UsageError("That card is no longer open; it may have been answered elsewhere.")
        self.workspace.reload_settings()
        steering.answer_card(self.workspace, card, Answer(card.id, choice, text))

    def plan_of(self, card: Card) -> Plan:
        """The plan to edit: the one on this card, or the owner's last edit if that was refused."""
        run = self.workspace.run(card.run)
        if not (plan := run.refused_plan or run.plan):
            raise UsageError("That plan has been started or set aside meanwhile.")
        return plan

    def edit_plan(self, card: Card, plan: Plan) -> None:
        """The plan is checked again, and a new card shows it, or says what is wrong with it."""
        self.answer(card, "edit", msgspec.json.encode(plan).decode())

    def note(self, text: str) -> None:
        """Add a line of Duscode's own to the conversation."""
        self._conversation.add(Entry("notice", text))

    def dismiss(self, run: str, *, quietly: bool = False) -> None:
        """Returns once Dus's process is gone, and what its last step changed is recorded."""
        self.workspace.deliver(RUNNER, Interrupt(self.id, run, quietly))
        steering.wait_for_end(self.workspace, f"lead/{run}/")
        self.edits().end(run)
        self._wake()

    def edits(self) -> "Edits":
        """The record of what Dus changed in the session's folder."""
        from duscode.actors.drivers.sessions.edits import Edits

        if not has_folder(session := self.session):
            raise UsageError(f"This session's folder, {session.folder}, is gone. Start a new one.")
        return Edits(self.workspace.places, session)

    def _admit(self, text: str) -> tuple[Run, Terms]:
        """A run for these words, with the session stored and its supervisor up."""
        from duscode.actors.drivers.sessions.session_branch import own_branch
        from duscode.cli.client.starting import notes_on

        if not text.strip():
            raise UsageError("The request is empty. Say what you want.")
        workspace, session, git = self.workspace, self.session, self.edits().copy.git
        workspace.reload_settings()
        run = workspace.admission.new_run(text, None, git.resolve("HEAD"), session.mode)
        base = run.base.commit
        before = workspace.terms(session.runs[-1]) if session.runs else None
        admission = workspace.admission.for_run(base)
        terms = admission.terms(base, session.mode, None, needs_model=True, before=before)
        run.notes = [] if before else notes_on(terms, None)
        run.branch, run.terminal = own_branch(git, terms), os.getsid(0)
        workspace.connect()
        if not workspace.history.raw(session_key(self.id)):
            self.facts.note_seen(workspace.history.last_seq())
            workspace.deliver(RUNNER, Open(session))
        return run, terms

    def _wake(self) -> None:
        for run in self.facts.runs():
            steering.wake(self.workspace, run.id)
