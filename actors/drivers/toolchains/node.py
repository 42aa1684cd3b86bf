"""Set-up and checks for a Node project, with or without workspaces."""

import fnmatch
import posixpath
import re
from typing import NamedTuple

from duscode.actors.drivers.toolchains.hazards import hazard
from duscode.actors.drivers.toolchains.practice import Practice, load_yaml
from duscode.actors.drivers.toolchains.project import (
    Documents,
    Project,
    Proposal,
    argument,
    join,
    strings,
    table,
)
from duscode.actors.drivers.toolchains.scripts import follow

MANIFESTS = ("package.json",)
MAX_WORKSPACES = 200
_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
}
_SCRIPTS = {
    "test": ("test", "test:ci", "test:run", "test:unit"),
    "lint": ("lint", "lint:check", "lint:ci"),
    "typecheck": ("typecheck", "type-check", "check-types", "check:types", "test:types", "tsc"),
    "format": ("format:check", "fmt:check", "check-format", "check:format", "prettier:check"),
}
_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "workspaces")


class _Manager(NamedTuple):
    locked: str
    unlocked: str
    in_workspaces: str | None
    """Runs a script in every workspace that has it, going on after a failure where it can."""
    remedy: str


_MANAGERS = {
    "npm": _Manager(
        "npm ci --no-audit --no-fund",
        "npm install --no-package-lock --no-audit --no-fund",
        "npm run --workspaces --if-present",
        "get Node.js from https://nodejs.org",
    ),
    "pnpm": _Manager(
        "pnpm install --frozen-lockfile",
        "pnpm install --no-lockfile",
        "pnpm -r --no-bail --stream run",
        "get it with `npm install -g pnpm`",
    ),
    "yarn": _Manager(
        "yarn install --frozen-lockfile",
        "yarn install --no-lockfile",
        None,
        "get it with `corepack enable`",
    ),
    "berry": _Manager(
        "yarn install --immutable",
        "yarn install --no-immutable && rm -f yarn.lock",
        "yarn workspaces foreach --all --topological run",
        "get it with `corepack enable`",
    ),
}


def workspace_patterns(documents: Documents, folder: str) -> list[str]:
    declared = documents.json(join(folder, "package.json")).get("workspaces")
    by_pnpm = documents.parsed(join(folder, "pnpm-workspace.yaml"), load_yaml).get("packages")
    return strings(by_pnpm) or strings(table(declared).get("packages", declared))


def propose(project: Project, practice: Practice, folder: str) -> Proposal | None:
    manifest = project.first(folder, *MANIFESTS)
    return _Node(project, practice, folder, manifest).propose() if manifest else None


