"""Local CI's whole life, as passes over the host. It decides with no I/O: its scout does that.

Each message only adds a fact, and `_advance` then takes the one next step.
"""

from duscode.actors.local_ci import agenda, history, recovery
from duscode.actors.local_ci.checking import Runs
from duscode.actors.local_ci.consents import Consents
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import INBOX, LOCAL_CI, LOCAL_CI_SCOPE, SCOUT
from duscode.protocol.bus.children import ChildSpec, Spawn
from duscode.protocol.inbox.notices import Notice
from duscode.protocol.settings import LocalCi
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.shipping.hosting import HEAD_STATUS
from duscode.protocol.shipping.steps import Trouble
from duscode.protocol.turn import Turn

ToLocalCi = ci.Rouse | ci.PassNow | ci.Halt | ci.PassDue | ci.Scouted | m.Checked | m.Answered

_SCOUT = ChildSpec(
    SCOUT,
    "duscode.actors.local_ci.actor:Scout",
    parent=INBOX,
    scope=LOCAL_CI_SCOPE,
    period=3600,
    linger_seconds=900,
)
_USUAL_SECONDS = 120
_AWAKE_MARGIN_SECONDS = 120
_MOST_REFUSALS = 10
_HALTS = {
    "off": "Local CI was turned off",
    "down": "Duscode was shut down",
    "interrupted": "it was interrupted",
}


