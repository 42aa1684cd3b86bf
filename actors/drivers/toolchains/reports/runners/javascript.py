"""Reads the logs of jest, vitest, mocha and Bun."""

import re

from duscode.actors.drivers.toolchains.reports.runners.tally import Case, Outcome, Tally, counts

COVERAGE_MISSED = r"ERROR: Coverage for|Jest: "
_BAIL = r"(?<!no-)\bbail\b(?![\"']?\s*[:=]\s*(false|0))|\s-b\b"
_DURATION = re.compile(r" \(?\d[\d.]* ?m?s(, \d+ MB heap size)?\)?$")
_JEST_FILE = re.compile(r" ?(PASS|FAIL) ++(?:(.*\S) ++)?(\S+\.\w+)$")
_JEST_STEP = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "


class _Outline:
    """Turns indented headings into the path of each test below them."""

    def __init__(self) -> None:
        self._headings: list[tuple[int, str]] = []

    def path(self, line: str, name: str, *, heading: bool = False) -> list[str]:
        indent = len(line) - len(line.lstrip())
        self._headings = [each for each in self._headings if each[0] < indent]
        path = [*(title for _, title in self._headings), name]
        self._headings += [(indent, name)] if heading else []
        return path


class Jest(Tally):
    programs = r"jest( |$)|(react-scripts|craco) test( |$)"
    lines = rf" ?(PASS|FAIL) |  ● |Test Suites: |Tests: |Snapshots: |{COVERAGE_MISSED}"

    def __init__(self) -> None:
        super().__init__()
        self._file = self._project = ""
        self._file_failed = False
        self._outline = _Outline()

    def read(self, line: str) -> None:
        listing, self.attentive = self.attentive, False
        if header := _JEST_FILE.match(_DURATION.sub("", line)):
            self._file_failed, self._file = header[1] == "FAIL", header[3]
            self._project = f"[{header[2]}] " if header[2] else ""
            self._outline, self.attentive = _Outline(), True
        elif line.startswith("  ● "):
            self._failure(line[4:])
        elif line.startswith("Test Suites: "):
            count = counts(line)
            total = count.get("total", 0)
            self.sound &= count.get("of", total) + count.get("skipped", 0) >= total
        elif line.startswith("Tests: "):
            count = counts(line)
            skipped = count.get("skipped", 0) + count.get("todo", 0)
            self.add_totals(count.get("passed", 0), count.get("failed", 0), skipped)
            self.ends += "total" in count
        elif re.match(COVERAGE_MISSED, line):
            self.sound = False
        elif listing and line.startswith("  "):
            self._listed(line)

    def _failure(self, title: str) -> None:
        if title == "Test suite failed to run":
            self.sound = False
            self.record(Case("", self._file), "failed")
        elif title != "Console" and self._file_failed:
            self.record(
                Case(self._project + title.replace(_JEST_STEP, " > "), self._file), "failed"
            )

    def _listed(self, line: str) -> None:
        self.attentive = True
        mark, _, name = _DURATION.sub("", line).strip().partition(" ")
        if mark not in ("✓", "✕", "○", "✎"):
            self._outline.path(line, line.strip(), heading=True)
        elif mark != "✕":
            path = self._outline.path(line, name if mark == "✓" else name.partition(" ")[2])
            case = Case(self._project + " > ".join(path), self._file)
            self.record(case, "passed" if mark == "✓" else "skipped")


_VITEST_CASE = re.compile(
    r" ++(FAIL|✓|↓) ++(?:\|?([^>]{0,200}?)\|? ++)??([^\s|]+\.\w+)(?: > (.*)| \[ .* \])$"
)
_VITEST_MARKS: dict[str, Outcome] = {"FAIL": "failed", "✓": "passed", "↓": "skipped"}


