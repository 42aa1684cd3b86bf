"""A suite's run on a node of the fleet, told in this machine's terms."""

from pathlib import Path

from msgspec.structs import replace

from duscode.actors.checker.running import SuiteRun, run_suite
from duscode.actors.drivers.copies import included
from duscode.actors.drivers.fleet import overlays
from duscode.actors.drivers.fleet.jobs import Errand, Fleet
from duscode.actors.drivers.toolchains.excerpts import failure_excerpt
from duscode.actors.guards.masking import Masker
from duscode.protocol.checks import CheckOutcome
from duscode.protocol.messages import RunChecks
from duscode.protocol.places import Places


def check_on(fleet: Fleet, job: RunChecks, places: Places, masker: Masker) -> SuiteRun:
    """Raises `NoFleet` if the suite must run on this machine."""
    commits = (job.revision.commit, *([job.against.commit] if job.against else []))
    brought = overlays.read(Path(places.root), included.named(places))
    commands = list(job.suite.checks.values())
    ran, node = fleet.run(Errand(run_suite, job, SuiteRun, commits, commands, brought))

    def masked(tests: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(masker.mask, tests))

    def told_here(outcome: CheckOutcome) -> CheckOutcome:
        (log := fleet.log(outcome.log)).touch()
        return replace(
            outcome,
            failed_tests=masked(outcome.failed_tests),
            flaky=masked(outcome.flaky),
            flaky_and_new=masked(outcome.flaky_and_new),
            output="" if outcome.passed else failure_excerpt(log),
            sandbox_hint=masker.mask(outcome.sandbox_hint),
            log=str(log),
            node=str(node),
        )

    tests = {masker.mask(test): end for test, end in ran.tests.items()}
    return SuiteRun(tuple(map(told_here, ran.outcomes)), tests)
