"""Makes the lines that a track added follow the files that were renumbered."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from duscode.actors.numbering import alembic
from duscode.actors.numbering.change import Change
from duscode.actors.numbering.files import Rename
from duscode.actors.numbering.names import (
    NOT_THE_PROJECTS,
    UNKNOWN_NUMBER,
    parse_name,
)
from duscode.actors.numbering.parents import app_label

_CONTEXT = 200
# The word before a name, as in `("shop", "0002_x")`, `shop.0002_x` and `shop/migrations/0002_x`.
_QUALIFIER = re.compile(r"""(\w+)(["']\s*,\s*["']|[./ ])$""")
_NUMBER = re.compile(
    rf"(?m)(?P<lead>(?<![\w/-])ADR[- ]?|\[|^\ufeff?[#=]+ +)(?P<digits>\d{{1,7}}|{UNKNOWN_NUMBER})"
    r"(?![\w]|[-.]\w)(?=(?:[^\[\]\n]{0,200}\]\((?P<link>[^()\s]{1,300})\))?)"
)


def follow(change: Change, renames: Sequence[Rename]) -> None:
    if not renames:
        return
    change.load(change.files)
    _follow_revisions(change, renames)
    stems = _Stems(change, renames)
    decisions = [rename for rename in renames if rename.is_decision]
    for path in change.files:
        if decisions and not NOT_THE_PROJECTS.search(path):
            change.rewrite_added(path, partial(_with_new_numbers, decisions, path))
        change.rewrite_added(path, partial(stems.rewritten, path))


def _follow_revisions(change: Change, renames: Sequence[Rename]) -> None:
    """Alembic's ids may be the files' numbers, or begin with them."""
    ids: dict[str, dict[str, str]] = defaultdict(dict)
    for rename in (rename for rename in renames if rename.path in change.files):
        for old in alembic.values(change.text(rename.path), "revision"):
            if old != rename.old.stem and re.match(rf"{rename.old.digits}($|[-_])", old):
                ids[rename.folder][old] = rename.new.digits + old[len(rename.old.digits) :]
    for path in change.added:
        if own := ids.get(posixpath.dirname(path)):
            change.rewrite(path, alembic.with_ids(change.text(path), own))


class _Stems:
    """Rewrites names such as `0002_tags`, where it is clear which folder's is meant."""

    def __init__(self, change: Change, renames: Sequence[Rename]) -> None:
        self._renames: dict[str, dict[str, Rename]] = defaultdict(dict)
        for rename in renames:
            self._renames[rename.old.stem][rename.folder] = rename
        self._labels = {f: app_label(change, f) for f in {rename.folder for rename in renames}}
        stems = "|".join(map(re.escape, sorted(self._renames, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w-])(?:{stems})(?![\w-])")
        paths = change.git.paths("ls-tree", "-rtz", "--name-only", "--full-tree", change.tree)
        named = (posixpath.split(path) for path in paths if self._pattern.search(path))
        places = {(name.stem, folder) for folder, file in named if (name := parse_name(file))}
        self._folders_with = Counter(stem for stem, _ in places)

    def rewritten(self, path: str, text: str) -> str:
        return self._pattern.sub(partial(self._new_stem, path), text)

    def _new_stem(self, path: str, found: re.Match[str]) -> str:
        before = found.string[max(found.start() - _CONTEXT, 0) : found.start()]
        qualifier = _QUALIFIER.search(re.sub(r"migrations[./]$", "", before))
        word = qualifier[1] if qualifier else None
        for folder, rename in self._renames[found[0]].items():
            if word == self._labels[folder] or word in folder.split("/")[-2:]:
                return rename.new.stem
        # In a migration's dependencies, another label means another app's migration.
        paired = bool(qualifier and "," in qualifier[2]) and "migrations" in path.split("/")
        for folder, rename in () if paired else self._renames[found[0]].items():
            if self._folders_with[found[0]] == 1 or posixpath.dirname(path) == folder:
                return rename.new.stem
        return found[0]


def _with_new_numbers(decisions: Sequence[Rename], path: str, text: str) -> str:
    """Rewrites a record's number in its title, in links to it, and as `ADR-7`."""
    title = re.search(r"(?m)^\ufeff?[#=]+ .*", text)

    def replace(found: re.Match[str]) -> str:
        meant = [r for r in decisions if _same_number(r, found["digits"])]
        if found["link"]:
            meant = [r for r in meant if r.old.stem in found["link"]]
        elif "ADR" not in found["lead"]:
            is_title = title is not None and found.start() == title.start()
            meant = [r for r in meant if r.path == path and is_title]
        meant = [r for r in meant if r.path == path] or meant
        if len(meant) != 1:
            return found[0]
        # A title such as `# 7. Use CSV` has no zeros in front.
        ordinal = "ADR" not in found["lead"] and text.startswith(".", found.end())
        bare = found["digits"] != meant[0].old.digits or (ordinal and found["digits"][0] != "0")
        return found["lead"] + (str(meant[0].new.number) if bare else meant[0].new.digits)

    return _NUMBER.sub(replace, text)


def _same_number(rename: Rename, digits: str) -> bool:
    return digits.lstrip("0") == rename.old.digits.lstrip("0")
