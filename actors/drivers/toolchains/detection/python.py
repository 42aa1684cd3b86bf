"""Checks for a Python project."""

import posixpath
import re
import shlex
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from duscode.actors.drivers.toolchains.detection.practice import Practice, Use
from duscode.actors.drivers.toolchains.detection.python_dependencies import Dependencies
from duscode.actors.drivers.toolchains.project import Project, Proposal, argument, join
from duscode.actors.drivers.toolchains.words import Words

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
LOCKFILES = ("uv.lock", "poetry.lock", "Pipfile.lock")
_IN_VENV = 'PATH="$PWD/.venv/bin:$PATH" '
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_CONFIGS = (
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "pytest.toml",
    "mypy.ini",
    ".mypy.ini",
)
_SAMPLED_TESTS = 5
# The package that each runner comes from, and the program that shows it is installed.
_NEEDED_BY = {"pytest": ("pytest", "pytest"), "manage.py": ("django", "django-admin")}
# Options of the project's own command that decide what is checked. Others only shape reports.
_KEPT_FLAGS = ("--doctest-modules", "--strict", "--ignore-missing-imports")
_KEPT_WITH_VALUE = ("-m", "-p", "-W", "--ignore", "--ds", "--settings", "--config", "--config-file")
_DROPPED_WITH_VALUE = ("--cov", "--cov-config", "--junitxml", "--exclude", "-k", "-c", "--rootdir")


class _Linter(NamedTuple):
    check: str
    program: Words
    section: str
    """How its table starts in a shared config file."""
    files: tuple[str, ...] = ()
    options: str = ""


_LINTERS = (
    _Linter("lint", ("ruff", "check"), "ruff", ("ruff.toml", ".ruff.toml"), " --no-fix"),
    _Linter("lint", ("flake8",), "flake8", (".flake8",), " --extend-exclude=.venv,.duscode"),
    _Linter("format", ("ruff", "format"), "", options=" --check"),
    _Linter("format", ("black",), "", options=" --check"),
    _Linter("typecheck", ("mypy",), "mypy"),
)


def propose(project: Project, practice: Practice, folder: str) -> Proposal | None:
    paths = project.below(folder)
    others = tuple(p.rpartition("/")[0] + "/" for p in paths if p.endswith(LOCKFILES) and "/" in p)
    sources = (path for path in paths if path.endswith(".py") and not path.startswith(others))
    tests = sorted(filter(_TEST_FILE.search, sources), key=lambda path: path.count("/"))
    if not project.first(folder, *MANIFESTS) and not any(t.count("/") < 2 for t in tests):
        return None
    return _Python(project, practice, folder, tests).propose()


