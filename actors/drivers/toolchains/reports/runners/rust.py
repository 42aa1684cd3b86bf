"""Reads the logs of `cargo test` and `cargo nextest`."""

import re
from collections import Counter

from duscode.actors.drivers.toolchains.reports.runners.tally import Case, Outcome, Tally, counts

_BINARY = re.compile(r" +Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]+\)$| +Doc-tests (\S+)$")
_RESULT = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|ignored)\b")
_TROUBLE = r"error: could not compile|  process didn't exit successfully"


class Cargo(Tally):
    programs = r"cargo (\+\S+ )?test( |$)"
    lines = rf" +(Running|Doc-tests) |test |failures:$|error: \d+ target|{_TROUBLE}"

    def __init__(self) -> None:
        super().__init__()
        self._binary = ""
        self._results: dict[str, Outcome] = {}
        self._failures: list[str] = []
        self._failed_binaries: set[str] = set()
        self._went_on = False

    @property
    def accounted_for(self) -> bool:
        """Cargo stops at the first binary that fails, unless it ends by counting them."""
        return super().accounted_for and (self._went_on or not self.failed)

    def read(self, line: str) -> None:
        if self.attentive and line.startswith("    "):
            self._failures.append(line.strip())
            return
        self.attentive = line == "failures:"
        if self.attentive:
            self._failures = []
        elif binary := _BINARY.match(line):
            self._binary = f"{binary[3]}(doc)" if binary[3] else f"{binary[2]}({binary[1]})"
        elif line.startswith("test result: "):
            self._close(counts(line))
        elif result := _RESULT.match(line):
            self._results[result[1]] = "passed" if result[2] == "ok" else "skipped"
        elif targets := re.match(r"error: (\d{1,12}) targets? failed", line):
            self._went_on = int(targets[1]) == len(self._failed_binaries)
        elif re.match(_TROUBLE, line):
            self.sound = False

    def _close(self, count: dict[str, int]) -> None:
        self._results |= dict.fromkeys(self._failures, "failed")
        self._failed_binaries |= {self._binary} if self._failures else set()
        seen: Counter[str] = Counter()
        for name in sorted(self._results, key=lambda name: (len(name), name)):
            # A doctest is named by its line, which moves. Its place among its item's does not.
            stable = re.sub(r" \(line \d+\).*", "", name)
            seen[stable] += 1
            stable += f" #{seen[stable]}" if seen[stable] > 1 else ""
            self.record(Case(f"{self._binary}::{stable}".lstrip(":")), self._results[name])
        self.add_totals(count.get("passed", 0), count.get("failed", 0), count.get("ignored", 0))
        self._results, self._failures, self.ends = {}, [], 1


_STATUS = r" *(?:TRY \d+ )?([A-Z][A-Z+ -]*?) \[[ \d.]*s?\] (?:\([ \d/─]+\) )?(\S+) (\S.*)"
_NEXTEST_WORDS: dict[str, Outcome] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}


class Nextest(Tally):
    programs = r"cargo (\+\S+ )?nextest r(un)?( |$)"
    lines = r" *(TRY \d+ )?([A-Z][A-Z+ -]*|Summary) \["

    def read(self, line: str) -> None:
        if summary := re.match(r" +Summary \[.*?\] (\d+/)?(\d{1,12}) tests? run: (.*)", line):
            count = counts(summary[3])
            passed = count.get("passed", 0)
            self.add_totals(passed, int(summary[2]) - passed, count.get("skipped", 0))
            self.sound &= not summary[1]
            self.ends += 1
        elif (found := re.match(_STATUS, line)) and found[1] not in ("START", "SLOW", "RETRY"):
            case = Case(f"{found[2]}::{found[3]}")
            # A test that is tried again takes the outcome of its last try.
            self.outcomes.pop(case, None)
            self.record(case, _NEXTEST_WORDS.get(found[1], "failed"))
