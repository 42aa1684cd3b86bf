"""What a new machine needs before a project's checks can run on it."""

import re
from typing import NamedTuple

from duscode.actors.drivers.ci_configs.runtimes import RUNTIMES, Runtime, version_of
from duscode.actors.drivers.toolchains.project import Project
from duscode.actors.drivers.toolchains.scripts import follow
from duscode.protocol.terms import Recipe


class Cache(NamedTuple):
    name: str
    program: str
    """Matches the commands that fill it."""
    folder: str
    variables: str
    """Move it to another folder, each in some versions of its program."""
    keys: str
    """Matches the names of the files that decide what it holds."""


_PYTHON_FILES = r"uv\.lock|poetry\.lock|pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.txt"
_PNPM_STORE = "npm_config_store_dir pnpm_config_store_dir"
_CACHES = (
    Cache("uv", "uv", "~/.cache/uv", "UV_CACHE_DIR", _PYTHON_FILES),
    Cache("poetry", "poetry", "~/.cache/pypoetry", "POETRY_CACHE_DIR", _PYTHON_FILES),
    Cache("pipenv", "pipenv", "~/.cache/pipenv", "PIPENV_CACHE_DIR", r"Pipfile(\.lock)?"),
    Cache("pip", "pip3?", "~/.cache/pip", "PIP_CACHE_DIR", _PYTHON_FILES),
    Cache(
        "pnpm",
        "pnpm",
        "~/.local/share/pnpm",
        _PNPM_STORE,
        "pnpm-lock.yaml",
    ),
    Cache("yarn", "yarn", "~/.cache/yarn", "YARN_CACHE_FOLDER", r"yarn\.lock"),
    Cache("npm", "npm", "~/.npm", "npm_config_cache", r"package(-lock)?\.json"),
    Cache("go", "go", "~/go/pkg/mod", "GOMODCACHE", r"go\.(sum|mod)"),
    Cache("cargo", "cargo", "~/.cargo/registry", "CARGO_HOME", r"Cargo\.(lock|toml)"),
)
_FROM_PYPI = ("uv", "poetry", "pipenv", "pytest", "ruff", "mypy", "flake8", "black", "tox", "nox")
_IN_VENV = re.compile(
    r'(PATH="\$PWD/\.venv|(?<=pip )install |\.venv/bin/(?!.* install)| run )[^&;\n]*'
)
_INSTALLS = {
    r"pnpm|yarn": "npm install --global --force corepack && corepack enable",
    r"bun": "npm install --global bun",
    r"cargo clippy": "rustup component add clippy",
    r"cargo fmt": "rustup component add rustfmt",
    r"golangci-lint": "go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@latest",
}
_DUS_VARIABLES = {"DUS_SLOT": "0", "DUS_PORT_BASE": "20000"}


class Needs:
    def __init__(self, project: Project, recipe: Recipe) -> None:
        self.setup, self.checks = recipe.setup, recipe.checks
        self.notes: list[str] = []
        self._project = project
        commands = filter(None, [recipe.setup, *recipe.checks.values()])
        self._text = "\n".join(follow(project, command).text for command in commands)
        self.runtimes = {r: self._version(r) for r in RUNTIMES if self._runs(r.programs)}
        """Each with its version."""
        self.tools = self._tools()
        """Commands that install the programs which the set-up takes for granted."""
        self.variables = {k: v for k, v in _DUS_VARIABLES.items() if k in self._text}
        self.uses_venv = ".venv" in (self.setup or "") or self._runs(
            "uv sync|(poetry|pipenv) (install|sync)"
        )
        self.submodules = ".gitmodules" in project.paths
        self._note_what_is_unknown()

    @property
    def caches(self) -> list[Cache]:
        tools = " ".join(self.tools)
        return [c for c in _CACHES if self._runs(c.program) or f"{c.name} install" in tools]

    def keys(self, *caches: Cache) -> list[str]:
        """The files that decide what these caches hold, lockfiles first."""
        names = re.compile(rf"([\w.-]+/)?({'|'.join(cache.keys for cache in caches) or '$'})")
        plain = (p for p in self._project.paths if re.fullmatch(r"[\w./-]+", p))
        found = [path for path in plain if names.fullmatch(path)]
        return sorted(found, key=lambda p: (not re.search("lock|sum", p), "/" in p, p))[:6]

    def _runs(self, programs: str, text: str | None = None) -> bool:
        pattern = rf"(?:^|[\s;&|(/])(?:{programs})(?=[\s;)]|$)"
        return bool(re.search(pattern, self._text if text is None else text))

    def _version(self, runtime: Runtime) -> str:
        version, source = version_of(runtime, self._project)
        why = f"as {source} says" if source else "since no file names a version that CI offers"
        self.notes.append(f"It uses {runtime.name} {version}, {why}.")
        return version

    def _tools(self) -> list[str]:
        outside_venv = _IN_VENV.sub("", self._text)
        wanted = [name for name in _FROM_PYPI if self._runs(name, outside_venv)]
        from_pypi = [f"python3 -m pip install {' '.join(wanted)}"] if wanted else []
        return from_pypi + [command for name, command in _INSTALLS.items() if self._runs(name)]

    def _note_what_is_unknown(self) -> None:
        if not self.runtimes:
            self.notes.append("The checks use no language that Dus knows: add what they need.")
        if local := re.search(
            r"(?<![\w.$}/])(~|/home|/Users|/opt|/root|/tmp)/[^\s\"']*", self._text
        ):
            self.notes.append(f"A command names {local[0]}, which CI's machine may not have.")
