"""Who plays each actor: the real lifecycles, and scripts for what runs commands or models.

A new lifecycle joins with one more entry in `PARTS`, under the kind in its address.
"""

from duscode.actors.checker.dispatch import Dispatch, ToChecker
from duscode.actors.inbox.card_life import Cards, ToCards
from duscode.actors.merge_train.train_life import ToTrainLife, TrainLife
from duscode.actors.runner.pacing import Room
from duscode.actors.runner.runs import Runs, ToRunner
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, INBOX, RUNNER
from duscode.protocol.checks import CheckOutcome, CheckResult
from duscode.protocol.findings import Finding, GuardFinding, Review
from duscode.protocol.inbox.cards import Choice, Question, card_id
from duscode.protocol.inbox.reminders import RunOver
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import CopyName, Snapshot
from tests.support.simulation.kernel import Part
from tests.support.simulation.repository import Piece, pieces, tree_of

_RULES = {"secret": "secret", "weak": "weakened_check", "markers": "conflict_marker"}


def guard_findings(before, after):
    added = sorted(pieces(after) - pieces(before))
    return [GuardFinding(_RULES[p.trait], str(p), 1, "found") for p in added if p.trait in _RULES]


def skipped_tests(before, after):
    """`skips_later` shows only on top of other work, so often only in the train."""
    traits = ("skips", "skips_later") if len(pieces(before)) > 1 else ("skips",)
    added = sorted(pieces(after) - pieces(before))
    return [GuardFinding("weakened_check", str(p), 0, "skips") for p in added if p.trait in traits]


def faults(tree):
    """The tests that fail on a tree, and whether it is broken in a way that names no test."""
    found = pieces(tree)
    if any(p.track.startswith("dus-fix-base") and p.trait == "good" for p in found):
        found = {piece for piece in found if piece.track != "base"}
    tests = [f"test_{piece.track}" for piece in sorted(found) if piece.trait == "red"]
    tests += ["test_together"] * (sum(piece.trait == "clashes" for piece in found) > 1)
    return tuple(tests), any(piece.trait == "broken" for piece in found)


class Runner(Part):
    accepts = ToRunner
    _runs = None

    def handle(self, message):
        self._runs = self._runs or Runs(self.turn, self._room)
        self._runs.handle(message)

    def _room(self, terms):
        most = terms.settings.workers.max_concurrent
        return Room(1, "The machine is busy.") if self.world.mishap("busy") else Room(most)


class Inbox(Part):
    accepts = ToCards | m.Remember | RunOver

    def handle(self, message):
        if isinstance(message, ToCards):
            Cards(self.turn).handle(message)


class Checker(Part):
    accepts = ToChecker

    def handle(self, message):
        Dispatch.of(message, self.turn, lambda a, b: skipped_tests(a.tree, b.tree)).handle(message)


class Train(Part):
    accepts = m.OpenSession | ToTrainLife

    def handle(self, message):
        if isinstance(message, m.OpenSession):
            self.turn.tell(RUNNER, m.SessionOpened(message.run, "/session"))
            return
        TrainLife(self.turn, self.name, self.world.git).handle(message)
        if isinstance(message, m.CloseSession):
            self.turn.tell(RUNNER, m.SessionClosed(message.run, self.name.partition("/")[2]))


class Guard(Part):
    accepts = m.Inspect

    def handle(self, asked):
        commits = self.world.git.commits
        found = guard_findings(commits[asked.base].tree, commits[asked.commit].tree)
        self.turn.tell(RUNNER, m.Inspected(asked.run, asked.track, asked.ticket, found))


class CheckJob(Part):
    accepts = m.RunChecks

    def handle(self, job):
        tree = job.revision.tree
        if self.world.mishap("no_verdict"):
            result = CheckResult(tree, job.suite, problem="it could not start")
        else:
            outcomes = tuple(self._outcome(name, job) for name in job.suite.checks)
            result = CheckResult(tree, job.suite, outcomes, tests_file="tests")
        self.turn.tell(CHECKER, m.ChecksRan(job.run, job.scope, self.name, result))

    def _outcome(self, name, job):
        tree = job.revision.tree
        tests, broken = faults(tree) if name != "quick" else ((), False)
        tests += ("test_unsteady",) * self.world.mishap("fails_once")
        added = pieces(tree) - pieces((job.against or job.revision).tree)
        flaky = tuple(f"test_{piece.track}" for piece in sorted(added) if piece.trait == "flaky")
        closed = not self.world.terms().settings.sandbox_rules.ports
        blocked = closed and any(piece.trait == "service" for piece in pieces(tree))
        return CheckOutcome(
            name,
            name,
            int(bool(tests or broken or blocked)),
            tree,
            failed_tests=() if broken or blocked else tests,
            by_test=bool(tests) and not (broken or blocked),
            flaky_and_new=flaky,
            blocked_service="5432" if blocked else "",
        )


