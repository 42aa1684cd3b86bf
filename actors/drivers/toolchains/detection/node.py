"""Set-up and checks for a Node project, with or without workspaces."""

import posixpath
import re
from typing import NamedTuple

from duscode.actors.drivers.toolchains.detection.hazards import RUNS_NOTHING, hazard
from duscode.actors.drivers.toolchains.detection.practice import Practice
from duscode.actors.drivers.toolchains.project import (
    Project,
    Proposal,
    argument,
    join,
    strings,
    table,
)
from duscode.actors.drivers.toolchains.scripts import Script, follow

MANIFESTS = ("package.json",)
MARKERS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
    ".yarnrc.yml": "yarn",
}
"""The files that show which package manager a project uses."""
LOCKFILES = tuple(MARKERS)
_SCRIPTS = {
    "test": ("test", "test:ci", "test:run", "test:unit"),
    "lint": ("lint", "lint:check", "lint:ci", "check:lint"),
    "typecheck": (
        "typecheck",
        "type-check",
        "check-types",
        "check:types",
        "check:type",
        "test:types",
        "tsc",
    ),
    "format": ("format:check", "fmt:check", "check-format", "check:format", "prettier:check"),
}
_ACROSS = {
    "npm": ("npm --workspaces --if-present", "--workspace"),
    "pnpm": ("pnpm -r --no-bail --stream", "--filter"),
}
_IN_ONE = {"yarn": "yarn --cwd {} run {}", "bun": "bun run --cwd {} {}"}
_BUN_TEST = re.compile(r"[._](test|spec)\.[cm]?[jt]sx?$")
_DELEGATES = re.compile(r"\b(turbo|lerna|nx|workspaces)\b|pnpm.* (-r|--recursive)\b")
_WATCHES_OUTSIDE_CI = re.compile(r"vitest(?! run)|-scripts test|craco test")
_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "workspaces")


class _Manager(NamedTuple):
    locked: str
    unlocked: str | None
    """None if the tool runs no script without its lockfile."""
    remedy: str


_MANAGERS = {
    "npm": _Manager(
        "npm ci --no-audit --no-fund",
        "npm install --no-package-lock --no-audit --no-fund",
        "get Node.js from https://nodejs.org",
    ),
    "pnpm": _Manager(
        "pnpm install --frozen-lockfile",
        "pnpm install --no-lockfile",
        "get it with `npm install -g pnpm`",
    ),
    "yarn": _Manager(
        "yarn install --frozen-lockfile",
        "yarn install --no-lockfile",
        "get it with `corepack enable`",
    ),
    "berry": _Manager("yarn install --immutable", None, "get it with `corepack enable`"),
    "bun": _Manager(
        "bun install --frozen-lockfile", "bun install --no-save", "get it from https://bun.sh"
    ),
}


def propose(project: Project, practice: Practice, folder: str) -> Proposal | None:
    manifest = project.first(folder, *MANIFESTS)
    return _Node(project, practice, folder, manifest).propose() if manifest else None


