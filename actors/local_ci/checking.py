"""One run: begun with a pending status, and ended with a result or with why it has none.

A run that is cut short becomes an error, and after a crash it stays pending until the next start. A
check that cannot start is an error too, and is tried twice more within half an hour.
"""

from msgspec.structs import replace

from duscode.actors.local_ci import agenda, history
from duscode.actors.local_ci.consents import Consents
from duscode.actors.verification.checking import Verifier
from duscode.actors.verification.statuses import status_of, statuses_of
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, INBOX, LOCAL_CI, LOCAL_CI_SCOPE
from duscode.protocol.checks import result_key
from duscode.protocol.inbox.notices import Notice
from duscode.protocol.runs import terms_key
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.shipping.hosting import HEAD_STATUS, MERGE_RESULT_STATUS
from duscode.protocol.shipping.verification import Status, worst_of
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn

_SCOPE = LOCAL_CI_SCOPE


class Runs:
    """A status is posted only from the outbox, so the journal knows of every pending one."""

    def __init__(self, turn: Turn, state: ci.LocalCiState) -> None:
        self._turn = turn
        self._state = state
        self._consents = Consents(turn, state)

    def begin(self, target: ci.Target, prepared: ci.Prepared) -> None:
        turn, state, subject = self._turn, self._state, prepared.subject
        assert state.survey
        entry = self._entry(target, prepared.base.commit)
        checking = state.checking = ci.Checking(entry, prepared.as_comment, prepared.unlocks)
        turn.save(terms_key(_SCOPE), self._terms_for(target, state.survey.terms))
        for result in prepared.passes:
            turn.save(result_key(_SCOPE, result.suite, result.tree), result)
        if not (moved := agenda.only_base_moved(state, target)):
            state.shown.pop(target.place, None)
        if subject:
            checking.verification = Verifier(turn, _SCOPE, _SCOPE, LOCAL_CI).begin(
                subject, entry.suite, entry.number, subject.base, head_stands=moved
            )
        else:
            where = (_SCOPE, "", entry.number, _SCOPE, LOCAL_CI)
            turn.tell(CHECKER, m.Check(*where, entry.suite, prepared.base))
        pending = [Status(HEAD_STATUS, "pending", "This commit is being checked locally")]
        if entry.base:
            onto = f"Being checked locally, merged onto {entry.branch} at {entry.base[:12]}"
            pending *= not agenda.is_known(state, target)
            pending.append(Status(MERGE_RESULT_STATUS, "pending", onto))
        # Hosts limit writes, and the status that is there names the base that it holds for.
        if not prepared.as_comment and (prepared.unlocks or not moved):
            self._send(ci.Announce(target, tuple(pending)))
            turn.sync()
        turn.emit("local_ci.started", f"Checking {entry.label}")

    def take(self, checked: m.Checked) -> None:
        checking = self._state.checking
        if not checking or checked.ticket != checking.entry.number:
            return
        entry, done = checking.entry, checking.verification
        if not done:
            entry.of_head = checked.verdict.result
            self._end(checking, (status_of(HEAD_STATUS, checked.verdict, "", "This commit "),))
            return
        Verifier(self._turn, _SCOPE, _SCOPE, LOCAL_CI).record(done, checked)
        entry.of_head = done.of_head.result if done.of_head else None
        if done.of_merge and done.subject.merged != done.subject.head:
            entry.of_merge = done.of_merge.result
        if done.is_complete:
            statuses = statuses_of(done, entry.branch)
            self._end(checking, self._countable(checking, statuses, done.altered))

    def abandon(self, why: str) -> None:
        if not (checking := self._state.checking):
            return
        self._turn.tell(CHECKER, m.DismissChecks(_SCOPE, _SCOPE))
        if not checking.as_comment:
            self._send(ci.Retract(checking.entry.target, why))
            agenda.forget_base(self._state, checking.entry.target)
        self._close(replace(checking.entry, remark=f"not finished: {why}"))

    def give_up(self, target: ci.Target, base: str, problem: str) -> None:
        """On a target that cannot even be fetched or merged, so that the others go on."""
        entry = replace(self._entry(target, base), remark=f"could not be checked: {problem}")
        agenda.settle(self._state, entry, "error", self._turn.now)
        self._close(entry)

    def _terms_for(self, target: ci.Target, terms: Terms) -> Terms:
        """A stranger's set-up must not build the environment that other copies then get."""
        if not self._consents.allows(target):
            return terms
        return replace(terms, recipe=replace(terms.recipe, setup_detected=False))

    def _countable(
        self, checking: ci.Checking, statuses: tuple[Status, ...], altered: list[str]
    ) -> tuple[Status, ...]:
        """A pull request that changes the checks unlocks no merge without the owner's yes."""
        target, passed = checking.entry.target, [s for s in statuses if s.state == "passed"]
        if not (altered and checking.unlocks and passed) or self._consents.counts(target, altered):
            return statuses
        held = "Needs the owner's yes. "
        return tuple(
            Status(s.name, "failed", held + s.description) if s in passed else s for s in statuses
        )

    def _end(self, checking: ci.Checking, statuses: tuple[Status, ...]) -> None:
        entry, state, result = checking.entry, self._state, worst_of(statuses)
        assert state.survey
        entry.statuses = statuses
        only_reported = checking.as_comment or bool(
            (done := checking.verification) and done.altered
        )
        agenda.settle(state, entry, result, self._turn.now, only_reported=only_reported)
        shown = None if checking.as_comment else state.shown.get(entry.target.place)
        news = tuple(status for status in statuses if status != shown)
        self._send(ci.Publish(entry.target, news, checking.as_comment))
        self._close(entry)
        if result == "failed" and entry.target.key == state.survey.tip:
            text = f"Local CI fails on {entry.label}. {statuses[0].description}."
            advice = f"`dus local-ci log {entry.number}` shows the output."
            key = f"{LOCAL_CI}/fails/{entry.target.commit}"
            self._turn.tell(INBOX, Notice(key, LOCAL_CI, text, advice))

    def _close(self, entry: ci.Entry) -> None:
        self._state.checking, self._state.untidy = None, True
        history.record(self._turn, _where_it_ran(entry))
        self._turn.emit("local_ci.checked", f"{entry.label}: {entry.summary}")

    def _entry(self, target: ci.Target, base: str) -> ci.Entry:
        state, survey = self._state, self._state.survey
        assert survey
        state.entries += 1
        return ci.Entry(
            number=state.entries,
            target=target,
            branch=survey.branch,
            base=base if target.number else None,
            platform=survey.platform,
            runtimes=survey.runtimes,
            suite=survey.suite,
            started=self._turn.now,
        )

    def _send(self, posting: ci.Posting) -> None:
        """It replaces what the host is still owed about that commit, as that target."""
        place = posting.target.place
        if not isinstance(posting, ci.Retract) and posting.statuses[0].name == HEAD_STATUS:
            self._state.shown.pop(place, None)
        self._state.outbox[place] = ci.Letter(posting)


def _where_it_ran(entry: ci.Entry) -> ci.Entry:
    """This machine's platform and runtimes say nothing of a node of the fleet."""
    results = filter(None, (entry.of_head, entry.of_merge))
    nodes = {outcome.node for result in results for outcome in result.outcomes} or {""}
    platform = ", ".join(node or entry.platform for node in sorted(nodes))
    return replace(entry, platform=platform, runtimes={} if any(nodes) else entry.runtimes)
