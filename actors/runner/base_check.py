"""The check of a run's base, which runs beside the first workers."""

from duscode.actors.runner.board import Board
from duscode.protocol import messages as m
from duscode.protocol.bus.addresses import CHECKER, RUNNER
from duscode.protocol.checks import CheckResult, Suite
from duscode.protocol.wording import failure_summary, listed


def request(board: Board, before: Suite | None = None) -> None:
    """Also once the suite has changed, since what failed under the old one may not now."""
    run, suite = board.run, board.suite()
    if suite != before and run.branch and not run.closing:
        run.base_checked, run.base_failures, run.base_hint = False, [], ""
        board.turn.tell(CHECKER, m.Check(run.id, "", 0, run.id, RUNNER, suite, run.base))


def record(board: Board, result: CheckResult) -> None:
    if result.suite != board.suite():
        return
    run, failures = board.run, result.failures
    run.base_checked = bool(result.outcomes)
    run.base_failures = [name for o in failures for name in o.failed_tests or [o.name]]
    run.base_hint = next((o.sandbox_hint for o in failures if o.sandbox_hint), "")
    board.save_run()
    if failures:
        board.emit("base.failed", f"Before any change, {failure_summary(failures)}")
    elif result.outcomes:
        board.emit("base.passed", f"The base passes {listed([*result.suite.checks])}")