class _Node:
    def __init__(self, project: Project, practice: Practice, folder: str, manifest: str) -> None:
        self._project, self._practice, self._folder = project, practice, folder
        self._manifest, self._package = manifest, project.json(manifest)
        self._proposal = Proposal("node", folder)
        declared, _, version = "".join(strings(self._package.get("packageManager"))).partition("@")
        known = [name for name, tool in _LOCKFILES.items() if declared in (tool, "")]
        self._marker = project.first(folder, *known)
        by_file = _LOCKFILES[posixpath.basename(self._marker)] if self._marker else "npm"
        self._tool = declared or by_file
        berry = project.first(folder, ".yarnrc.yml") or version[:2] not in ("", "1.")
        self._manager = _MANAGERS.get("berry" if self._tool == "yarn" and berry else self._tool)
        self._members = self._workspaces()

    def propose(self) -> Proposal:
        proposal, manager = self._proposal, self._manager
        if not manager or (not self._marker and self._project.first(self._folder, "bun.lock")):
            proposal.notes.append(
                f"{self._manifest} was left out, because only npm, pnpm and yarn are detected: "
                "name its `setup` and `checks` in .duscode/config.json."
            )
            return proposal
        if not self._project.has_tool(self._tool):
            return proposal.lacks(self._tool, self._marker or self._manifest, manager.remedy)
        if self._marker and not self._marker.endswith("pnpm-workspace.yaml"):
            proposal.install(manager.locked, f"{self._marker} exists")
        elif self._members or any(self._package.get(key) for key in _NEEDS):
            proposal.install(manager.unlocked, f"{self._manifest} has dependencies but no lockfile")
        proposal.programs = {"tsc", *table(self._package, "devDependencies")}
        for check, names in _SCRIPTS.items():
            self._choose(check, names, manager)
        self._build()
        return proposal

    def _choose(self, check: str, names: tuple[str, ...], manager: _Manager) -> None:
        at_root = [name for name in names if name in self._scripts(self._folder)]
        at_root.sort(key=lambda name: not self._stated(name))
        for name in at_root:
            if self._fit(name, [self._folder]):
                stated = self._stated(name)
                because = f"{stated} runs it" if stated else f"{self._manifest} has that script"
                self._offer(check, f"{self._tool} run {name}", because, name, [self._folder])
                return
        for name in names:
            members = [each for each in self._members if name in self._scripts(each)]
            if members and self._fit(name, members):
                each_one = " && ".join(f"yarn --cwd {self._inside(m)} run {name}" for m in members)
                command = f"{manager.in_workspaces} {name}" if manager.in_workspaces else each_one
                because = f"{join(members[0], 'package.json')} is a workspace with that script"
                self._offer(check, command, because, name, members)
                return

    def _offer(self, check: str, command: str, because: str, name: str, folders: list[str]) -> None:
        scripts = (follow(self._project, f"npm run {name}", folder).text for folder in folders)
        # These runners watch for changes unless they are told that this is CI.
        watches = any(re.search(r"vitest(?! run)|-scripts test|craco test", s) for s in scripts)
        self._proposal.check(
            check,
            f"export CI=true && {command}"
            if watches and "&&" in command
            else f"{'CI=true ' * watches}{command}",
            because,
        )

    def _build(self) -> None:
        """Where the project builds before it tests, the tests may import what was built."""
        checks = self._proposal.checks
        source = self._stated("build") if "build" in self._scripts(self._folder) else None
        if not source or not self._fit("build", [self._folder]):
            return
        if self._members and "test" in checks:
            checks["test"] = f"{self._tool} run build && {checks['test']}"
            self._proposal.sources["test"] += f", and {source} builds the workspaces"
        else:
            self._proposal.check("build", f"{self._tool} run build", f"{source} runs it")

    def _fit(self, name: str, folders: list[str]) -> bool:
        for folder in folders:
            if problem := hazard(follow(self._project, f"npm run {name}", folder)):
                if len(folders) > 1 and problem == "runs nothing":
                    continue
                self._proposal.notes.append(
                    f"The `{name}` script of {join(folder, 'package.json')} was left out, "
                    f"because it {problem}."
                )
                return False
        return True

    def _stated(self, name: str) -> str | None:
        return self._practice.source_of(self._folder, rf"(npm|pnpm|yarn)( run)? {re.escape(name)}")

    def _scripts(self, folder: str) -> dict[str, object]:
        return table(self._project.json(join(folder, "package.json")), "scripts")

    def _inside(self, member: str) -> str:
        return argument(posixpath.relpath(member, self._folder or "."))

    def _workspaces(self) -> list[str]:
        patterns = workspace_patterns(self._project, self._folder)
        if not patterns:
            return []
        paths = (p for p in self._project.below(self._folder) if p.endswith("/package.json"))
        members = [each for each in map(posixpath.dirname, paths) if _is_member(each, patterns)]
        return [join(self._folder, member) for member in members[:MAX_WORKSPACES]]


def _is_member(folder: str, patterns: list[str]) -> bool:
    def matches(pattern: str) -> bool:
        pattern = posixpath.normpath(pattern.lstrip("!"))
        same_depth = "**" in pattern or pattern.count("/") == folder.count("/")
        return same_depth and fnmatch.fnmatchcase(folder, pattern)

    matching = list(filter(matches, patterns))
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
