"""Sorts a failed job by its trimmed log, so that a fix round is spent only on the code."""

import re
from typing import Literal

from msgspec import Struct

from duscode.protocol.wording import one_line


class Triage(Struct, frozen=True):
    kind: Literal["code", "flaky", "environment", "preexisting", "unclear"]
    reason: str


def _lines(*patterns: str) -> re.Pattern[str]:
    return re.compile(f"^.*?(?:{'|'.join(patterns)}).*$", re.M)


_RUNNER_BROKE = _lines(
    r"No space left on device|runner has received a shutdown signal",
    r"lost communication with the server|Job failed \(system failure\)",
    r"Cannot connect to the Docker daemon|exceeded memory limit|toomanyrequests",
)
_WRONG_CODE = _lines(
    r"AssertionError|^E +assert |^[ \t]*Expected:? |assertion (?:`.*` )?failed",
    r"\b(?:Syntax|Indentation|Name|Type|Attribute|Import|ModuleNotFound|Reference|Key)Error\b",
    r"error TS\d+|^error\[E\d+\]|^\S+:\d+(?::\d+)?: (?:error: |[A-Z]+\d+ )|^\S+\.go:\d+:\d+: ",
    r"^Found \d+ errors?|✖ \d+ problems?|[Ww]ould reformat|Code style issues|^Diff in ",
    r"ERR_PNPM_OUTDATED_LOCKFILE|lock ?file .*needs to be updated|package-lock.json.* in sync",
)
_NETWORK = _lines(
    r"Temporary failure (?:in name resolution|resolving)|Could not resolve host|EAI_AGAIN",
    r"ECONNRESET|ETIMEDOUT|Connection reset by peer|Connection timed out|TLS handshake timeout",
    r"Read timed out|i/o timeout|socket hang up|spurious network error|Network is unreachable",
    r"rate limit exceeded|\b(?:429|50[234]):? (?:Too Many|Bad Gateway|Service Unav|Gateway Time)",
    r"Could not get lock /var/lib|unexpected disconnect while reading",
)
_TIMING = _lines(
    r"Address already in use|EADDRINUSE|database is locked|Exceeded timeout of|Test timed? ?out",
    r"Timeout of \d+ ?ms exceeded|Failed: Timeout |context deadline exceeded|\bTimeoutError\b",
)
_FAILED_TEST = re.compile(
    r"^[ \t]*(?:(?:FAILED|ERROR) (\S+\.py\S*)|(?:FAIL|ERROR): (\w+ \(\S+\))|--- FAIL: (\S+)"
    r"|test (\S+) \.\.\. FAILED|● (?!Console)(.+)|FAIL +(\S+ > .+)|not ok \d+ -? ?(.+)"
    r"|✖ (.+) \([\d.]+ms\))",
    re.M,
)
_ANY_ERROR = _lines(r"(?i:\berror\b|\bfail|\bfatal\b)|Error\b")
_VARIES = re.compile(r"0x[0-9a-f]+|\b[0-9a-f]{7,}\b|/tmp/\S+|[\d.]+")
_ABOUT_THE_JOB = re.compile(r"Process completed|Job failed|^\$ |^\+ ")


def triage(excerpt: str, on_default: str | None) -> Triage:
    """`on_default` is the same job's trimmed log, where that fails on the default branch too."""
    tests = _failed_tests(excerpt)
    if found := _RUNNER_BROKE.search(excerpt):
        return _because("environment", "the machine that ran it failed", found)
    wrong = _WRONG_CODE.search(excerpt)
    if not (wrong or tests) and (found := _NETWORK.search(excerpt)):
        return _because("environment", "a download failed", found)
    if on_default is not None and (not on_default or _faults(excerpt) <= _faults(on_default)):
        how = "in the same way" if on_default else "too, but its log there could not be compared"
        return Triage("preexisting", f"it fails on the default branch {how}")
    if wrong:
        return _because("code", "the log shows a fault in the code", wrong)
    if found := _NETWORK.search(excerpt) or _TIMING.search(excerpt):
        return _because("flaky", "it failed on timing or a connection", found)
    if tests:
        return Triage("code", f"a test failed: {one_line(min(tests), 160)}")
    return Triage("unclear", "no rule knows this failure")


def _because(
    kind: Literal["code", "flaky", "environment"], why: str, found: re.Match[str]
) -> Triage:
    return Triage(kind, f"{why}: {one_line(found[0], 160)}")


def _failed_tests(log: str) -> set[str]:
    return {"".join(names).strip() for names in _FAILED_TEST.findall(log)}


def _faults(log: str) -> set[str]:
    """The failed tests or, with none, each line that complains, less what varies between runs."""
    lines = (found[0] for rule in (_WRONG_CODE, _ANY_ERROR) for found in rule.finditer(log))
    said = {_VARIES.sub("", line).strip() for line in lines if not _ABOUT_THE_JOB.search(line)}
    return _failed_tests(log) or said
