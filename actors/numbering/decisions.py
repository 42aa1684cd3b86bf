"""Numbers ids such as `D-EXPORT`.

Only a word that opens a new entry of a log counts as a placeholder: a heading, row, item or file
name, where other entries have that prefix and a number. All else is ordinary text.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from duscode.actors.numbering.allocator import Allocator
from duscode.actors.numbering.change import Change
from duscode.actors.numbering.files import Rename
from duscode.actors.numbering.names import (
    DECISIONS,
    NOT_THE_PROJECTS,
    PROSE,
    parse_name,
)

_PLACEHOLDER = r"[A-Z]{1,6}-(?![NX]\b)[A-Z][A-Z0-9]*(?:[-_][A-Z0-9]+(?![a-z]))*(?![A-Za-z0-9])"
_NUMBERED = r"[A-Z]{1,6}-\d{1,7}(?![A-Za-z0-9])"
_ENTRY = re.compile(
    r"\ufeff?(?P<form>#{1,6} +|={1,6} +|[-*+] +|\| *|)(?P<emphasis>[*_`\[]{0,3})"
    rf"(?P<id>{_PLACEHOLDER}|{_NUMBERED})(?P<end>[*_`\]]* *(?:[:.|(\u2013\u2014-]|\r?$))?"
)
_FENCED = re.compile(r"(?ms)^```.*?(^```|\Z)")
_FIRST_WIDTHS = {"D": 3, "DEC": 3, "DR": 3, "ADR": 4}
_WORDS = {"D-BUS", "D-DAY", "D-LINK", "D-PAD", "D-SUB", "Q-LEARNING", "R-TREE", "T-SQL", "T-SNE"}


class _Entry(NamedTuple):
    prefix: str
    word: str
    form: str
    """What stands before the id, or `file` for a file's name."""
    set_off: bool
    """Punctuation or emphasis parts the id from the words after it."""

    @property
    def id(self) -> str:
        return f"{self.prefix}-{self.word}"

    @property
    def style(self) -> tuple[str, str]:
        """The same for headings of any level."""
        return self.prefix, "#" if self.form.startswith("#") else self.form

    @property
    def is_title(self) -> bool:
        return self.form.startswith(("#", "=", "file"))


def number_decisions(change: Change, allocator: Allocator, renames: Sequence[Rename]) -> list[str]:
    """Rewrites the track's placeholders, and says what each became.

    One that is the title of a file in `renames` takes that file's number.
    """
    prose = [
        p for p in sorted(change.files) if p.endswith(PROSE) and not NOT_THE_PROJECTS.search(p)
    ]
    change.load(prose)
    found = [(entry, path) for path in prose for entry in _placeholders(change, path)]
    if not found:
        return []
    prefixes = "|".join(sorted({entry.prefix for entry, _ in found}))
    landed = change.openings(rf"^[^A-Za-z0-9]*({prefixes})-[A-Za-z0-9_-]+", PROSE)
    old = _already_entries(landed, {path for _, path in found} | change.deleted)
    found = [(entry, path) for entry, path in found if entry.id not in old]
    in_use = [line for _, line in landed]
    in_use += (line for text in change.texts_beyond_the_tip(PROSE) for line in text.split("\n"))
    files = {rename.path: rename.new.digits for rename in renames}
    ids: dict[str, str] = {}
    for entry, path in found:
        if entry.is_title and path in files:
            ids[entry.id] = f"{entry.prefix}-{files.pop(path)}"
    for prefix in sorted({entry.prefix for entry, _ in found}):
        logs = {e.id: path for e, path in found if e.prefix == prefix and e.id not in ids}
        ids |= _reserve(change, allocator, prefix, logs, in_use) if logs else {}
    _rewrite(change, ids)
    return [f"{old} is now {new}" for old, new in ids.items()]


def _already_entries(landed: Sequence[tuple[str, str]], logs: set[str]) -> set[str]:
    """Ids that head an entry on the tip: the track only edits, moves or lists such an entry."""
    return {
        entry.id
        for path, line in landed
        if path in logs or DECISIONS.search(path)
        for entry in _entries([line])
        if entry.is_title or (entry.form and path in logs)
    }


def _reserve(
    change: Change, allocator: Allocator, prefix: str, logs: Mapping[str, str], in_use: list[str]
) -> dict[str, str]:
    series, digits = _series(change, prefix, {posixpath.dirname(path) for path in logs.values()})
    digits += [entry.word for entry in _numbered(in_use) if entry.prefix == prefix]
    taken = set(map(int, digits))
    padded = Counter(len(number) for number in digits if number.startswith("0"))
    width = min(map(len, digits), default=_FIRST_WIDTHS.get(prefix, 3))
    width = max(padded, key=padded.__getitem__, default=width)
    numbers = (allocator.reserve(series, n, above=max(taken, default=0), taken=taken) for n in logs)
    return {name: f"{prefix}-{n:0{width}}" for name, n in zip(logs, numbers, strict=True)}


