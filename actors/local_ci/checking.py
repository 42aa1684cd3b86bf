"""One run: begun with a pending status, and ended with a result or with why it has none."""

from msgspec.structs import replace

from duscode.actors.local_ci import agenda, history
from duscode.actors.verification.checking import Verifier
from duscode.actors.verification.statuses import status_of, statuses_of
from duscode.protocol import local_ci as ci
from duscode.protocol import messages as m
from duscode.protocol.addresses import CHECKER, INBOX, LOCAL_CI, LOCAL_CI_SCOPE
from duscode.protocol.hosting import HEAD_STATUS, MERGE_RESULT_STATUS
from duscode.protocol.notices import Notice
from duscode.protocol.runs import terms_key
from duscode.protocol.turn import Turn
from duscode.protocol.verification import Status, worst_of

_SCOPE = LOCAL_CI_SCOPE


class Runs:
    """A status is posted only from the outbox, so the journal knows of every pending one."""

    def __init__(self, turn: Turn, state: ci.LocalCiState) -> None:
        self._turn = turn
        self._state = state

    def begin(self, target: ci.Target, prepared: ci.Prepared) -> None:
        turn, state, subject = self._turn, self._state, prepared.subject
        assert state.survey
        entry = self._entry(target, prepared.base.commit)
        checking = state.checking = ci.Checking(entry, prepared.as_comment)
        turn.save(terms_key(_SCOPE), state.survey.terms)
        if subject:
            verifier = Verifier(turn, _SCOPE, _SCOPE, LOCAL_CI)
            checking.verification = verifier.begin(subject, entry.suite, entry.number, subject.base)
        else:
            where = (_SCOPE, "", entry.number, _SCOPE, LOCAL_CI)
            turn.tell(CHECKER, m.Check(*where, entry.suite, prepared.base))
        pending = [Status(HEAD_STATUS, "pending", "This commit is being checked locally")]
        if entry.base:
            onto = f"Being checked locally, merged onto {entry.branch} at {entry.base[:12]}"
            pending *= not agenda.is_known(state, target)
            pending.append(Status(MERGE_RESULT_STATUS, "pending", onto))
        if not prepared.as_comment:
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
            self._end(checking, statuses_of(done, entry.branch))

    def abandon(self, why: str) -> None:
        if not (checking := self._state.checking):
            return
        self._turn.tell(CHECKER, m.DismissChecks(_SCOPE, _SCOPE))
        if not checking.as_comment:
            self._send(ci.Retract(checking.entry.target, why))
        self._close(replace(checking.entry, remark=f"not finished: {why}"))

    def give_up(self, target: ci.Target, base: str, problem: str) -> None:
        """On a target that cannot even be fetched or merged, so that the others go on."""
        entry = replace(self._entry(target, base), remark=f"could not be checked: {problem}")
        agenda.settle(self._state, entry, "error", self._turn.now)
        self._close(entry)

    def _end(self, checking: ci.Checking, statuses: tuple[Status, ...]) -> None:
        entry, state, result = checking.entry, self._state, worst_of(statuses)
        assert state.survey
        entry.statuses = statuses
        agenda.settle(state, entry, result, self._turn.now, as_comment=checking.as_comment)
        self._send(ci.Publish(entry.target, statuses, checking.as_comment))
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
        target = posting.target
        self._state.outbox[f"{target.number or ''}@{target.commit}"] = ci.Letter(posting)


def _where_it_ran(entry: ci.Entry) -> ci.Entry:
    """This machine's platform and runtimes say nothing of a node of the fleet."""
    results = filter(None, (entry.of_head, entry.of_merge))
    nodes = {outcome.node for result in results for outcome in result.outcomes} or {""}
    platform = ", ".join(node or entry.platform for node in sorted(nodes))
    return replace(entry, platform=platform, runtimes={} if any(nodes) else entry.runtimes)
