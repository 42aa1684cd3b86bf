"""Reads TAP, and both formats of Node's own test runner."""

import re

from duscode.actors.drivers.toolchains.reports.runners.javascript import COVERAGE_MISSED
from duscode.actors.drivers.toolchains.reports.runners.tally import Case, Outcome, Tally

_INFO = "\N{INFORMATION SOURCE}"
_MARKS: dict[str, Outcome] = {"✔": "passed", "✖": "failed", "\N{SMALL HYPHEN-MINUS}": "skipped"}
_MARK = "".join(_MARKS)
_RESULT = re.compile(r"( *)(not ok|ok) \d+(?: -)? ?(.*?)(?: # ((?i:skip|todo)).*| # time=.*)?$")
_SPEC_RESULT = re.compile(rf"( *)([{_MARK}▶⚠]) (.*?)(?: \([\d.]+ms\))?( # .*)?$")
_TOTAL = re.compile(rf"[#{_INFO}] (tests|pass|fail|cancelled|skipped|todo) +(\d{{1,12}})$")
_TROUBLE = rf" *Bail out!|[#{_INFO}] Error: | *failureType: 'hookFailed'|{COVERAGE_MISSED}"
_FILE = re.compile(r"[^\s:]+\.[cm]?[jt]sx?$")


class Tap(Tally):
    programs = r"(node|tsx) (.* )?--test( |$)|(tap|tape|bats)( |$)"
    lines = (
        rf" *((not )?ok \d|# Subtest: |[{_MARK}▶⚠] |type: 'suite'|failureType: )"
        rf"|1\.\.\d|[#{_INFO}] |{_TROUBLE}"
    )
    stops_early = r"(?<!no-)\bbail\b|\s-b\b|--abort"

    def __init__(self) -> None:
        super().__init__()
        self.by_node = False
        self._open: list[tuple[int, str]] = []
        self._last: Case | None = None
        self._seen = self._plan = 0
        self._repeated: int | None = None
        self._in_spec = self._in_suite = False
        self._own_totals = False
        self._counted = {"passed": 0, "failed": 0, "skipped": 0}

    @property
    def accounted_for(self) -> bool:
        """The closing list of failures also has the suites that failed by themselves."""
        return super().accounted_for and (not self._in_spec or (self._repeated or 0) == self.failed)

    def read(self, line: str) -> None:
        if re.match(_TROUBLE, line):
            self.sound = False
        elif total := _TOTAL.match(line):
            self._total(total[1], int(total[2]), spec=line[0] == _INFO)
        elif line.lstrip().startswith("# Subtest: "):
            indent = line.index("#")
            self._open = [*self._parents(indent), (indent, line[indent + 11 :])]
        elif result := _RESULT.match(line):
            outcome: Outcome = "passed" if result[2] == "ok" else "failed"
            self._result(len(result[1]), result[3], "skipped" if result[4] else outcome)
            self._seen += not result[1]
        elif plan := re.match(r"1\.\.(\d{1,12})$", line):
            self._plan = int(plan[1])
        elif line.strip() == "type: 'suite'" and self._last:
            self.outcomes.pop(self._last, None)
            self._in_suite = True
        elif line.lstrip().startswith("failureType: "):
            self.sound &= not self._in_suite or "subtestsFailed" in line
        elif line == "✖ failing tests:":
            self._repeated = 0
        elif self._repeated is not None:
            self._repeated += line.startswith("✖ ")
        elif result := _SPEC_RESULT.match(line):
            self._spec(len(result[1]), result[2], result[3], directive=bool(result[4]))
        if self._plan and self._plan == self._seen:
            self._plan = self._seen = 0
            self.ends += 1
            self._set_totals()

    def _spec(self, indent: int, mark: str, name: str, *, directive: bool) -> None:
        if (indent, name) in self._open:
            self._open = self._parents(indent)
        elif mark == "▶":
            self._open = [*self._parents(indent), (indent, name)]
        else:
            self._result(indent, name, "skipped" if directive else _MARKS.get(mark, "skipped"))

    def _result(self, indent: int, name: str, outcome: Outcome) -> None:
        self._open, self._in_suite = self._parents(indent), False
        self._last = Case(" > ".join([*(title for _, title in self._open), name]))
        if not indent and _FILE.match(name):
            # Node names a file only when it holds no test, or its process failed.
            self.sound &= outcome != "failed"
            self._last = Case("", name)
        self._counted[outcome] += 1
        self.record(self._last, outcome)

    def _parents(self, indent: int) -> list[tuple[int, str]]:
        return [each for each in self._open if each[0] < indent]

    def _set_totals(self) -> None:
        """Plain TAP has no totals but its plan."""
        if not self._own_totals:
            self.ran = self.failed = self.skipped = 0
            self.add_totals(**self._counted)

    def _total(self, word: str, number: int, *, spec: bool) -> None:
        if not self._own_totals:
            self._own_totals, self.ran, self.failed, self.skipped = True, 0, 0, 0
        self._in_spec |= spec
        self.by_node |= word == "cancelled"
        self.ends += spec and word == "tests"
        self.sound &= word != "cancelled" or not number
        skipped = word in ("skipped", "todo")
        self.add_totals(number * (word == "pass"), number * (word == "fail"), number * skipped)