class Vitest(Tally):
    programs = r"vitest( |$)"
    lines = rf" +(FAIL|✓|↓|Test Files|Tests|Errors) |⎯+ (Failed Suites|Unhandled)|{COVERAGE_MISSED}"
    stops_early = _BAIL
    configs = tuple(
        f"{n}.config.{e}" for n in ("vitest", "vite") for e in ("ts", "js", "mts", "mjs")
    )

    def read(self, line: str) -> None:
        if found := _VITEST_CASE.match(_DURATION.sub("", line) if "✓" in line[:4] else line):
            project = f"[{found[2]}] " if found[2] else ""
            self.record(
                Case(project + found[4] if found[4] else "", found[3]), _VITEST_MARKS[found[1]]
            )
        elif totals := re.match(r" +(Test Files|Tests)  (.*)\((\d{1,12})\)$", line):
            parts = re.findall(r"(\d{1,12}) ([a-z]+)", totals[2])
            self.sound &= sum(int(number) for number, _ in parts) == int(totals[3])
            if totals[1] == "Tests":
                count = counts(totals[2])
                skipped = sum(count.get(word, 0) for word in ("skipped", "todo", "expected"))
                self.add_totals(count.get("passed", 0), count.get("failed", 0), skipped)
                self.ends += 1
        elif re.match(rf" +Errors  \d|⎯+ (Failed Suites|Unhandled)|{COVERAGE_MISSED}", line):
            self.sound = False


class Mocha(Tally):
    """Names the failures only: the list above them is mixed with what the tests print."""

    programs = r"_?mocha( |$)"
    lines = rf"  \d+ (passing|pending|failing)|  \d+\) | +Uncaught |{COVERAGE_MISSED}"
    stops_early = _BAIL
    configs = (
        *(f".mocharc.{end}" for end in ("js", "cjs", "json", "jsonc", "yml", "yaml")),
        "package.json",
        "test/mocha.opts",
    )

    def __init__(self) -> None:
        super().__init__()
        self._next = 0
        self._titles: list[str] = []

    def read(self, line: str) -> None:
        if total := re.match(r"  (\d{1,12}) (passing \(|pending$|failing$)", line):
            number, word = int(total[1]), total[2][:7]
            self.add_totals(*(number * (word == w) for w in ("passing", "failing", "pending")))
            self.ends += word == "passing"
            self._next = int(word == "failing")
        elif re.match(rf" {{5}}Uncaught |{COVERAGE_MISSED}", line):
            # An error that is thrown after its test has passed ends the run.
            self.sound = False
        elif self.attentive:
            self._title(line.strip())
        elif self._next and line.startswith(f"  {self._next}) "):
            self._next += 1
            self._titles = []
            self._title(line.partition(") ")[2])

    def _title(self, text: str) -> None:
        self._titles.append(text)
        self.attentive = not text.endswith(":") and len(self._titles) < 50
        if not self.attentive:
            name = " > ".join(self._titles).removesuffix(":")
            self.sound &= not re.search(r'"(before|after) (all|each)" hook|Uncaught error', name)
            self.record(Case(name), "failed")


_BUN_CASE = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$")
_BUN_MARKS: dict[str, Outcome] = {"pass": "passed", "fail": "failed"}


class Bun(Tally):
    programs = r"bun test( |$)"
    lines = r"\([a-z]{4}\) |\S.*\.[cm]?[jt]sx?:$| *\d+ [a-z]|Ran \d+ tests? across |Bailed out"
    stops_early = r"\bbail\b|coverageThreshold"
    configs = ("bunfig.toml",)

    def __init__(self) -> None:
        super().__init__()
        self._file = ""

    def read(self, line: str) -> None:
        if (found := _BUN_CASE.match(line)) and self._file:
            self.sound &= not found[2].endswith("(unnamed)")  # A hook failed.
            self.record(Case(found[2], self._file), _BUN_MARKS.get(found[1], "skipped"))
        elif re.match(r"\d+ tests? (failed|skipped|todo):$", line):
            self._file = ""  # A long run repeats these at its end, without their files.
        elif total := re.match(r" +(\d{1,12}) (pass|fail|skip|todo)$", line):
            self.add(_BUN_MARKS.get(total[2], "skipped"), int(total[1]))
        elif re.match(r" +\d+ errors?$|Bailed out", line):
            self.sound = False
        elif line.startswith("Ran "):
            self.ends += 1
        elif line.endswith(":"):
            self._file = line[:-1].removeprefix("::group::")