class PassLife:
    def __init__(self, turn: Turn, settings: LocalCi) -> None:
        self._turn = turn
        self._settings = settings
        self._state = turn.load(ci.LOCAL_CI_KEY, ci.LocalCiState) or ci.LocalCiState()
        self._runs = Runs(turn, self._state)
        self._consents = Consents(turn, self._state)

    def handle(self, message: ToLocalCi) -> None:
        state = self._state
        self._turn.save(ci.LOCAL_CI_KEY, state)
        self._follow_settings()
        self._take_in(message)
        if state.checking and not (state.is_wanted or state.checking.may_finish):
            self._runs.abandon(_HALTS["off"])
        if not state.step:
            self._advance()
        self._keep_time()

    def _follow_settings(self) -> None:
        state = self._state
        if self._settings.counts_for_merging and not state.counts:
            agenda.reopen(state, lambda settled: settled.only_reported)
        state.counts = self._settings.counts_for_merging
        if state.on != self._settings.enabled:
            state.on, state.recovery = self._settings.enabled, None
            self._turn.emit("local_ci.switched", f"Local CI is {'on' if state.on else 'off'}")
            if not state.on:
                self._consents.forget(None)

    def _take_in(self, message: ToLocalCi) -> None:
        state = self._state
        match message:
            case ci.Rouse():
                state.down = False
                self._begin_pass()
            case ci.PassNow():
                self._asked_for(message)
            case ci.PassDue() if message.due == state.due:
                state.due = None
                if not state.step:  # Or a short pause would leave time for nothing but looks.
                    self._begin_pass()
            case ci.Halt():
                self._halt(message)
            case ci.Scouted() if state.step and state.step[0] == message.ticket:
                step, state.step = state.step[1], None
                self._scouted(step, message.outcome)
            case m.Checked():
                self._runs.take(message)
            case m.Answered() if self._consents.take(message.answer):
                state.passes[message.answer.card] = ci.PassNow(message.answer.card)
                self._begin_pass()

    def _asked_for(self, asked: ci.PassNow) -> None:
        self._state.passes[asked.id], self._state.down = asked, False
        wanted = ("error", "failed") if asked.again else ("error",)
        agenda.reopen(self._state, lambda settled: settled.state in wanted)
        if asked.again:
            self._consents.forget(False)
        self._begin_pass()

    def _begin_pass(self) -> None:
        state = self._state
        state.stale, state.hitch = True, ""
        for letter in state.outbox.values():
            letter.tried = False

    def _halt(self, halt: ci.Halt) -> None:
        state = self._state
        state.down |= halt.why == "down"
        state.passes = {id: p for id, p in state.passes.items() if halt.id not in ("", id)}
        if halt.why == "off":
            self._consents.forget(None)
        if not state.is_wanted:
            self._runs.abandon(_HALTS[halt.why])

    def _advance(self) -> None:
        state = self._state
        if letter := next((each for each in state.outbox.values() if not each.tried), None):
            letter.tried = True
            self._do(letter.posting)
        elif state.on and state.recovery and state.recovery.found and not self._settings.keep:
            self._do(ci.SwitchOff(state.recovery.found))
            state.recovery.found = ""
        elif state.is_wanted and state.stale:
            self._look()
        elif not (state.checking or self._tidy() or self._prepare_next()):
            state.passing, state.passes, state.setback = False, {}, state.hitch

    def _look(self) -> None:
        state, settings = self._state, self._settings
        state.stale, state.passing = False, True
        since = state.survey.tip if state.survey else None
        self._do(ci.Look(settings.pull_requests, since, state.looks if self._watches else None))

    def _tidy(self) -> bool:
        state = self._state
        if not (state.untidy and state.survey):
            return False
        state.untidy = False
        return self._do(ci.Tidy(history.trim(self._turn, state.survey.tip)))

    def _prepare_next(self) -> bool:
        state, survey, consents = self._state, self._state.survey, self._consents
        if not (state.passing and state.is_wanted and survey):
            return False
        ready = (t for t in agenda.waiting(state, self._turn.now) if not consents.holds_back(t))
        if not (target := next(ready, None)):
            return False
        if consents.lacks_a_sandbox(survey):
            state.hitch = f"there is no working sandbox. {survey.terms.sandbox_problem}"
            return False
        insists = any(asked.even_if_busy for asked in state.passes.values())
        is_new = self._watches and not agenda.is_known(state, target)
        how = (consents.allows(target), insists, is_new, bool(state.passes))
        return self._do(ci.Prepare(target, survey.tip, *how, survey.suite.checks))

    def _scouted(self, step: ci.Step, outcome: ci.Outcome) -> None:
        state = self._state
        if isinstance(step, ci.Look):
            state.looks, state.due = state.looks + 1, None
        match step, outcome:
            case ci.Announce() | ci.Publish() | ci.Retract(), _:
                self._posted(step, outcome)
            case ci.Prepare(), Trouble(kind="git" | "refused"):
                self._runs.give_up(step.target, step.base, outcome.problem)
            case _, Trouble():
                state.passing = False
                self._set_back(outcome)
            case ci.Look(), ci.Survey():
                self._surveyed(outcome, with_pulls=step.pull_requests)
            case _, ci.Busy():
                state.passing, state.hitch = False, ci.SKIPPED + outcome.reason
                self._turn.emit("local_ci.skipped", f"Local CI skips this pass: {outcome.reason}")
            case ci.Prepare(), ci.Stranger() if state.is_wanted and state.survey:
                self._consents.ask_about(step.target, state.survey)
            case ci.Prepare(), ci.Prepared() if state.is_wanted:
                self._note(outcome.hosted)
                self._runs.begin(step.target, outcome)
            case ci.SwitchOff(), _:
                self._switched_off(step.why)

    def _surveyed(self, survey: ci.Survey, *, with_pulls: bool) -> None:
        state = self._state
        state.looked_at, state.setback = self._turn.now, ""
        agenda.take_in(state, survey)
        self._consents.keep_to(survey)
        state.recovery = recovery.after(state.recovery, survey, with_pulls=with_pulls)
        for hosted in survey.hosted:
            self._note(hosted)
        if state.checking and (why := agenda.superseded(state, state.checking.entry)):
            state.gave_way |= not state.checking.entry.target.number
            self._runs.abandon(why)

    def _posted(self, posting: ci.Posting, outcome: ci.Outcome) -> None:
        """What the host does not take stays in the outbox for the next pass."""
        outbox = self._state.outbox
        for key, letter in list(outbox.items()):
            if letter.posting == posting and letter.tried:
                letter.refusals += isinstance(outcome, Trouble) and outcome.kind == "refused"
                if not outcome or letter.refusals >= _MOST_REFUSALS:
                    del outbox[key]
                if not outcome and isinstance(posting, ci.Publish) and not posting.as_comment:
                    self._note_shown(posting)
        if isinstance(outcome, Trouble):
            self._set_back(outcome)

    def _note_shown(self, posting: ci.Publish) -> None:
        for status in posting.statuses:
            if status.name == HEAD_STATUS:
                self._state.shown[posting.target.place] = status

    def _set_back(self, trouble: Trouble) -> None:
        turn, state = self._turn, self._state
        state.hitch, state.not_before = trouble.problem, trouble.until or 0
        text = f"Local CI is held up: {trouble.problem}"
        turn.emit("local_ci.held_up", text)
        if state.on and not trouble.may_pass:
            key = f"{LOCAL_CI}/held-up/{state.entries}/{trouble.problem}"
            turn.tell(INBOX, Notice(key, LOCAL_CI, text, "Then run `dus local-ci on` again."))

    def _switched_off(self, why: str) -> None:
        text = f"Local CI has turned itself off, because {why}."
        advice = "`dus local-ci on --keep` keeps it on beside hosted CI."
        key = f"{LOCAL_CI}/off/{self._state.next_ticket()}"
        self._turn.tell(INBOX, Notice(key, LOCAL_CI, text, advice))
        self._turn.emit("local_ci.recovered", text)
        if self._state.checking:
            self._state.checking.may_finish = True

    @property
    def _watches(self) -> bool:
        return self._state.on and not self._settings.keep

    def _note(self, hosted: ci.Hosted | None) -> None:
        if hosted and self._state.recovery:
            recovery.note(self._state.recovery, hosted)

    def _do(self, step: ci.Step) -> bool:
        self._state.step = (self._state.next_ticket(), step)
        self._turn.order(Spawn(_SCOUT))
        self._turn.tell(SCOUT, ci.Scout(*self._state.step))
        return True

    def _keep_time(self) -> None:
        """The timer also runs during a check, so that a new head or base is noticed."""
        turn, state = self._turn, self._state
        pause = self._settings.every_seconds or _USUAL_SECONDS
        due = max(turn.now + pause, state.not_before)
        if not (state.is_wanted or state.outbox):
            state.due = None
        elif state.due is None or not state.not_before <= state.due <= due:
            state.due = due
            turn.tell_at(due, LOCAL_CI, ci.PassDue(due))
        turn.keep_awake(LOCAL_CI, state.due and state.due + _AWAKE_MARGIN_SECONDS)
