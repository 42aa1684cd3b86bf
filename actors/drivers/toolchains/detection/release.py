"""Finds a project's release audit and its third-party notices check, by their names."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping

from duscode.actors.drivers.toolchains import makefile
from duscode.actors.drivers.toolchains.detection.hazards import hazard
from duscode.actors.drivers.toolchains.detection.node import MARKERS
from duscode.actors.drivers.toolchains.project import Project, ProjectFiles, argument, table
from duscode.actors.drivers.toolchains.scripts import follow

_CHECKING = {"check", "verify", "validate", "lint", "test"}
_NOTICES = {"notice", "notices", "license", "licenses", "licence", "licences", "attributions"}
_CHANGING = {"add", "build", "fix", "gen", "generate", "update", "write"}
_KINDS: dict[str, Callable[[set[str]], bool]] = {
    "release-audit": lambda words: "audit" in words and words <= {"audit", "release", *_CHECKING},
    "notices": lambda words: bool(words & _NOTICES) and not words & _CHANGING,
}
_SCRIPT_FILE = re.compile(r"(?:(?:scripts?|tools|bin|\.?ci)/)?[\w.-]+(\.(?:sh|py|[cm]?js))")
_INTERPRETERS = {".sh": "bash", ".py": "python3"}


def release_checks(files: ProjectFiles, checks: Mapping[str, str]) -> dict[str, str]:
    """Those that `checks` do not run already, and that a check may run: offline, and read-only."""
    project = Project(files, "")
    run = {step for each in checks.values() for step in follow(project, each).steps}
    offered = list(_offered(project))
    found: dict[str, str] = {}
    for kind, fits in _KINDS.items():
        named = [(words, command) for words, command in offered if fits(words)]
        named.sort(key=lambda each: -len(each[0] & {"release", *_CHECKING}))
        for _, command in named if kind not in checks else []:
            if not hazard(script := follow(project, command)):
                found |= {} if run.issuperset(script.steps) else {kind: command}
                break
    return found


def _offered(project: Project) -> Iterator[tuple[set[str], str]]:
    """The words of each name that the project's root can run, and its command."""
    manager = next((tool for file, tool in MARKERS.items() if file in project.paths), "npm")
    for name in table(project.json("package.json"), "scripts"):
        yield _words(name), f"{manager} run {argument(name)}"
    if path := project.first("", *makefile.NAMES):
        for target in makefile.parsed(project.text(path)).rules:
            if not project.exists(target) and "." not in target:
                yield _words(target), f"make {argument(target)}"
    for file in sorted(
        filter(None, map(_SCRIPT_FILE.fullmatch, project.paths)), key=lambda f: f[0]
    ):
        words = _words(posixpath.basename(file[0]).removesuffix(file[1]))
        # A file named `audit.py` or `licenses.js` is as likely a part of the product.
        if words & {"release", *_CHECKING} and "test" not in words:
            yield words, f"{_INTERPRETERS.get(file[1], 'node')} {argument(file[0])}"


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}
