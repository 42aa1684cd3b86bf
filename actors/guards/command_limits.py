"""The commands of an agent's that are refused in every mode, each with its safe path."""

import contextlib
import itertools
import posixpath
import re
import shlex
from collections.abc import Iterator

from duscode.actors.guards.host_actions import NEVER_PUSHES, pushes_or_merges

NEVER_COPIES = (
    "the whole repository may not be copied into the project.",
    "Work on the files where they are, or copy only those that you need. A scratch copy can go "
    "in $TMPDIR.",
)
_HERE = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)|\$\(git rev-parse --show-toplevel\)")
_COPIER = re.compile(r"cp( \S+){,9} (-\w*[rRa]\w*|--recursive|--archive) |rsync |git clone ")
_WITH_A_VALUE = ("--exclude", "--exclude-from", "--filter", "--depth", "--branch", "-b", "-B")
_SIGNS = ";&|()<>\n"
_READ_CHARACTERS = 4000


def limit_on(command: str, copy: str, project: str) -> tuple[str, str] | None:
    """The rule and the safe path. `copy` is where it runs, and `project` the owner's checkout."""
    if pushes_or_merges(command):
        return NEVER_PUSHES
    return NEVER_COPIES if _copies_the_repository(command, copy, project) else None


def _copies_the_repository(command: str, copy: str, project: str) -> bool:
    folder, roots = copy, (copy, project)
    for words in _steps(command):
        paths = [_resolved(folder, word) for word in _operands(words)]
        if words[0] == "cd":
            folder = paths[0] if paths else "/~"
        target = _whole_copy(f"{' '.join(words)} ", paths, roots)
        if any(target.startswith(f"{root}/") for root in roots):
            return True
    return False


def _whole_copy(text: str, paths: list[str], roots: tuple[str, str]) -> str:
    """Where this step puts one, if it does."""
    if text.startswith("git worktree add "):
        return "".join(paths[2:3])
    is_whole = _COPIER.match(text) and any(p.removesuffix("/*") in roots for p in paths[:-1])
    return paths[-1] if is_whole else ""


def _steps(command: str) -> Iterator[list[str]]:
    """The words of each simple command, as far as the text can be read."""
    text = _HERE.sub(".", command[:_READ_CHARACTERS]).partition("<<")[0]
    reader = shlex.shlex(re.sub(r"\s\d>", " >", text), posix=True, punctuation_chars=_SIGNS)
    reader.whitespace, reader.whitespace_split = " \t\r", True
    with contextlib.suppress(ValueError):
        for is_sign, words in itertools.groupby(reader, lambda word: not word.strip(_SIGNS)):
            if not is_sign:
                yield list(words)


def _operands(words: list[str]) -> list[str]:
    pairs = itertools.pairwise(words)
    return [word for last, word in pairs if last not in _WITH_A_VALUE and word[0] != "-"]


def _resolved(folder: str, word: str) -> str:
    """What a variable or `~` names is taken to lie elsewhere."""
    return posixpath.normpath(posixpath.join("/" if word[0] in "$~`" else folder, word))
