"""Follows the project's check commands into the scripts and targets that they call."""

import functools
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from duscode.actors.guards.weakening.shell import Purpose, purpose_of
from duscode.actors.guards.weakening.steps import Step, script_steps, steps_of

Read = Callable[[Iterable[str]], Mapping[str, str]]

_DEEPEST = 6
_SHELLS = ("sh", "bash", "dash", "zsh")
_INTERPRETER = re.compile(r"(?:sh|python[\d.]*|node|tsx|run|source|^\.|^-\w+|=.*)$")
_FILES_OF = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}
_FILES_OF |= dict.fromkeys(
    ("npm", "yarn", "pnpm", "bun", "run-s", "run-p", "npm-run-all"), ("package.json",)
)


class Reach:
    """What the checks call on the base. Nothing is read until the first question."""

    def __init__(self, checks: Mapping[str, str], read: Read) -> None:
        self._checks, self._read = checks, read

    def calls(self, step: Step) -> bool:
        return (step.path, step.job) in self._called

    @property
    def paths(self) -> set[str]:
        """Also those that the base lacks, and that a command would use if they came."""
        return {path for path, _ in self._called}

    def runs_file(self, path: str) -> bool:
        return (path, path) in self._called

    @functools.cached_property
    def tools(self) -> set[Purpose]:
        """Of the checks themselves, and of all that they call whose failure counts."""
        commands = (step.command for step in self._walk[1] if not step.command.is_forgiven)
        return {purpose for command in commands if (purpose := purpose_of(command.words))}

    def of(self, scripts: Iterable[str], changed: Mapping[str, str]) -> "Reach":
        """What other scripts call, once these files have their changed texts."""

        def read(paths: Iterable[str]) -> Mapping[str, str]:
            return {**self._read(paths), **{path: changed[path] for path in changed.keys() & paths}}

        return Reach({script: script for script in scripts}, read)

    @property
    def _called(self) -> set[tuple[str, str]]:
        return self._walk[0]

    @functools.cached_property
    def _walk(self) -> tuple[set[tuple[str, str]], list[Step]]:
        """Each file with a job in it, and all their steps. A script is its own one job."""
        called: set[tuple[str, str]] = set()
        jobs: dict[tuple[str, str], list[Step]] = defaultdict(list)
        steps = [step for check in self._checks.values() for step in script_steps("", "", check)]
        reached = steps[:]
        for _ in range(_DEEPEST):
            wanted = _named(steps) - called
            unread = {path for path, _ in wanted} - {path for path, _ in called}
            for path, text in self._read(sorted(unread)).items():
                for step in steps_of(path, text):
                    jobs[path, step.job].append(step)
                    jobs[path, ""] = jobs.get((path, "")) or jobs[path, step.job]
            called |= wanted
            steps = [step for job in wanted for step in jobs[job]]
            called |= {(step.path, step.job) for step in steps}
            reached += steps
        return called, reached


def _named(steps: Iterable[Step]) -> set[tuple[str, str]]:
    """Every job that these commands could mean. A bare `make` means the first, named ""."""
    named, folders = set(), {""}
    for step in steps:
        words = [word.strip("\"'").replace("$(MAKE)", "make") for word in step.command.words]
        for sign, word in itertools.pairwise(words):
            if sign in ("cd", "-C", "--prefix", "--dir", "--cwd") and len(folders) < 20:
                folders.add(word)
        here = {posixpath.dirname(step.path), *folders}
        for index, word in enumerate(words):
            for name in _FILES_OF.get(word, ()):
                targets = [target for target in words[index + 1 :] if target[:1] != "-"] or [""]
                jobs = [hook + target for target in targets for hook in ("", "pre", "post")]
                named |= {(path, job) for path in _places(here, name) for job in jobs}
            before = words[index - 1] if index else ""
            is_path = re.search(r"/|\.\w+$", word)
            if before in _SHELLS or (is_path and (index == 0 or _INTERPRETER.search(before))):
                script = re.sub(r"^\$.*?/", "", word)
                named |= {(path, path) for path in _places(here, script)}
    return named


def _places(folders: Iterable[str], name: str) -> set[str]:
    paths = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
    return {path for path in paths if not path.startswith(("..", "/"))}
