"""A run's life: start, stop, continue and end, and each message's way to its track."""

from duscode.actors.runner import questions, shipping
from duscode.actors.runner.board import Board
from duscode.actors.runner.children import guard_spec, job_name, poller_spec, train_spec
from duscode.actors.runner.pacing import RoomFor, advance
from duscode.actors.runner.queue import predicting, queue_life, queued_tracks
from duscode.actors.runner.sessions import plan_card, session_runs
from duscode.actors.runner.tracks import ad_hoc, answers, parking
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, INBOX, RUNNER, guard_of, predictor_of, train_of
from duscode.protocol.bus.children import ActorFailed, Remove, Revive, Revoke, Spawn, run_and_track
from duscode.protocol.checks import CheckResult, Suite
from duscode.protocol.inbox.cards import OPEN_CARDS, Answer, OpenCard, card_id
from duscode.protocol.inbox.reminders import RunOver
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.plan_checks import landing_order
from duscode.protocol.queue import messages as q
from duscode.protocol.runs import LEAD_TRACK, UNFINISHED, Track
from duscode.protocol.sessions import BranchTaken
from duscode.protocol.shipping.report import pull_request_report
from duscode.protocol.shipping.shipment import Shipment, shipment_key
from duscode.protocol.terms import Terms
from duscode.protocol.wording import counted, failure_summary, listed