class Job(Part):
    """It may ask first. After a restart it may ask something else, or nothing."""

    accepts = m.Job | m.Answered

    def handle(self, message):
        if isinstance(message, m.Job):
            self.job, self.ticket = message, (message.run, message.track.name, message.track.ticket)
            if question := self._question():
                self.card, self.holds_its_job = card_id(message.run, question.key), True
                ask = m.Ask(question, self.name, message.run, message.track.name, self.name)
                self.turn.tell(INBOX, ask)
            else:
                self._end()
        elif self.holds_its_job and message.answer.card == self.card:
            self.holds_its_job = False
            if message.answer.choice == "stop":
                self.turn.tell(RUNNER, m.Halted(*self.ticket, "the budget is used up"))
            else:
                self._end()

    def _question(self):
        track = self.job.track
        if track.engine != "command" and self.world.mishap("approval"):
            choices = tuple(Choice(name, name) for name in ("allow", "run", "always", "deny"))
            return Question(
                f"edit/{track.name}/{track.round}", "approval", "", choices, rule="edit"
            )
        if track.engine != "command" and self.world.mishap("budget"):
            choices = (Choice("more", "more"), Choice("stop", "stop"))
            return Question(f"budget/{track.round}", "budget", "", choices)
        return None

    def _end(self):
        self.turn.tell(RUNNER, m.Spent(*self.ticket[:2], self.name, 0.01))
        unable = self.world.mishap("unable")
        self.turn.tell(RUNNER, m.Unable(*self.ticket, "it broke") if unable else self.do())


class Worker(Job):
    def do(self):
        track, scenario = self.job.track, self.world.scenario
        rebase = track.setback and track.setback.rebase
        base = rebase.base if rebase else track.base
        start = rebase.tree if rebase else (track.snapshot.change if track.snapshot else base).tree
        lead = scenario.lead if track.engine == "lead" else None
        trait = scenario.trait(track.name, track.round)
        if lead in ("plans", "answers"):
            trait = "nothing"
        if lead and track.turns < 3:
            self._lead_its_workers()
        own = Piece(track.name, str(track.round), trait)
        tree = start if trait == "nothing" else tree_of(pieces(base.tree) | {own})
        traits = {piece.trait for piece in pieces(tree) if piece.track == track.name}
        snapshot = Snapshot(
            base,
            self.world.git.commit(tree, base.commit),
            CopyName(f"/{track.name}", track.name),
            unchanged=tree == start,
            outside=("other",) * ("outside" in traits),
            manifests=("manifest",) * ("manifest" in traits),
        )
        plan = scenario.plan if lead == "plans" else None
        shortfall, read = "it gave up" * (trait == "short"), self.world.random.randint(0, 1)
        return m.Worked(*self.ticket, snapshot, "Done.", shortfall, plan, read)

    def _lead_its_workers(self):
        for name in ("dus-one", "dus-two"):
            if self.world.mishap("ad_hoc"):
                self.turn.tell(RUNNER, m.SpawnWorker(self.job.run, TrackPlan(name, name, ("**",))))
            if self.world.mishap("ad_hoc"):
                self.turn.tell(RUNNER, m.MessageWorker(self.job.run, name, self.name, "Go on"))


class Reviewer(Job):
    def do(self):
        snapshot = self.job.track.snapshot
        self.world.watch.reviewing(snapshot)
        added = pieces(snapshot.change.tree) - pieces(snapshot.base.tree)
        findings = tuple(Finding("major", "wrong") for piece in added if piece.trait == "major")
        return m.Reviewed(*self.ticket, Review("model", findings))


PARTS = {
    "runner": Runner,
    "inbox": Inbox,
    "checker": Checker,
    "merge_train": Train,
    "guard": Guard,
    "check": CheckJob,
    "worker": Worker,
    "lead": Worker,
    "reviewer": Reviewer,
}
