"""Reads the logs of pytest, unittest and Django."""

import re

from duscode.actors.drivers.toolchains.reports.runners.tally import Case, Outcome, Tally, counts

_PYTEST_WORDS: dict[str, Outcome] = {
    "PASSED": "passed",
    "XPASS": "passed",
    "FAILED": "failed",
    "ERROR": "failed",
    "SKIPPED": "skipped",
    "XFAIL": "skipped",
}
_WORD = "|".join(_PYTEST_WORDS)
_NODE = r"[^\s:\[][^:]*?(?:::[^\s\[]+(?:\[.*?\])?)?"
_SUMMARY_LINE = re.compile(rf"({_WORD}) ({_NODE})(?: - .*)?$")
_VERBOSE_LINE = re.compile(rf"([^\s:]+::.*?) ({_WORD})(?: \(.*\))? *(?:\[[ \d%/]+\])?$")
_TOTALS = re.compile(r"(?:=+ )?(\d+ [a-z ,\d]+|no tests ran) in [\d.]+ ?s")
_TROUBLE = r"!!!|INTERNALERROR|FAIL Required test coverage|ERROR: Coverage|worker \S+ crashed"


def pytest_case(node_id: str) -> Case:
    file, _, name = node_id.partition("::")
    return Case(name, file)


class Pytest(Tally):
    programs = r"(pytest|py\.test)( |$)"
    lines = rf"=+ |({_WORD}) |\d+ [a-z]+[ ,]|no tests|[^\s:]+::|run-last-failure|{_TROUBLE}"

    def __init__(self) -> None:
        super().__init__()
        self._in_summary = False

    def read(self, line: str) -> None:
        if re.match(rf"{_TROUBLE}|run-last-failure: rerun previous \d+ failures?( \(|$)", line):
            self.sound = False
        elif totals := _TOTALS.match(line):
            self._end(counts(totals[1]))
        elif line.startswith("="):
            self._in_summary = "short test summary info" in line
        elif self._in_summary and (found := _SUMMARY_LINE.match(line)):
            self.sound &= "::" in found[2]
            self.record(pytest_case(found[2]), _PYTEST_WORDS[found[1]])
        elif found := _VERBOSE_LINE.match(line):
            self.record(pytest_case(found[1]), _PYTEST_WORDS[found[2]])

    def _end(self, count: dict[str, int]) -> None:
        def total(*words: str) -> int:
            return sum(count.get(word, 0) for word in words)

        failed = total("failed", "error", "errors")
        self.add_totals(total("passed", "xpassed"), failed, total("skipped", "xfailed"))
        self.ends += 1
        self._in_summary = False


_UNITTEST_CASE = r"(\w+) \(([\w.]+)\)"
_FAILURE = re.compile(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_UNITTEST_CASE}(.*)")
_PROGRESS = re.compile(rf"{_UNITTEST_CASE}( \.\.\. |$)")
_VERDICT = re.compile(r"(?:^|\.\.\. )(ok|skipped ['\"].*|expected failure|FAIL|ERROR)$")
_FIXTURES = ("setUpClass", "setUpModule", "tearDownClass", "tearDownModule")


class Unittest(Tally):
    programs = (
        r"unittest( |$)|(\S*manage\.py|django|django-admin) test( |$)|(\S*/)?test_\w*\.py( |$)"
    )
    lines = r"={70}$|\w+ \([\w.]+\)|Ran \d+ test|Found \d+ test|OK\b|FAILED \("
    stops_early = r"--failf|\s-[a-z]{0,3}f[a-z]{0,3}\b"

    def __init__(self) -> None:
        super().__init__()
        self._running: Case | None = None
        self._found: int | None = None
        self._ran: int | None = None

    def read(self, line: str) -> None:
        if failure := _FAILURE.match(line):
            self.sound &= failure[1] not in _FIXTURES and "unittest.loader" not in failure[2]
            self.record(_case(failure[1], failure[2], failure[3]), "failed")
        elif progress := _PROGRESS.match(line):
            self._running = _case(progress[1], progress[2])
        elif size := re.match(r"(Found|Ran) (\d{1,12}) test", line):
            self._running = None
            self._found, self._ran = (
                (int(size[2]), None) if size[1] == "Found" else (self._found, int(size[2]))
            )
        elif self._ran is not None and re.match(r"(OK|FAILED)( \(|$)", line):
            self._end(self._ran, line)
        if self._running and (verdict := _VERDICT.search(line)):
            if not verdict[1].isupper():
                self.record(self._running, "passed" if verdict[1] == "ok" else "skipped")
            self._running = None
        self.attentive = bool(self._running) or line.startswith("=" * 70)

    def _end(self, ran: int, line: str) -> None:
        count = {key: int(number) for key, number in re.findall(r"(\w[a-z ]*)=(\d{1,12})", line)}
        skipped = count.get("skipped", 0) + count.get("expected failures", 0)
        self.failed += sum(count.get(k, 0) for k in ("failures", "errors", "unexpected successes"))
        self.ran += max(ran - skipped, 0)
        self.skipped += skipped
        self.sound &= self._found is None or ran + skipped >= self._found
        self.ends += 1
        self._found = self._ran = None


def _case(method: str, owner: str, subtest: str = "") -> Case:
    """Python 3.11 began to repeat the method's name after its class."""
    return Case(f"{owner.removesuffix(f'.{method}')}.{method}{subtest}")
