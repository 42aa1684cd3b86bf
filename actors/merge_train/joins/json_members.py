"""Joins JSON member by member, keeping each member's text as its side wrote it."""

import json
import re
from typing import NamedTuple

from duscode.actors.merge_train.joins.hunks import SAME_LINES, Refusal, Sides, weave
from duscode.actors.merge_train.joins.rules import one_name_twice

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")
_COMMA = re.compile(r"\s*,")


class _Member(NamedTuple):
    lead: str
    label: str
    """The key and its colon. Empty in an array."""
    value: str


def join_json(texts: Sides[str]) -> str:
    """Each text is valid JSON, or empty for a base that lacks the file. Raises `Refusal`."""
    value = _join("the whole file", Sides(*(text.strip() for text in texts)))
    return texts.ours.replace(texts.ours.strip(), value, 1)


def _join(key: str, values: Sides[str]) -> str:
    """An empty value stands for a member that is not there."""
    if not values.disagree():
        return values.agreed()
    brackets = {value[:1] for value in values[1:]} | {values.base[:1] or "{"}
    if brackets not in ({"{"}, {"["}):
        raise Refusal(SAME_LINES if values.base else one_name_twice(key))
    sides = Sides(*map(_members, values))
    members = _join_object(sides) if brackets == {"{"} else _join_array(sides)
    style = values.ours if sides.ours else values.theirs
    later = [member.lead for side in sides for member in side[1:]]
    leads = [member.lead for member in sides.ours or sides.theirs][:1]
    leads += [next(iter(later), "".join(leads) or " ")] * len(members)
    body = ",".join(lead + m.label + m.value for lead, m in zip(leads, members, strict=False))
    return style[0] + body + style[len(style[:-1].rstrip()) :]


def _join_object(sides: Sides[list[_Member]]) -> list[_Member]:
    base, ours, theirs = ({_DECODER.raw_decode(m.label)[0]: m for m in side} for side in sides)
    kept = [key for key in base if key in ours and key in theirs]
    members = []
    for key in weave(Sides(kept, list(ours), list(theirs))):
        values = Sides(*(side[key].value if key in side else "" for side in (base, ours, theirs)))
        if value := _join(key, values):
            members.append((ours.get(key) or theirs[key])._replace(value=value))
    return members


def _join_array(sides: Sides[list[_Member]]) -> list[_Member]:
    values = weave(Sides(*([member.value for member in side] for side in sides)))
    return [_Member("", "", value) for value in values]


def _members(text: str) -> list[_Member]:
    members, at = [], 1
    while text and text[start := _after(_SPACE, text, at)] not in "]}":
        value = start
        if text[0] == "{":
            value = _after(_COLON, text, _DECODER.raw_decode(text, start)[1])
        end = _DECODER.raw_decode(text, value)[1]
        members.append(_Member(text[at:start], text[start:value], text[value:end]))
        at = _after(_COMMA, text, end)
    return members


def _after(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
