"""Which files a track may change, and whether two tracks may change the same one.

One matcher answers both questions, so that they cannot disagree. A gitignore library answers only
the first, and its regular expressions misread names with a newline and can take exponential time.
"""

import fnmatch
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

# A track that may change the manifest may change the lockfiles beside it, or above it.
LOCKFILES = {
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock"),
    "Pipfile": ("Pipfile.lock",),
    "package.json": (
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ),
    "go.mod": ("go.sum", "go.work.sum"),
    "Cargo.toml": ("Cargo.lock",),
    "Gemfile": ("Gemfile.lock",),
    "composer.json": ("composer.lock",),
}
_INSTALL_SETTINGS = re.compile(
    r"(^|/)(setup\.(py|cfg)|(uv|poetry|bunfig)\.toml|pnpm-workspace\.yaml|\.pnpmfile\.cjs|\.npmrc"
    r"|\.yarnrc(\.yml)?|go\.work|\.cargo/config(\.toml)?)$"
    r"|(requirements|constraints)[^/]*(/[^/]*)?\.(txt|in)$"
)
_MANIFEST_OF = {lock: manifest for manifest, locks in LOCKFILES.items() for lock in locks}
_FILE_NAME = re.compile(
    r".+\.\d*[^\d.][^.]*|\*|(Make|Docker|Container|Gem|Rake|Proc|Pip|Jenkins|[Jj]ust)file"
    r"|LICEN[CS]E|NOTICE|README|CHANGELOG|VERSION|CODEOWNERS|\.(env|\w+(ignore|rc|attributes))"
)
"""A plan is checked before its files exist. Any other name may turn out to be a folder's."""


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
        self._by_folder: dict[str, list[list[str]]] = defaultdict(list)
        for pattern in self._patterns:
            parts = _parts(pattern)
            covering = parts if parts[-1] == "*" else [*parts, "**"]
            self._by_folder[_fixed_folder(pattern)].append(covering)

    @property
    def folders(self) -> list[str]:
        """Paths with no wildcard that between them hold all that the patterns match."""
        return sorted(self._by_folder)

    def allows(self, path: str) -> bool:
        if self._matches(path):
            return True
        folder, name = posixpath.split(path)
        if not (manifest := _MANIFEST_OF.get(name)):
            return False
        below = posixpath.join(folder, "**", manifest)
        return self._matches(posixpath.join(folder, manifest)) or any(
            pattern.endswith(f"/{manifest}") and may_overlap(pattern, below)
            for pattern in self._patterns
        )

    def covers(self, pattern: str) -> bool:
        """Whether it allows all that this pattern does."""
        return self.allows("/".join(_shape(pattern).parts))

    def _matches(self, path: str) -> bool:
        names = path.split("/")
        above = [".", *itertools.accumulate(names, "{}/{}".format)]
        near = (parts for folder in above for parts in self._by_folder.get(folder, ()))
        return any(_fits(parts, names, _name_matches) for parts in near)


def fixed_start(pattern: str) -> str:
    """Two patterns can overlap only if one's fixed start begins with the other's."""
    return _shape(pattern).start


def may_overlap(first: str, second: str) -> bool:
    """Whether some path could match both patterns."""
    one, other = _shape(first), _shape(second)
    if one.holds(other) or other.holds(one):
        return True
    if not (one.end.endswith(other.end) or other.end.endswith(one.end)):
        return False
    for wide, narrow in ((one.parts, other.parts), (other.parts, one.parts)):
        if "**" not in narrow:
            return _fits(wide, narrow, _names_meet)
    return _ends_meet(one.parts, other.parts) and _ends_meet(one.parts[::-1], other.parts[::-1])


class _Shape(NamedTuple):
    parts: list[str]
    """They end in `**` unless the last is taken for a file."""
    start: str
    end: str
    is_literal: bool

    def holds(self, other: "_Shape") -> bool:
        """A name like a file's, such as `pkg.v2`, is a folder's if the other goes on below it."""
        return self.is_literal and other.start.startswith(self.start)


@lru_cache(1 << 15)
def _shape(pattern: str) -> _Shape:
    parts = _parts(normalise(pattern))
    start, *rest = re.split("[*?]", "/".join(parts) + "/")
    parts = parts if _FILE_NAME.fullmatch(parts[-1]) else [*parts, "**"]
    return _Shape(parts, start, re.split("[*?]", parts[-1])[-1], not rest)


def _parts(pattern: str) -> list[str]:
    """A last `**` stands for at least one name, and any other for none too."""
    *above, last = pattern.split("/")
    return [*above, "*", "**"] if last in ("**", ".") else [*above, last]


def _fixed_folder(pattern: str) -> str:
    return "/".join(itertools.takewhile(_is_literal, pattern.split("/"))) or "."


def _is_literal(part: str) -> bool:
    return "*" not in part and "?" not in part


def _fits(parts: Sequence[str], names: Sequence[str], meet: Callable[[str, str], bool]) -> bool:
    """Whether the parts, which alone may hold `**`, can stand for exactly these names."""
    reached: Sequence[int] = [0]
    for part in parts:
        if part == "**":
            reached = range(reached[0], len(names) + 1)
        else:
            reached = [at + 1 for at in reached if at < len(names) and meet(part, names[at])]
        if not reached:
            return False
    return reached[-1] == len(names)


def _ends_meet(first: Sequence[str], second: Sequence[str]) -> bool:
    """Two `**` can hold anything between them, so only the parts outside can disagree."""
    pairs = itertools.takewhile(lambda pair: "**" not in pair, zip(first, second, strict=False))
    return all(itertools.starmap(_names_meet, pairs))


def _name_matches(part: str, name: str) -> bool:
    return part == name or (
        not _is_literal(part) and fnmatch.fnmatchcase(name, part.replace("[", "[[]"))
    )


def _names_meet(first: str, second: str) -> bool:
    if _is_literal(first) or _is_literal(second):
        return _name_matches(first, second) or _name_matches(second, first)
    one, other = re.split("[*?]", first), re.split("[*?]", second)
    starts = one[0].startswith(other[0]) or other[0].startswith(one[0])
    return starts and (one[-1].endswith(other[-1]) or other[-1].endswith(one[-1]))
