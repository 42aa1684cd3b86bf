"""A suite's run on a node of the fleet, told in this machine's terms."""

from pathlib import Path

from msgspec.structs import replace

from duscode.actors.checker.running import SuiteRun, run_suite
from duscode.actors.drivers.copies import included
from duscode.actors.drivers.fleet import overlays
from duscode.actors.drivers.fleet.jobs import Fleet
from duscode.actors.guards.masking import Masker
from duscode.protocol.checks import CheckOutcome
from duscode.protocol.messages import RunChecks
from duscode.protocol.places import Places


def check_on(fleet: Fleet, job: RunChecks, places: Places, masker: Masker, logs: Path) -> SuiteRun:
    """Raises `NoFleet` if the suite must run on this machine."""
    commits = (job.revision.commit, *([job.against.commit] if job.against else []))
    brought = overlays.read(Path(places.root), included.named(places))
    ran, node = fleet.run(run_suite, job, SuiteRun, commits, brought)

    def told_here(outcome: CheckOutcome) -> CheckOutcome:
        log, output = str(logs / Path(outcome.log).name), masker.mask(outcome.output)
        return replace(outcome, log=log, output=output, node=str(node))

    return SuiteRun(tuple(map(told_here, ran.outcomes)), ran.tests)