def _placeholders(change: Change, path: str) -> list[_Entry]:
    old = change.old_lines(path)
    lines = _FENCED.sub("", change.text(path)).split("\n")
    entries = list(_entries(line for line in lines if line.rstrip() not in old))
    if path in change.added:
        entries += _entries([posixpath.basename(change.moves.get(path, path))], "file")
    entries = [e for e in entries if not e.word.isdigit() and e.id not in _WORDS]
    if not entries:
        return []
    log = _numbered(old)
    if path in change.added:
        log += _numbered(change.listing(change.tip, posixpath.dirname(path)), "file")
    return _of_the_log(entries, log, named=bool(DECISIONS.search(path)))


def _of_the_log(entries: list[_Entry], log: list[_Entry], *, named: bool) -> list[_Entry]:
    """Those that go on from the log's numbered entries, or begin a file `named` for decisions."""
    # `UTF-8` and `GPT-4` open lines too, but are not counted up.
    counted = {
        entry.style
        for entry in log
        if entry.prefix in _FIRST_WIDTHS or entry.word[0] == "0" or (named and entry.is_title)
    }
    begun = {prefix for prefix, form in counted if form != "file"}

    def fits_the_log(entry: _Entry) -> bool:
        usual = named and entry.prefix in _FIRST_WIDTHS
        return entry.style in counted or (usual and (entry.is_title or entry.prefix not in begun))

    # One word for two entries cannot be told apart where it is referred to.
    uses = Counter((entry.id, entry.form) for entry in entries if entry.is_title)
    return [
        entry
        for entry in entries
        if fits_the_log(entry)
        and (entry.is_title or entry.set_off)
        and uses[entry.id, entry.form] < 2
    ]


def _entries(lines: Iterable[str], form: str | None = None) -> Iterator[_Entry]:
    for found in filter(None, map(_ENTRY.match, lines)):
        prefix, word = found["id"].split("-", 1)
        set_off = found["end"] is not None or "*" in found["emphasis"]
        yield _Entry(prefix, word, form or found["form"].strip(), set_off)


def _numbered(lines: Iterable[str], form: str | None = None) -> list[_Entry]:
    return [entry for entry in _entries(lines, form) if entry.word.isdigit()]


def _series(change: Change, prefix: str, folders: Iterable[str]) -> tuple[str, list[str]]:
    """The allocator's name for the series, and the numbers that files in these folders have."""
    revisions = [change.tree, change.tip, *change.published]
    series = f"{prefix}-"
    digits: list[str] = []
    for folder in sorted(folders):
        files = [file for revision in revisions for file in change.listing(revision, folder)]
        digits += [entry.word for entry in _numbered(files) if entry.prefix == prefix]
        names = map(parse_name, files if DECISIONS.search(folder) else ())
        if bare := [name.digits for name in names if name and name.number and not name.prefix]:
            series, digits = f"{folder}/", digits + bare
    return series, digits


def _token(*names: str) -> re.Pattern[str]:
    """The whole word: `D-EXPORT` is not in `3D-EXPORT`, `X-D-EXPORT` or `D-EXPORT-CSV`."""
    after = r"(?![A-Za-z0-9]|[-_][A-Z0-9]+(?![A-Za-z0-9]))"
    return re.compile(rf"(?<![A-Za-z0-9])(?<![A-Z0-9][-_])(?:{'|'.join(names)}){after}")


def _rewrite(change: Change, ids: Mapping[str, str]) -> None:
    if not ids:
        return
    token = _token(*ids)
    # A link to a heading holds the id in lower case.
    anchors = "|".join(sorted(map(str.lower, ids), key=len, reverse=True))
    anchor = re.compile(rf"(\]\([^()\s#]{{0,300}}#|\.mdx?#)({anchors})(?![a-z0-9])")

    def rewritten(text: str) -> str:
        text = token.sub(lambda found: ids[found[0]], text)
        return anchor.sub(lambda found: found[1] + ids[found[2].upper()].lower(), text)

    change.load(change.files)
    for path in change.files:
        change.rewrite_added(path, rewritten)
        if path in change.added and token.search(path):
            change.moves[path] = rewritten(change.moves.get(path, path))