class _Node:
    def __init__(self, project: Project, practice: Practice, folder: str, manifest: str) -> None:
        self._project, self._practice, self._folder = project, practice, folder
        self._manifest, self._package = manifest, project.json(manifest)
        self._proposal = Proposal("node", folder)
        declared, _, version = "".join(strings(self._package.get("packageManager"))).partition("@")
        known = [name for name, tool in MARKERS.items() if declared in (tool, "")]
        known.sort(key=lambda name: not project.has_tool(MARKERS[name]))
        self._marker = project.first(folder, *known)
        by_file = MARKERS[posixpath.basename(self._marker)] if self._marker else "npm"
        self._tool = declared or by_file
        berry = project.first(folder, ".yarnrc.yml") or version[:2] not in ("", "1.")
        self._manager = _MANAGERS.get("berry" if self._tool == "yarn" and berry else self._tool)
        self._members = project.members(folder, "package.json", project.workspace_patterns(folder))

    def propose(self) -> Proposal:
        proposal, manager = self._proposal, self._manager
        if not manager:
            return self._left_out("only npm, pnpm, yarn and Bun are detected: name its `checks`")
        if not self._project.has_tool(self._tool):
            return proposal.lacks(self._tool, self._marker or self._manifest, manager.remedy)
        if self._marker and not self._marker.endswith(("pnpm-workspace.yaml", ".yarnrc.yml")):
            proposal.install(manager.locked, f"{self._marker} exists")
        elif not manager.unlocked:
            return self._left_out("this yarn needs a lockfile: commit yarn.lock")
        elif self._members or any(self._package.get(key) for key in _NEEDS):
            proposal.install(manager.unlocked, f"{self._manifest} has dependencies but no lockfile")
        proposal.programs = {"tsc", *table(self._package, "devDependencies")}
        for check, names in _SCRIPTS.items():
            self._choose(check, names)
        self._buns_own_runner()
        self._build()
        return proposal

    def _left_out(self, why: str) -> Proposal:
        self._proposal.notes.append(f"{self._manifest} was left out, because {why}.")
        return self._proposal

    def _buns_own_runner(self) -> None:
        scripted = "test" in self._proposal.checks or "test" in self._scripts(self._folder)
        paths = self._project.below(self._folder) if self._tool == "bun" and not scripted else ()
        if test := next(filter(_BUN_TEST.search, paths), None):
            self._proposal.check("test", "bun test", f"{join(self._folder, test)} holds tests")

    def _choose(self, check: str, names: tuple[str, ...]) -> None:
        at_root = [name for name in names if name in self._scripts(self._folder)]
        for name in sorted(at_root, key=lambda name: not self._is_practised(name)):
            if not self._better_run_directly(name) and self._fit(name, self._folder):
                stated = self._stated(name)
                because = f"{stated} runs it" if stated else f"{self._manifest} has that script"
                command = f"{self._variables(name, [self._folder])}{self._tool} run {name}"
                self._proposal.check(check, command, because)
                return
        for name in names:
            having = [each for each in self._members if name in self._scripts(each)]
            if fit := [each for each in having if self._fit(name, each)]:
                because = f"{join(fit[0], 'package.json')} is a workspace with that script"
                self._proposal.check(check, self._across(name, fit, every=fit == having), because)
                return

    def _is_practised(self, name: str) -> bool:
        """Whether the project runs the script, or runs several of the scripts that it chains."""
        text = str(self._scripts(self._folder)[name])
        parts = set(re.findall(rf"(?<![\w:-]){re.escape(name)}:[\w:-]+", text))
        return bool(self._stated(name)) or sum(bool(self._stated(part)) for part in parts) > 1

    def _better_run_directly(self, name: str) -> bool:
        """Whether the root's script hands over to the workspaces, and doing so directly is better.

        It is, if the script would stop at the first failure, or would start an unfit script.
        """
        script = str(self._scripts(self._folder)[name])
        across = rf"p?npm( run| -r| --recursive| --workspaces| --if-present| {re.escape(name)})+"
        if self._members and re.fullmatch(across, script):
            return True
        members = self._members if _DELEGATES.search(script) else []
        problems = {hazard(self._follow(name, member)) for member in members}
        return bool(problems - {None, RUNS_NOTHING})

    def _across(self, name: str, members: list[str], *, every: bool) -> str:
        """Runs the script in these workspaces, going on after a failure where the tool can."""
        variables = self._variables(name, members)
        paths = [argument(f"./{posixpath.relpath(m, self._folder or '.')}") for m in members]
        if in_one := _IN_ONE.get(self._tool):
            return " && ".join(variables + in_one.format(path, name) for path in paths)
        command, option = _ACROSS[self._tool]
        chosen = "" if every else "".join(f" {option}={path}" for path in paths)
        return f"{variables}{command}{chosen} run {name}"

    def _variables(self, name: str, folders: list[str]) -> str:
        scripts = (self._follow(name, folder).text for folder in folders)
        return "CI=true " if any(map(_WATCHES_OUTSIDE_CI.search, scripts)) else ""

    def _build(self) -> None:
        """Workspaces import what the others built. With no tests, the build is the check."""
        checks, command = self._proposal.checks, f"{self._tool} run build"
        source = self._stated("build") if "build" in self._scripts(self._folder) else None
        if not source or ("test" in checks and not self._members):
            return
        if "test" not in checks:
            if self._fit("build", self._folder):
                self._proposal.check("build", command, f"{source} runs it")
        elif not self._builds(checks["test"]) and self._fit("build", self._folder):
            checks["test"] = f"{command} && {checks['test']}"
            self._proposal.sources["test"] += f", and {source} builds the workspaces"

    def _builds(self, command: str) -> bool:
        return "run build" in follow(self._project, command, self._folder).text

    def _fit(self, name: str, folder: str) -> bool:
        if problem := hazard(self._follow(name, folder)):
            self._proposal.notes.append(
                f"The `{name}` script of {join(folder, 'package.json')} was left out, "
                f"because it {problem}."
            )
        return not problem

    def _follow(self, name: str, folder: str) -> Script:
        return follow(self._project, f"npm run {name}", folder)

    def _stated(self, name: str) -> str | None:
        runs = r"((npm|pnpm|yarn)( run)?|bun run)"
        return self._practice.source_of(self._folder, f"{runs} {re.escape(name)}")

    def _scripts(self, folder: str) -> dict[str, object]:
        return table(self._project.json(join(folder, "package.json")), "scripts")