class RunLife:
    def __init__(self, board: Board, room_for: RoomFor) -> None:
        self.board = board
        self.run = board.run
        self.turn = board.turn
        self._room_for = room_for
        self._train = train_of(board.run.id)

    def start(self, plan: Plan | None) -> None:
        run, turn = self.run, self.turn
        turn.save(UNFINISHED + run.id, run.id)
        self.board.emit("run.started", f"Run {run.id} started: {run.title}")
        for note in run.notes:
            self.board.emit("run.note", note)
        if plan:
            self._add_tracks(plan)
        elif not run.queue:
            whole = TrackPlan(LEAD_TRACK, run.request or "", ("**",), run.title)
            self.board.add(Track(whole, 0, "lead"))
        self._set_deadline(run.deadline)
        advance(self.board, self._room_for)
        turn.order(Spawn(train_spec(self._train, run.id)))
        if run.session:
            turn.order(Spawn(guard_spec(run.id)))
        if run.branch:
            turn.tell(self._train, m.OpenSession(run.id, run.branch, run.base))
            self._check_base()
            turn.order(Spawn(guard_spec(run.id)))

    def handle(self, message: object) -> None:
        match message:
            case m.Checked(track=""):
                self._base_checked(message.verdict.result)
            case m.OfTrack():
                self._to_track(message)
            case m.Spent():
                if track := self.board.tracks.get(message.track):
                    track.costs[message.conversation] = message.usd
                    self.board.save_track(track)
                return
            case m.Asking() if track := self._track_of(message.job):
                TrackLife(self.board, track).asks(message.card)
            case m.Asking() if message.card:  # The job was over before its card opened.
                self.turn.tell(INBOX, m.Withdraw(message.card, message.job))
            case m.SpawnWorker():
                ad_hoc.spawn(self.board, message)
            case m.MessageWorker():
                ad_hoc.message(self.board, message)
            case q.Enqueue():
                self._enqueue(message)
            case q.Predicted():
                predicting.settle(self.board, message)
            case _ if isinstance(message, queue_life.FromOwner):
                queue_life.handle(self.board, message)
            case ActorFailed():
                self._child_failed(message)
            case m.Answered():
                self._answered(message.answer)
            case m.OfRun():
                self._to_run(message)
        if not self.run.ended:
            new_terms = isinstance(message, m.Resume | m.Amend | m.Answered)
            advance(self.board, self._room_for, tell_train=new_terms)

    def _enqueue(self, order: q.Enqueue) -> None:
        """A run that has ended opens again, on its own branch."""
        run = self.run
        if queue_life.add(self.board, order) and run.ended:
            run.ended, run.closing, run.deadline = None, False, None
            self.start(None)

    def _to_run(self, message: m.OfRun) -> None:
        run = self.run
        match message:
            case m.Stop(reason=reason):
                self._stop(reason)
            case m.DeadlineReached() if message.deadline == run.deadline:
                if not run.stopped:
                    self._tell_the_absent("It stopped at its deadline. Its work is kept.")
                self._stop("its deadline passed")
            case m.Resume():
                self._amend(message.terms)
                self._resume(message.deadline)
                queue_life.resume(self.board, message.behind)
                run.detached |= message.detached
                run.headless, run.terminal = message.headless, message.terminal
            case m.Amend():
                self._amend(message.terms)
            case m.LookAgain():
                run.next_look = None
            case m.SessionOpened():
                run.folder = message.folder
            case BranchTaken() if run.taking_branch:
                session_runs.branch_taken(self.board, message)
                self._check_base()
            case m.SessionClosed() if not all(t.is_over for t in self.board.tracks.values()):
                run.closing = False  # A request was queued meanwhile.
            case m.SessionClosed() if run.ship:
                run.closing = False
            case m.SessionClosed():
                self._end()
        self.board.save_run()

    def _to_track(self, message: m.OfTrack) -> None:
        track = self.board.tracks.get(message.track)
        if not track or track.ticket != message.ticket:
            return
        life = TrackLife(self.board, track)
        if parking.handle(life, message) or queued_tracks.handle(life, message):
            return
        if shipping.settles(life, message):
            return
        if isinstance(message, m.Halted):
            self._stop(message.reason)
        if isinstance(message, m.Worked) and (
            ad_hoc.turn_ended(life, message) or self._needs_no_track(life, message)
        ):
            return
        life.handle(message)

    def _needs_no_track(self, life: TrackLife, worked: m.Worked) -> bool:
        """Dus planned, or only answered. If so, its own track makes way."""
        run, track, snapshot = self.run, life.track, worked.snapshot
        if life.in_place:
            return session_runs.lead_worked(life, worked)
        owes_a_change = track.round and self.board.terms.mode != "plan"
        only_answered = snapshot.is_empty and not (owes_a_change or worked.shortfall)
        if track.engine != "lead" or not (worked.plan or only_answered):
            return False
        ad_hoc.dismiss_lead(life)
        retire = m.Retire(run.id, track.name, None, snapshot.copy, snapshot.change.tree)
        self.turn.tell(self._train, retire)
        if snapshot.ignored:
            files = f"{snapshot.ignored_folder}: {listed(snapshot.ignored)}"
            run.notes.append(f"Dus made files that git ignores. They are kept in {files}.")
        if request := self.board.request_of(track):
            queued_tracks.take_over(self.board, track, request, worked)
        elif not worked.plan:
            run.reply = worked.report
        elif self.board.terms.mode == "plan":
            run.plan = worked.plan
        else:
            self._start_plan(worked.plan)
        self.board.hand_over(
            track, [t.name for t in queue_life.unfinished(self.board, track.request)]
        )
        queue_life.put_in_order(self.board)
        self.board.save_run()
        return True

    def _start_plan(self, plan: Plan) -> None:
        self._add_tracks(plan)
        names = [planned.name for planned in plan.tracks]
        self.board.emit(
            "run.planned", f"Dus planned {counted(len(names), 'track')}: {listed(names, 12)}"
        )

    def _add_tracks(self, plan: Plan) -> None:
        self.run.shared_files = plan.shared_files
        for place, planned in enumerate(landing_order(plan)):
            self.board.add(Track(planned, place, "command" if planned.command else "agent"))
        plan_card.offer_approval(self.board)

    def _check_base(self, before: Suite | None = None) -> None:
        """Also once the suite has changed, since what failed under the old one may not now."""
        run, suite = self.run, self.board.suite()
        if suite != before and run.branch and not run.closing:
            run.base_checked, run.base_failures = False, []
            self.turn.tell(CHECKER, m.Check(run.id, "", 0, run.id, RUNNER, suite, run.base))

    def _base_checked(self, result: CheckResult) -> None:
        if result.suite != self.board.suite():
            return
        failures = result.failures
        self.run.base_checked = bool(result.outcomes)
        self.run.base_failures = [name for o in failures for name in o.failed_tests or [o.name]]
        self.board.save_run()
        if failures:
            self.board.emit("base.failed", f"Before any change, {failure_summary(failures)}")
        elif result.outcomes:
            self.board.emit("base.passed", f"The base passes {listed([*result.suite.checks])}")

    def _answered(self, answer: Answer) -> None:
        tracks = [t for t in self.board.tracks.values() if t.hold and t.hold.card == answer.card]
        if tracks and tracks[0].hold and tracks[0].hold.kind == "plan":
            if plan := plan_card.answered(TrackLife(self.board, tracks[0]), answer):
                self._start_plan(plan)
                self.board.hand_over(tracks[0], [planned.name for planned in plan.tracks])
                queue_life.put_in_order(self.board)
        elif tracks:
            suite = self.board.suite()
            answers.apply(self.board, tracks, answer)
            self._check_base(suite)
            ad_hoc.report_dropped(self.board)
        elif answer.card == self.run.train_card:
            self._revive_train()
        else:
            plan_card.approval_answered(self.board, answer)

    def _child_failed(self, failed: ActorFailed) -> None:
        if track := self._track_of(failed.name):
            problem = f"its {failed.name.partition('/')[0]} keeps failing: {failed.error}"
            TrackLife(self.board, track).park("hitch", questions.hitch(track, "crashed", problem))
        elif failed.name == predictor_of(self.run.id):
            predicting.settle(self.board)
        elif (track := self.board.tracks.get(run_and_track(failed.name)[1] or "")) and (
            failed.name == poller_spec(self.run.id, track).name
        ):
            parking.poller_failed(TrackLife(self.board, track), failed.error)
        elif failed.name == self._train:
            question = questions.train_failed(failed.error, failed.at)
            self.run.train_card = card_id(self.run.id, question.key)
            self.turn.tell(INBOX, m.Ask(question, RUNNER, self.run.id, blocks=self._train))
            self.board.save_run()

    def _revive_train(self) -> None:
        self.run.train_card = None
        self.turn.order(Revive(self._train))
        self.board.save_run()

    def _track_of(self, job: str) -> Track | None:
        track = self.board.tracks.get(run_and_track(job)[1] or "")
        return track if track and job_name(self.run.id, track) == job else None

    def _stop(self, reason: str) -> None:
        if self.run.stopped or self.run.ended:
            return
        self.run.stopped = reason
        parking.keep_awake(self.board)
        self.turn.order(Revoke(self.run.id))
        self.board.emit("run.stopped", f"Stopped, because {reason}. `dus continue` carries on.")
        self.board.save_run()

    def _resume(self, deadline: float | None) -> None:
        was_stopped, self.run.stopped = self.run.stopped, None
        if deadline or was_stopped:
            self._set_deadline(deadline)
        if not was_stopped:
            return
        parking.keep_awake(self.board)
        self.board.emit("run.continued", f"Run {self.run.id} carries on")
        for track in list(self.board.tracks.values()):
            if track.hold and not track.hold.card:
                TrackLife(self.board, track).carry_on()
            elif track.phase == "checking":
                TrackLife(self.board, track).examine(afresh=True)
            elif track.asking and not self.turn.load(OPEN_CARDS + track.asking, OpenCard):
                # Its job may still hold the answer `stop`, and would stop the run again.
                TrackLife(self.board, track).begin(track.phase)

    def _amend(self, terms: Terms) -> None:
        """A job that waits on a card starts again, since the new terms may not need the card."""
        if terms == self.board.terms:
            return
        suite, mode = self.board.suite(), self.board.terms.mode
        if terms.recipe.checks != self.board.terms.recipe.checks:
            checks = [f"`{command}`" for command in terms.recipe.checks.values()]
            self.run.notes.append(
                f"Your settings changed the checks, to {listed(checks) or 'none'}."
            )
            self.board.emit("run.note", self.run.notes[-1])
        self.board.set_terms(terms)
        self._check_base(suite)
        if self.run.session and terms.mode != mode:
            session_runs.mode_changed(self.board, mode)
        for track in list(self.board.tracks.values()):
            if track.asking:
                TrackLife(self.board, track).begin(track.phase)

    def _set_deadline(self, deadline: float | None) -> None:
        self.run.deadline = deadline
        if deadline:
            self.turn.tell_at(deadline, RUNNER, m.DeadlineReached(self.run.id, deadline))

    def _end(self) -> None:
        run, tracks = self.run, self.board.tracks.values()
        run.ended, run.stopped = self.turn.now, None
        self.turn.save(UNFINISHED + run.id, None)
        self.turn.tell(INBOX, m.WithdrawAll(run.id, RUNNER))
        predicting.settle(self.board)
        self.turn.order(Remove(self._train))
        self.turn.order(Remove(guard_of(run.id)))
        self.turn.order(Revoke(run.id))
        merged = sum(track.phase == "merged" for track in tracks)
        landed = f": {merged} of {counted(len(tracks), 'track')} landed" if tracks else ""
        landed *= not all(track.phase == "kept" for track in tracks)
        self.board.emit("run.ended", f"Run {run.id} ended{landed}")
        pull = pull_request_report(self.turn.load(shipment_key(run.id), Shipment))
        shipped = f" Pull request {pull.number} is {pull.state.replace('_', ', ')}." if pull else ""
        self._tell_the_absent(f"It ended{landed}.{shipped}")

    def _tell_the_absent(self, text: str) -> None:
        run = self.run
        if run.detached or run.headless or run.terminal:
            self.turn.tell(INBOX, RunOver(run.id, text, None if run.detached else run.terminal))
