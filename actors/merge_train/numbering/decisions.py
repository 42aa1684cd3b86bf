"""Numbers ids such as `D-EXPORT`.

Only a word that opens a new entry of a log counts as a placeholder: a heading, row, item or file
name, where other entries have that prefix and a number. All else is ordinary text.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from duscode.actors.merge_train.numbering.allocator import Allocator
from duscode.actors.merge_train.numbering.change import Change

PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")
RECORD_FOLDER = re.compile(r"(?i)(^|[/_-])(adrs?|decisions?|decision[_-](records|log))(/|\.\w+$|$)")
PLACEHOLDER = r"[A-Z]{1,6}-[A-Z][A-Z0-9]+(?:[-_][A-Z0-9]+(?![a-z]))*(?![A-Za-z0-9])"
_NUMBERED = r"[A-Z]{1,6}-\d{1,7}(?![A-Za-z0-9])"
_ENTRY = re.compile(
    r"\ufeff?(?P<form>#{1,6} +|={1,6} +|[-*+] +|\| *|)(?P<emphasis>[*_`\[]{0,3})"
    rf"(?P<id>{PLACEHOLDER}|{_NUMBERED})(?P<end>[*_`\]]* *(?:[:.|(\u2013\u2014-]|\r?$))?"
)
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


def number_decisions(change: Change, allocator: Allocator, known: Mapping[str, str]) -> list[str]:
    """Rewrites the track's placeholders, and says what each became.

    `known` holds those that already have a number, from the name of their file.
    """
    prose = [path for path in sorted(change.files) if path.endswith(PROSE)]
    change.load(prose)
    logs = {entry.id: path for path in prose for entry in _new_entries(change, path)}
    if not logs and not known:
        return []
    wanted = [*known, *(name for name in logs if name not in known)]
    in_tip = "\n".join(change.grep([change.tip], "-E", rf"({'|'.join(wanted)})[-_A-Za-z0-9]*"))
    ids = {name: known.get(name, "") for name in wanted if not _token(name).search(in_tip)}
    for prefix in sorted({name.split("-")[0] for name in ids if not ids[name]}):
        names = [name for name in ids if name.startswith(f"{prefix}-") and not ids[name]]
        digits = _digits_in_use(change, prefix, {posixpath.dirname(logs[name]) for name in names})
        taken = set(map(int, digits))
        width = min(map(len, digits), default=_FIRST_WIDTHS.get(prefix, 3))
        for name in names:
            number = allocator.reserve(f"{prefix}-", name, above=max(taken, default=0), taken=taken)
            ids[name] = f"{prefix}-{number:0{width}}"
    _rewrite(change, ids)
    return [f"{old} is now {new}" for old, new in ids.items()]


def _new_entries(change: Change, path: str) -> Iterator[_Entry]:
    folder, name = posixpath.split(path)
    entries = list(_entries(change.added_lines(path)))
    entries += _entries([name], "file") if path in change.added else ()
    entries = [e for e in entries if not e.word.isdigit() and e.id not in _WORDS]
    if not entries or "template" in name.lower():
        return
    log = _numbered(change.old_text(path).split("\n"))
    if path in change.added:
        log += _numbered(change.listing(change.tip, folder), "file")
    forms = {(entry.prefix, entry.form) for entry in log}
    prefixes = {entry.prefix for entry in log}
    for entry in entries:
        if (entry.prefix, entry.form) in forms:
            if entry.set_off or entry.form.startswith(("#", "=", "file")):
                yield entry
        elif RECORD_FOLDER.search(path) and entry.prefix in _FIRST_WIDTHS:
            heading = entry.form.startswith(("#", "=", "file"))
            if heading or (entry.set_off and entry.prefix not in prefixes):
                yield entry


def _entries(lines: Iterable[str], form: str | None = None) -> Iterator[_Entry]:
    for found in filter(None, map(_ENTRY.match, lines)):
        prefix, word = found["id"].split("-", 1)
        set_off = found["end"] is not None or "*" in found["emphasis"]
        yield _Entry(prefix, word, form or found["form"].strip(), set_off)


def _numbered(lines: Iterable[str], form: str | None = None) -> list[_Entry]:
    return [entry for entry in _entries(lines, form) if entry.word.isdigit()]


def _digits_in_use(change: Change, prefix: str, folders: Iterable[str]) -> list[str]:
    revisions = [change.tree, change.tip, *change.published]
    pattern = rf"^[^A-Za-z0-9]*{prefix}-[0-9]+[A-Za-z]?"
    lines = change.grep(revisions, "-E", pattern, within=[f"*{suffix}" for suffix in PROSE])
    names = [
        name for f in folders for revision in revisions for name in change.listing(revision, f)
    ]
    return [entry.word for entry in _numbered(lines + names) if entry.prefix == prefix]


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
        change.rewrite_added_lines(path, rewritten)
        if path in change.added and token.search(path):
            change.moves[path] = rewritten(change.moves.get(path, path))
