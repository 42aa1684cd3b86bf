"""Decides which trees are checked, and when. No I/O: the checks run in children."""

from collections.abc import Callable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from duscode.actors.guards.gate import judge
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, RUNNER
from duscode.protocol.bus.children import ActorFailed, ChildSpec, Remove, Spawn
from duscode.protocol.checks import CheckResult, Evidence, Revision, Suite, Verdict, result_key
from duscode.protocol.findings import GuardFinding
from duscode.protocol.fleet import FLEET_KEY, FleetRoom, FleetSeen, check_slots
from duscode.protocol.runs import terms_key
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn
from duscode.protocol.wording import counted

ToChecker = m.Check | m.CancelCheck | m.DismissChecks | m.ChecksRan | FleetSeen | ActorFailed
CompareTests = Callable[[CheckResult, CheckResult], list[GuardFinding]]
# Only the oldest requests are looked at, so that a long queue does not slow every message.
_LOOK_AHEAD = 32
# Past this, candidates go first, since each landing frees a copy. Below it, tracks' own checks keep
# their turn, so that their reviews run beside the candidates' checks.
_LONG_QUEUE = 16


class Running(Struct):
    name: str
    tree: str
    suite: Suite


class Queue(Struct):
    """One scope's unanswered requests, oldest first, and its children by result key."""

    requests: list[m.Check] = []
    running: dict[str, Running] = {}
    jobs: int = 0


class Dispatch:
    """A pass serves every later request for that tree. A failure serves only as a baseline."""

    def __init__(self, turn: Turn, run: str, scope: str, compare: CompareTests) -> None:
        self._turn = turn
        self._run = run
        self._scope = scope
        self._compare = compare
        self._queue = turn.load(f"checks/{scope}", Queue) or Queue()

    @classmethod
    def of(cls, message: ToChecker, turn: Turn, compare: CompareTests) -> Self:
        if isinstance(message, ActorFailed):
            scope = message.name.removeprefix("check/").rpartition("/")[0]
            return cls(turn, scope.partition("/")[0], scope, compare)
        return cls(turn, message.run, message.scope, compare)

    def handle(self, message: ToChecker) -> None:
        queue = self._queue
        match message:
            case m.Check():
                self._forget_unless_reusable(message)
                queue.requests.append(message)
            case m.CancelCheck(track=track, ticket=ticket, reply_to=asker):
                cancelled = (track, ticket, asker)
                queue.requests = [
                    r for r in queue.requests if (r.track, r.ticket, r.reply_to) != cancelled
                ]
            case m.DismissChecks():
                queue.requests = []
            case m.ChecksRan():
                self._ran(message.job, lambda _: message.result)
            case FleetSeen(room=room):
                self._fleet_seen(room)
            case ActorFailed():
                problem = f"the checks keep crashing: {message.error}"
                self._ran(message.name, lambda job: CheckResult(job.tree, job.suite, (), problem))
        self._advance()
        self._turn.save(f"checks/{self._scope}", queue)

    def _fleet_seen(self, room: FleetRoom) -> None:
        before = self._turn.load(FLEET_KEY, FleetRoom)
        self._turn.save(FLEET_KEY, room)
        if room != before:
            text = room.note or f"The fleet has room for {counted(room.slots, 'job')} at a time."
            self._turn.emit("fleet.changed", text, self._run)

    def _ran(self, name: str, result_of: Callable[[Running], CheckResult]) -> None:
        for key, job in list(self._queue.running.items()):
            if job.name == name:
                del self._queue.running[key]
                self._turn.order(Remove(name))
                self._turn.save(result_key(self._run, job.suite, job.tree), result_of(job))

    def _result(self, suite: Suite, revision: Revision | None) -> CheckResult | None:
        if revision and not suite.checks:
            return CheckResult(revision.tree, suite)
        key = revision and result_key(self._run, suite, revision.tree)
        return self._turn.load(key, CheckResult) if key else None

    def _forget_unless_reusable(self, request: m.Check) -> None:
        suite = request.suite
        result, baseline = (self._result(suite, r) for r in (request.revision, request.against))
        stands = request.failure_stands and result and not result.problem
        judged = result and judge(Verdict(result, baseline), (), None)
        if result and not (stands or isinstance(judged, Evidence)):
            self._turn.save(result_key(self._run, suite, result.tree), None)
        if baseline and baseline.problem:
            self._turn.save(result_key(self._run, suite, baseline.tree), None)

    def _advance(self) -> None:
        queue = self._queue
        if not (queue.requests or queue.running):
            return
        terms = self._turn.load(terms_key(self._run), Terms)
        assert terms
        slots = check_slots(self._turn, terms)
        needed: dict[str, m.RunChecks] = {}
        left: list[m.Check] = []
        if len(queue.requests) > slots + _LONG_QUEUE:
            queue.requests.sort(key=self._can_wait)
        for request in queue.requests:
            if len(needed) >= slots + _LOOK_AHEAD:
                left.append(request)
            elif job := self._answer(request):
                needed.setdefault(job.suite.key_for(job.revision.tree), job)
                left.append(request)
        queue.requests = left
        for key in sorted(queue.running.keys() - needed.keys()):
            if not any(r.against and r.suite.key_for(r.against.tree) == key for r in left):
                self._turn.order(Remove(queue.running.pop(key).name))
        waiting = [key for key in needed if key not in queue.running]
        for key in waiting[: max(slots - len(queue.running), 0)]:
            self._start(key, needed[key], "fleet" if terms.settings.fleet.scheduler else "plain")

    def _can_wait(self, request: m.Check) -> bool:
        """A track's own check, which has not started."""
        trees = filter(None, (request.revision, request.against))
        has_started = any(request.suite.key_for(each.tree) in self._queue.running for each in trees)
        return request.reply_to == RUNNER and not has_started

    def _answer(self, request: m.Check) -> m.RunChecks | None:
        """Send the verdict, or else say what must run first."""
        suite, against = request.suite, request.against
        result = self._result(suite, request.revision)
        if not result:
            return m.RunChecks(self._run, self._scope, suite, request.revision, against)
        matters = (result.failures or result.tests_file) and not result.problem
        baseline = self._result(suite, against) if matters else None
        if matters and against and not baseline:
            return m.RunChecks(self._run, self._scope, suite, against, None)
        if baseline and baseline.problem and result.failures:
            result = CheckResult(result.tree, suite, problem=baseline.problem)
        weakened = tuple(self._compare(baseline, result)) if baseline else ()
        verdict = Verdict(result, baseline, weakened)
        self._turn.tell(
            request.reply_to, m.Checked(self._run, request.track, request.ticket, verdict)
        )
        self._turn.sync()  # A merge may follow, and must never be ahead of the journal.
        return None

    def _start(self, key: str, job: m.RunChecks, preload: str) -> None:
        queue = self._queue
        queue.jobs += 1
        name = f"check/{self._scope}/{queue.jobs}"
        baseline = self._result(job.suite, job.against)
        known = [test for o in baseline.failures for test in o.failed_tests] if baseline else []
        queue.running[key] = Running(name, job.revision.tree, job.suite)
        actor = "duscode.actors.checker.check_job:CheckJob"
        spec = ChildSpec(name, actor, parent=CHECKER, scope=self._scope, period=86400)
        self._turn.order(Spawn(replace(spec, preload=preload)))
        self._turn.tell(name, replace(job, known=tuple(known)))
