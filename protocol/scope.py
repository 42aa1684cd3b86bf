"""Which files a track may change."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable
from functools import cache

from pathspec import PathSpec

# A track that may change the manifest may change the lockfiles beside it, or above it.
LOCKFILES = {
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock"),
    "Pipfile": ("Pipfile.lock",),
    "package.json": ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"),
    "go.mod": ("go.sum", "go.work.sum"),
    "Cargo.toml": ("Cargo.lock",),
    "Gemfile": ("Gemfile.lock",),
    "composer.json": ("composer.lock",),
}
_INSTALL_SETTINGS = re.compile(
    r"(^|/)(setup\.(py|cfg)|(uv|poetry)\.toml|pnpm-workspace\.yaml|\.pnpmfile\.cjs|\.npmrc"
    r"|\.yarnrc(\.yml)?|go\.work|\.cargo/config(\.toml)?)$"
    r"|(requirements|constraints)[^/]*(/[^/]*)?\.(txt|in)$"
)
_MANIFEST_OF = {lock: manifest for manifest, locks in LOCKFILES.items() for lock in locks}


def says_what_to_install(path: str) -> bool:
    """Whether a change to this file can change what a set-up downloads, or from where."""
    name = posixpath.basename(path)
    return name in LOCKFILES or name in _MANIFEST_OF or bool(_INSTALL_SETTINGS.search(path))


def normalise(pattern: str) -> str:
    return posixpath.normpath(pattern.strip())


class Scope:
    """Patterns from the project's root: `*` stays in a folder, `**` crosses folders.

    A folder's name covers all that it holds. Brackets are plain text, as in `app/[id]/page.tsx`.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [normalise(pattern) for pattern in patterns]
        lines = ("/" + re.sub(r"([\[\]\\])", r"\\\1", pattern) for pattern in self._patterns)
        self._spec = PathSpec.from_lines("gitignore", lines)

    @property
    def folders(self) -> list[str]:
        """Paths with no wildcard that between them hold all that the patterns match."""
        fixed = (re.sub(r"/?[^/]*[*?].*", "", pattern) for pattern in self._patterns)
        return sorted({path or "." for path in fixed})

    def allows(self, path: str) -> bool:
        if "." in self._patterns or self._spec.match_file(path):
            return True
        folder, name = posixpath.split(path)
        if name not in _MANIFEST_OF:
            return False
        manifest = posixpath.join(folder or ".", "**", _MANIFEST_OF[name])
        return self._spec.match_file(posixpath.join(folder, _MANIFEST_OF[name])) or any(
            pattern.endswith(f"/{_MANIFEST_OF[name]}") and may_overlap(pattern, manifest)
            for pattern in self._patterns
        )


def may_overlap(first: str, second: str) -> bool:
    """Whether some path could match both patterns."""
    return _segments_meet(_segments(first), _segments(second))


@cache
def _segments(pattern: str) -> tuple[str, ...]:
    widened = re.sub(r"\*?\?[?*]*", "*", normalise(pattern))
    parts = tuple(part for part in widened.split("/") if part != ".")
    # `a.py` or `*.py` is taken for a file. Any other last part may be a folder, with files below.
    return parts if parts and "." in parts[-1][1:] else (*parts, "**")


@cache
def _segments_meet(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    if not first or not second:
        return all(part == "**" for part in first + second)
    if "**" in (first[0], second[0]):
        wide, other = (first, second) if first[0] == "**" else (second, first)
        if _segments_meet(wide[1:], other):
            return True
        # In `**/*.md` against `src/a.py`, the `**` may swallow `src` but not the file.
        return _segments_meet(wide, other[1:])
    if not _names_meet(first[0], second[0]):
        return False
    if first[0] == second[0] and 1 in (len(first), len(second)):
        return True
    return _segments_meet(first[1:], second[1:])


def _names_meet(first: str, second: str) -> bool:
    if "*" not in first:
        first, second = second, first
    if "*" not in second:
        return fnmatch.fnmatchcase(second, first.replace("[", "[[]"))
    # Two stars can hold anything between them, so only the ends can disagree.
    starts = zip(first.split("*")[0], second.split("*")[0], strict=False)
    ends = zip(first.split("*")[-1][::-1], second.split("*")[-1][::-1], strict=False)
    return all(a == b for a, b in (*starts, *ends))
