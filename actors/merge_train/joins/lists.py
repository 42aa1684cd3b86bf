"""Joins new items of a bracketed list or an import, where adding one rewrites a line."""

import re
from typing import NamedTuple

from duscode.actors.merge_train.joins.hunks import Hunk, Lines, Sides, weave
from duscode.actors.merge_train.joins.layout import lines_of

_LONGEST_LIST = 20_000
_STRING = r""""(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)'"""
_NAME = r"(?:type )?[\w$]++(?: as [\w$]++)?"
# What opens the list, what an item looks like, and what closes it.
_FORMS = (
    (r"""[ \t]*+[\w."'-]++(?:: [\w\[\]., ]+)? *(?:\+?=|:) *[\[(]""", _STRING, r"[\])].*\n"),
    (r"[ \t]*+from [\w.]++ import \(", _NAME, r"\).*\n"),
    (r"[ \t]*+from [\w.]++ import ", _NAME, r"(?:#.*)?\n"),
    (r"(?:import|export) [\w$, ]*+\{", _NAME, r"\}.*\n"),
    (r"(?:pub )?use [\w:]++\{", _NAME, r"\};\n"),
    (r"(?=\s)", _STRING, r"(?:[\])].*)?\n"),
)
_LISTS = tuple(
    (
        re.compile(
            rf"(?P<head>\n*+{head})(?P<lead>\s*+)(?P<items>(?:(?:{item})(?>(?:\s*+,\s*+(?:{item}))*))?)"
            rf"(?P<trail>,?\s*?)(?P<tail>{tail}\n*)"
        ),
        re.compile(item),
    )
    for head, item, tail in _FORMS
)
# Two new lists under any other name are one key with two values.
_COLLECTS = re.compile(r"\s*(__all__|dependencies|dev|tests?|docs|lint)\b(?!-)")


class _List(NamedTuple):
    head: str
    lead: str
    items: list[str]
    trail: str
    tail: str


def join_list(hunk: Hunk, *, in_list: bool) -> Lines | None:
    """None unless each side is the same list. Raises `Refusal` if a side took an item out.

    `in_list` says that the line above opens a list or is one of its items.
    """
    base, ours, theirs = (_parse("".join(lines)) for lines in hunk)
    if not ours or not theirs or (ours.head, ours.tail) != (theirs.head, theirs.tail):
        return None
    if hunk.base and not (base and (base.head, base.tail) == (ours.head, ours.tail)):
        return None
    if not hunk.base and not _COLLECTS.match(ours.head) and not (in_list and _clash(ours, theirs)):
        return None
    items = weave(Sides(base.items if base else [], ours.items, theirs.items))
    style = theirs if "\n" in theirs.lead and "\n" not in ours.lead else ours
    by_line = "\n" in style.lead or not style.head.strip()
    separator = ",\n" + style.lead.rpartition("\n")[2] if by_line else ", "
    return lines_of(style.head + style.lead + separator.join(items) + style.trail + style.tail)


def _clash(ours: _List, theirs: _List) -> bool:
    """Whether these runs of items cannot simply follow one another."""
    repeated = not set(ours.items).isdisjoint(theirs.items)
    return not ours.head.strip() and bool(ours.items) and ("," not in ours.trail or repeated)


def _parse(text: str) -> _List | None:
    for form, item in _LISTS if len(text) <= _LONGEST_LIST else ():
        if found := form.fullmatch(text):
            items = item.findall(found["items"])
            return _List(found["head"], found["lead"], items, found["trail"], found["tail"])
    return None