class _Python:
    def __init__(self, project: Project, practice: Practice, folder: str, tests: list[str]) -> None:
        self._project, self._practice, self._folder, self._tests = project, practice, folder, tests
        self._dependencies = Dependencies(project, practice, folder)
        self._proposal = Proposal("python", folder)

    def propose(self) -> Proposal:
        project, proposal = self._project, self._proposal
        runner, arguments, because = self._runner()
        if not any(map(project.has_tool, ("python3", "uv", "pytest"))):
            source = project.first(self._folder, *MANIFESTS, *self._tests[:1]) or ""
            return proposal.lacks("python3", source, "get it from https://www.python.org")
        package, tool = _NEEDED_BY.get(runner, (None, "python3"))
        if self._dependencies.needed or not project.has_tool(tool):
            if not self._dependencies.install(proposal, package):
                return proposal
            proposal.variables = _IN_VENV
            proposal.programs = self._dependencies.names | {runner}
        in_src = project.exists(join(self._folder, "src"))
        if not proposal.setup or (in_src and not self._dependencies.installs_project):
            proposal.variables += f'PYTHONPATH="$PWD{"/src" if in_src else ""}:$PYTHONPATH" '
        if runner:
            program = {"manage.py": "python3 manage.py test --noinput"}.get(runner)
            program = program or f"python3 -m {runner}"
            program = "pytest" if runner == "pytest" and not proposal.setup else program
            proposal.check("test", f"{proposal.variables}{program}{arguments}", because)
        for linter in _LINTERS:
            self._lint(linter)
        return proposal

    def _runner(self) -> tuple[str, str, str]:
        """The test runner, its arguments, and why. All are empty if there are no tests."""
        if uses := self._uses("pytest"):
            return "pytest", self._arguments(uses, self._is_whole), f"{uses[0].source} runs pytest"
        manage = join(self._folder, "manage.py")
        config = self._configured("pytest") or self._project.first(self._folder, "conftest.py")
        django = "django" in self._project.text(manage)
        if django and "pytest-django" not in self._dependencies.names:
            arguments = self._arguments(self._uses("manage.py", "test"), self._is_whole)
            return "manage.py", arguments, f"{manage} marks a Django project"
        if not self._tests:
            return "", "", ""
        if config:
            return "pytest", "", f"{config} configures pytest"
        first = join(self._folder, self._tests[0])
        start = None if "pytest" in self._dependencies.names else self._unittest_start()
        if start is not None:
            return "unittest", f" discover -v{start}", f"{first} holds unittest tests"
        return "pytest", "", f"{first} holds tests"

    def _unittest_start(self) -> str | None:
        """The options of `unittest discover`, if it would find every test. It skips in silence."""
        texts = [self._project.text(join(self._folder, p)) for p in self._tests[:_SAMPLED_TESTS]]
        if any("unittest" not in t or re.search(r"^def test|\bpytest\b", t, re.M) for t in texts):
            return None
        unread = len(self._tests) > _SAMPLED_TESTS
        if unread and self._project.has_tool("pytest") and not self._uses("unittest"):
            return None
        if not all(posixpath.basename(path).startswith("test") for path in self._tests):
            return None
        folders = {posixpath.dirname(path) for path in self._tests}
        if all(map(self._importable, folders)):
            return ""
        return f" -s {argument(folders.pop())}" if len(folders) == 1 else None

    def _importable(self, folder: str) -> bool:
        if not folder:
            return True
        package = self._project.first(self._folder, f"{folder}/__init__.py")
        return bool(package) and self._importable(posixpath.dirname(folder))

    def _lint(self, linter: _Linter) -> None:
        tool, proposal = linter.program[0], self._proposal
        uses = self._uses(*linter.program)
        declared = tool in self._dependencies.names
        config = declared and linter.section and self._configured(linter.section, *linter.files)
        if tool == "mypy" and not self._mypy_has_files():
            config = None
        if linter.check in proposal.checks or not (uses or config):
            return
        because = f"{uses[0].source} runs {tool}" if uses else f"{config} configures {tool}"
        # A type checker from outside the environment would not see the dependencies.
        outside = self._project.has_tool(tool) and not (tool == "mypy" and proposal.setup)
        if not declared and not outside:
            proposal.notes.append(
                f"No `{linter.check}` check runs {tool}, although {because}: "
                "add it to the project's development dependencies."
            )
            return
        arguments = self._arguments(uses, lambda words: not any(map(_TEST_FILE.search, words)))
        if tool == "black" or (tool == "mypy" and not self._mypy_has_files()):
            arguments += "" if re.search(r" [^-]", arguments) else " ."
        program = f".venv/bin/{tool}" if declared else tool
        command = " ".join((program, *linter.program[1:])) + linter.options + arguments
        proposal.check(linter.check, command, because)

    def _mypy_has_files(self) -> bool:
        config = self._configured("mypy")
        text = self._project.text(config).partition("mypy]")[2] if config else ""
        return bool(re.search(r"^(files|packages|modules)\s*=", text.split("\n[")[0], re.M))

    def _uses(self, *program: str) -> list[Use]:
        return self._practice.uses(self._folder, *program)

    def _configured(self, section: str, *own_files: str) -> str | None:
        header = re.compile(rf"^\[(tool[.:])?{section}[].]", re.M)
        paths = (join(self._folder, name) for name in _CONFIGS)
        shared = next((path for path in paths if header.search(self._project.text(path))), None)
        return self._project.first(self._folder, *own_files) or shared

    def _arguments(self, uses: list[Use], fit: Callable[[Words], bool]) -> str:
        """The arguments that all uses agree on. Where they differ, none: the check covers all."""
        choices = {self._kept(use.arguments) for use in uses}
        agreed = choices.pop() if len(choices) == 1 else ()
        return f" {shlex.join(agreed)}" if agreed and fit(agreed) else ""

    def _is_whole(self, arguments: Words) -> bool:
        """Whether these choose the main body of the tests, and not what one side job runs."""
        pairs = list(pairwise(("", *arguments)))
        if any(before == "-m" and not re.match(r"\(?not ", word) for before, word in pairs):
            return False
        named = (word for before, word in pairs if before not in _KEPT_WITH_VALUE)
        paths = tuple(f"{join('', word)}/".lstrip("/") for word in named if word[0] != "-")
        held = sum(test.startswith(paths) for test in self._tests)
        return not (paths and self._tests) or 2 * held > len(self._tests)

    def _kept(self, arguments: Words) -> Words:
        kept: list[str] = []
        words = iter(arguments)
        for word in words:
            if word in _KEPT_WITH_VALUE:
                kept += [word, next(words, "$")]
            elif word in _DROPPED_WITH_VALUE:
                next(words, None)
            elif word.partition("=")[0] in (*_KEPT_FLAGS, *_KEPT_WITH_VALUE) or (
                not word.startswith("-") and self._project.exists(join(self._folder, word))
            ):
                kept.append(word)
        return () if "" in kept or "$" in "".join(kept) else tuple(kept)
