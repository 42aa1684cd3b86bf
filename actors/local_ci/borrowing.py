"""Takes over a pass that a run's checks already gave for the very same tree and steps.

It goes one way only: nothing that Local CI ran for a stranger serves a run.
"""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from duscode.protocol.bus.addresses import LOCAL_CI_SCOPE
from duscode.protocol.checks import CheckResult, Suite, result_key
from duscode.protocol.runs import Run, run_key
from duscode.protocol.shipping.local_ci import LOCAL_CI_KEY, LocalCiState, Prepared, Survey
from duscode.protocol.turn import Turn

_LATEST_RUNS = 20


def borrowed(turn: Turn, prepared: Prepared) -> Iterator[CheckResult]:
    """Only for trees that Local CI has no result of. The logs are copied, as a run's may go."""
    state, subject = turn.load(LOCAL_CI_KEY, LocalCiState), prepared.subject
    if not (survey := state and state.survey):
        return
    runs = sorted(turn.scan(run_key(""), Run), key=lambda run: -run.started)[:_LATEST_RUNS]
    folder = survey.terms.places.run_folder(LOCAL_CI_SCOPE) / "checks"
    revisions = (subject.head, subject.merged) if subject else (prepared.base,)
    for tree in {revision.tree for revision in revisions if revision}:
        if turn.load(result_key(LOCAL_CI_SCOPE, survey.suite, tree), CheckResult):
            continue
        keys = (result_key(run.id, _suite_in(run, survey), tree) for run in runs)
        found = next(filter(None, (turn.load(key, CheckResult) for key in keys)), None)
        if found and found.outcomes and not found.failures:
            with contextlib.suppress(OSError):
                yield replace(_copied(found, folder), suite=survey.suite)


def _suite_in(run: Run, survey: Survey) -> Suite:
    """What that run would call these steps, on this PATH and in this sandbox."""
    return replace(survey.suite, environment=survey.terms.suite(run.epoch).environment)


def _copied(result: CheckResult, folder: Path) -> CheckResult:
    source = Path(result.outcomes[0].log).parent
    if not source.name:
        raise FileNotFoundError(source)
    logs = folder / f"{result.suite.key_for(result.tree)}-borrowed"
    shutil.copytree(source, logs, dirs_exist_ok=True)
    tests = result.tests_file and shutil.copyfile(result.tests_file, logs / "tests.json")
    outcomes = tuple(replace(o, log=str(logs / Path(o.log).name)) for o in result.outcomes)
    return replace(result, outcomes=outcomes, tests_file=str(tests))
