"""Sorts the lines of a log by workspace, and hands each to the runners' readers."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from duscode.actors.drivers.toolchains.reports.runners.tally import Tally

MAX_SECTIONS = 1_000
_PNPM_START = re.compile(r"(\S+) ([\w:.-]+)\$ ")
_NPM_START = re.compile(r"(?:>|npm notice run) (@?[^@\s]+)@\S* ([\w:.-]+)(?: /.*)?$")
_NPM_FAILED = re.compile(r"npm (error|ERR!) Lifecycle script `.*` failed")
_NPM_NAMES = re.compile(r"npm (error|ERR!) workspace (@?[^@\s]+)$")
_PNPM_FAILED = re.compile(r"Summary: (\d{1,12}) fails?, \d+ pass")


class Section:
    """The output of one workspace's script, or all that belongs to none."""

    def __init__(self, runners: Sequence[type[Tally]], script: str = "") -> None:
        self.script = script
        self.tallies = [runner() for runner in runners]
        self._readers = [(tally, re.compile(tally.lines).match) for tally in self.tallies]
        self._wanted = re.compile("|".join(runner.lines for runner in runners)).match
        self._attentive = False

    def read(self, line: str) -> None:
        if self._attentive or self._wanted(line):
            self._attentive = False
            for tally, wanted in self._readers:
                if tally.attentive or wanted(line):
                    tally.read(line)
                    self._attentive |= tally.attentive


class Sections:
    def __init__(
        self, runners: Sequence[type[Tally]], folders: Mapping[str, str], scripts: Collection[str]
    ) -> None:
        """`folders` gives each workspace's folder by its package name.

        `scripts` holds the name of the script that they run.
        """
        self._runners, self._folders, self._scripts = runners, folders, scripts
        self.main = Section(runners)
        self.workspaces: dict[str, Section] = {}
        self.failed_workspaces = 0
        """As the package manager counts them. pnpm counts only if it did not stop early."""

    def read(self, lines: Iterable[str]) -> None:
        current = self.main
        for line in lines:
            folder, _, rest = line.partition(" ")
            section = self.workspaces.get(folder)
            if section and rest.startswith(f"{section.script}:"):
                section.read(rest[len(section.script) + 2 :])
            elif "$ " in rest and (start := _PNPM_START.match(line)):
                self._start(start[1], start[2])
            elif folder not in (">", "npm", "Summary:"):
                current.read(line)
            elif (start := _NPM_START.match(line)) and start[1] in self._folders:
                current = self._start(self._folders[start[1]], start[2])
            elif folder == ">" and rest in self._scripts:
                # npm names a package that has no version only once its script has failed.
                current = self._start(f"workspace-{len(self.workspaces)}", rest)
            elif named := _NPM_NAMES.match(line):
                self._rename(current, named[2])
            elif failed := _PNPM_FAILED.match(line):
                self.failed_workspaces += int(failed[1])
            elif _NPM_FAILED.match(line):
                self.failed_workspaces += 1

    def _rename(self, section: Section, package: str) -> None:
        if package in self._folders and section is not self.main:
            self.workspaces = {f: s for f, s in self.workspaces.items() if s is not section}
            self.workspaces[self._folders[package]] = section

    def _start(self, folder: str, script: str) -> Section:
        if folder not in self.workspaces and len(self.workspaces) >= MAX_SECTIONS:
            return self.main
        section = self.workspaces.setdefault(folder, Section(self._runners))
        section.script = script
        return section
