"""Small pieces of the sentences that the owner reads."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from duscode.protocol.checks import MOST_FAILED_TESTS, CheckOutcome
from duscode.protocol.findings import GuardFinding
from duscode.protocol.plan import Plan

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(inline, names[:most])) + more


def inline(name: str) -> str:
    """A name with its control characters as escapes, so that it cannot pose as another line."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], name)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def failure_summary(failures: Iterable[CheckOutcome]) -> str:
    return "; ".join(map(_failure, failures))


def failure_detail(failures: Iterable[CheckOutcome]) -> str:
    return "\n\n".join(
        f"$ {outcome.command}\n{outcome.output.rstrip()}\n[{outcome.ending}; log: {outcome.log}]"
        for outcome in failures
    )


def _failure(outcome: CheckOutcome) -> str:
    sentence = f"the check `{outcome.name}` failed ({outcome.ending})"
    if tests := outcome.failed_tests:
        about = "at least " if len(tests) >= MOST_FAILED_TESTS else ""
        sentence += f" in {about}{counted(len(tests), 'test')}: {listed(tests, 3)}"
    return f"{sentence}. {outcome.sandbox_hint.rstrip('.')}" if outcome.sandbox_hint else sentence


def plan_lines(plan: Plan) -> Iterator[str]:
    yield from (f"{number}. {step}" for number, step in enumerate(plan.steps, 1))
    for track in plan.tracks:
        yield f"- {track.name}: {track.builds}"
        facts = {
            "files": ", ".join(track.files),
            "done": track.done,
            "waits for": ", ".join(track.waits_for),
            "one at a time": "yes" if track.one_at_a_time else "",
            "command": track.command,
        }
        yield from (f"    {name}: {value}" for name, value in facts.items() if value)
    if plan.shared_files:
        yield f"Shared files: {', '.join(plan.shared_files)}"


def secret_summary(findings: Sequence[GuardFinding]) -> str:
    """Completes "the change …". A secret's finding has no line only if its file was not read."""
    is_found = any(finding.line for finding in findings if finding.rule == "secret")
    return "holds what looks like a secret" if is_found else "is too large to scan for secrets"


def finding_lines(findings: Sequence[GuardFinding]) -> str:
    places = (inline(f.path) + (f":{f.line}" if f.line else "") for f in findings)
    return "\n".join(f"{place}: {f.message}" for place, f in zip(places, findings, strict=True))


def check_line(outcome: CheckOutcome) -> str:
    counts = outcome.uncounted and f", tests not counted ({outcome.uncounted})"
    if outcome.tests_run is not None:
        counts = f", {counted(outcome.tests_run, 'test')} run, {outcome.tests_skipped} skipped"
    counts += outcome.node and f", on {outcome.node}"
    return f"{outcome.name}: `{one_line(outcome.command, 120)}` {outcome.ending}{counts}"


def not_kept(names: Sequence[str]) -> str:
    return (
        f"ignored by git and too large to keep, so removed with the copy: {listed(names, 10)}. "
        "If you need them, make them again in your checkout, or stop ignoring them and ask again"
    )


def branch_gone(branch: str, head: str) -> str:
    return (
        f"The branch {branch} was renamed or deleted. "
        f"`git branch {shlex.quote(branch)} {head[:12]}` puts it back, with all that had landed."
    )
