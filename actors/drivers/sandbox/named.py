"""The paths that an environment or a command names, and that must stay in reach."""

import contextlib
import functools
import glob
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from duscode.actors.drivers.environments.pythons import editable_sources, venv_of
from duscode.actors.drivers.store.folders import real

_PATH_LIKE = re.compile(
    r"(PATH|HOME|ROOT|PREFIX|_ENV|_ENVIRONMENT|_CERTS?|_CERT_(FILE|DIR)|_CA_BUNDLE|_CAINFO)$"
    r"|^(GIT_CONFIG_(GLOBAL|SYSTEM)|NVM_DIR|PIP_CONFIG_FILE|PIP_FIND_LINKS|UV_FIND_LINKS)$"
)
_BARE_PATH = re.compile(r"(?:(?<![\w./~})*-])|(?<=file://))/(?!/)[^\s'\"`;&|<>(),:=]+")
_QUOTED_PATH = re.compile(r"(?=\"(/[^\"\n]{1,4096})\"|'(/[^'\n]{1,4096})')")
_MOST_NAMED = 200
_MOST_LINKS = 40


def paths_in_command(command: str) -> list[Path]:
    """The absolute paths in a command that exist. A glob counts as the folder that it searches."""
    words = _BARE_PATH.findall(command)
    words += [double or single for double, single in _QUOTED_PATH.findall(command)]
    with contextlib.suppress(ValueError):
        lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|<>")
        lexer.whitespace_split = True
        words += [word[word.index("/") :] for word in lexer if re.match(r"([\w-]+=)?/", word)]
    paths = filter(os.path.exists, map(_fixed_part, dict.fromkeys(words)))
    return [Path(path) for path in dict.fromkeys(paths)][:_MOST_NAMED]


def _fixed_part(word: str) -> str:
    if os.path.exists(word) or not (glob.has_magic(word) or "$" in word or "{" in word):
        return word
    return os.path.dirname(re.split(r"[*?\[${]", word)[0])


def paths_in_value(value: str) -> list[Path]:
    parts = dict.fromkeys([value, *value.split(":")]) if "/" in value else ()
    return [Path(part) for part in parts if part.startswith("/") and os.path.exists(part)]


def toolchain_paths(environment: Mapping[str, str]) -> Iterator[Path]:
    """What PATH-like variables name, with all that the programs there need in order to run."""
    named = {
        name: paths_in_value(value)
        for name, value in environment.items()
        if _PATH_LIKE.search(name)
    }
    for path in dict.fromkeys(path for paths in named.values() for path in paths):
        yield from with_installation(path)
    for folder in named.get("PATH", ()):
        if folder.parts[1:2] == ("tmp",) and not venv_of(folder):
            for link in filter(Path.is_symlink, folder.glob("*")):
                yield from (link, *with_installation(real(link).parent))


def with_installation(path: Path) -> Iterator[Path]:
    """The path, and the rest of the virtual environment or installation that it is a part of."""
    yield path
    if venv := venv_of(path):
        yield venv
        yield from editable_sources(venv)
        if os.path.exists(python := venv / "bin/python"):
            yield python
            yield from real(python).parents[1:2]
    elif path.name == ".bin" or (path.name == "bin" and os.path.isdir(path.parent / "lib")):
        yield path.parent


def links_to(paths: Iterable[Path]) -> dict[Path, str]:
    """Every symbolic link that is followed on the way to these paths, with its target."""
    is_link = functools.cache(os.path.islink)  # The paths share most of their steps.
    return dict(link for path in paths for link in _links_to(path, is_link))


def _links_to(path: Path, is_link: Callable[[str], bool]) -> Iterator[tuple[Path, str]]:
    here, ahead, followed = "/", list(reversed(path.parts)), 0
    while ahead and followed < _MOST_LINKS:
        step = os.path.normpath(os.path.join(here, ahead.pop()))
        if is_link(step):
            yield Path(step), (target := os.readlink(step))
            ahead += reversed(Path(target).parts)
            followed += 1
        else:
            here = step
