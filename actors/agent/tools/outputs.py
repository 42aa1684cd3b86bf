"""What a model is told of a command that it ran."""

from pathlib import Path

from duscode.actors.agent.excerpts import around_failure
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.tool import ToolError
from duscode.actors.drivers.shell.shell import Ran


def log_of(bench: Bench, number: int) -> Path:
    return bench.outputs / f"{number}.log"


def result_of(bench: Bench, ran: Ran, number: int, note: str = "") -> str:
    """Raises `ToolError` for anything but a clean exit."""
    if ran.timed_out:
        verdict = f"Ended at its time limit, after {ran.seconds:.0f} s. It may be hanging."
    else:
        verdict = ran.problem or f"Exit code {ran.exit_code}."
    if ran.sandbox_hint:
        bench.report_blocked(ran.sandbox_hint)
        note = (
            f"\nThis may be Duscode's limit, not a fault of the project: {ran.sandbox_hint}{note}"
        )
    text = f"{verdict}\n{output_in(log_of(bench, number))}{note}"
    if ran.exit_code != 0:
        raise ToolError(text)
    return text


def output_in(log: Path) -> str:
    if not log.exists():
        return "(no output)"
    with log.open(encoding="utf-8", errors="replace", newline="\n") as file:
        text, whole = around_failure(file)
    return text or "(no output)" if whole else f"{text}\n[read_file can read all of it in {log}]"
