"""The languages that a CI job can be given, and the version of each that a project names."""

import posixpath
import re
from typing import NamedTuple

from duscode.actors.drivers.toolchains.project import Project


class Runtime(NamedTuple):
    name: str
    """Also its Docker image, and the end of its set-up action's name."""
    programs: str
    """Matches the programs that come with it, or need it."""
    usual: str
    debian: str
    stated_in: tuple[tuple[str, str], ...]
    """Files and patterns that give its version, the most exact first."""


_NUMBER = r"(\d+(?:\.\d+){0,2})"


def _tool_versions(names: str) -> tuple[tuple[str, str], ...]:
    return (
        (".tool-versions", rf"^(?:{names})\s+{_NUMBER}"),
        ("mise.toml", rf"""^(?:{names})\s*=\s*["']{_NUMBER}"""),
    )


RUNTIMES = (
    Runtime(
        "python",
        r"python[\d.]*|pip3?|uv|poetry|pipenv"
        r"|pytest|unittest|manage.py|ruff|mypy|flake8|black|tox|nox",
        "3.13",
        "python3 python3-venv python3-pip",
        (
            (".python-version", rf"^[ \t]*(?:cpython-)?{_NUMBER}"),
            *_tool_versions("python"),
            ("pyproject.toml", r"""^(?:requires-)?python\s*=.*?(?:>=|~=|==|\^|~) *(3\.\d\d)"""),
            # An older one is taken only where no newer one will do.
            ("pyproject.toml", r"^(?:requires-)?python *= *.(?:==|>= *(?=.{0,20}<=? *3))(3\.\d)\b"),
            ("setup.cfg", r"python_requires\s*=\s*>= *(3\.\d\d)"),
            ("setup.py", r"python_requires\s*=\s*.>= *(3\.\d\d)"),
        ),
    ),
    Runtime(
        "node",
        r"node|npm|npx|pnpm|yarn|bun|jest|vitest|mocha|tsc|eslint",
        "22",
        "nodejs npm",
        (
            (".nvmrc", rf"^[ \t]*v?{_NUMBER}"),
            (".node-version", rf"^[ \t]*v?{_NUMBER}"),
            *_tool_versions("node|nodejs"),
            ("package.json", rf'"volta"\s*:\s*{{[^}}]*"node"\s*:\s*"{_NUMBER}'),
            ("package.json", r'"engines"\s*:\s*{[^}]*"node"\s*:\s*"[>=^~v ]*(18|[2-9]\d)\b'),
        ),
    ),
    Runtime(
        "go",
        r"go|gofmt|golangci-lint",
        "1.25",
        "golang",
        (
            ("go.work", rf"^go {_NUMBER}"),
            ("go.mod", rf"^toolchain go{_NUMBER}"),
            ("go.mod", r"^go (\d+\.\d+)"),
        ),
    ),
    Runtime(
        "rust",
        r"cargo|rustc",
        "1",
        "cargo",
        (
            ("rust-toolchain.toml", rf"""^channel\s*=\s*["']{_NUMBER}"""),
            ("rust-toolchain", rf"^[ \t]*{_NUMBER}"),
            *_tool_versions("rust"),
        ),
    ),
)


def version_of(runtime: Runtime, project: Project) -> tuple[str, str | None]:
    """The version, and the file nearest the root that states it."""
    shallow = sorted((p for p in project.paths if p.count("/") < 2), key=lambda p: ("/" in p, p))
    for name, pattern in runtime.stated_in:
        for path in (path for path in shallow if posixpath.basename(path) == name):
            if found := re.search(pattern, project.text(path), re.M):
                return found[1], path
    return runtime.usual, None
