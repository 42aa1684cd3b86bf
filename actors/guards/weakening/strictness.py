"""Says when one assertion lets more results pass than another."""

import re

from duscode.actors.guards.weakening.assertions import Assertion, Strength

_RAISES = re.compile(r"(?i:raises|warns|throw|rejects|should_panic)")
_BROAD = re.compile(r"\(\s*(?:Base)?(?:Exception|Error|Warning)\s*[,)]")
_TOLERANCE = re.compile(
    r"\b(rel|abs|[ar]tol|\w+_tol|delta|epsilon|places|decimal)\s*=\s*([\d.e-]+)"
)
_BOUND = re.compile(
    r"(?:([<>])=?|(Less|Greater)\w*\((?:[^,()]*,)?)\s*(-?\d[\d_]*\.?\d*(?:e-?\d+)?)"
)
_DEFAULTS = {"places": "7", "decimal": "7"}
_STRING = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|(?<=\()/([^/\n]+)/""")
_SEARCHES = re.compile(
    r"(?i:\bin\b|_in\(|contain|include|match|regex|starts_?with|ends_?with|throw)|In\("
)


def asks_less(old: Assertion, new: Assertion) -> bool:
    """Whether `new`, which takes the place of `old`, lets more results pass."""
    if new.strength == Strength.NONE:
        return old.strength != Strength.NONE
    if _RAISES.search(old.text[:60]) and _RAISES.search(new.text[:60]):
        broader = _BROAD.search(new.text) and not _BROAD.search(old.text)
        more_kinds = "((" in new.text and "((" not in old.text and old.words < new.words
        return bool(broader or more_kinds or _lost_its_message(old, new))
    if old.strength is None or new.strength is None:
        return False
    if new.strength != old.strength:
        return new.strength < old.strength and not _is_same_question(old, new)
    return _wider_tolerance(old, new) or _wider_bound(old, new) or _more_alternatives(old, new)


def _lost_its_message(old: Assertion, new: Assertion) -> bool:
    had = re.search(r"match\s*=|Regex|expected\s*=|[tT]hrow\w*\([^)]|, /", old.text)
    return (
        bool(had) and new.words - {"Raises"} < old.words and not re.search(r"match\s*=", new.text)
    )


def _is_same_question(old: Assertion, new: Assertion) -> bool:
    """`x == True` and `x`, or `len(x) == 0` and `not x`, differ only in style."""
    about_truth = re.search(
        r"\b(?:[Tt]rue|[Ff]alse)\b|(?:len\(|length).*\b0\b|-1\b|== (?:\[\]|\{\})", old.text
    )
    has_own_test = new.strength == Strength.EXISTS and re.search(r"\w\([^)]", new.text[12:])
    return bool(about_truth and new.words) or bool(has_own_test and old.words <= new.words)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0


def _wider_tolerance(old: Assertion, new: Assertion) -> bool:
    before = _DEFAULTS | dict(_TOLERANCE.findall(old.text))
    for name, value in _TOLERANCE.findall(new.text):
        if re.search(rf"\b{name}\s*=\s*[a-z_]", old.text):
            continue
        change = _number(value) - _number(before.get(name, "1e-6"))
        if change < 0 if name in ("places", "decimal") else change > 0:
            return True
    digits = [re.search(r"CloseTo\([^,]*, (\d+)", one.text) for one in (old, new)]
    return "CloseTo" in old.text and (int(digits[1][1]) if digits[1] else 2) < (
        int(digits[0][1]) if digits[0] else 2
    )


def _wider_bound(old: Assertion, new: Assertion) -> bool:
    if _BOUND.sub("", old.text).split() != _BOUND.sub("", new.text).split():
        return False
    for was, now in zip(_BOUND.finditer(old.text), _BOUND.finditer(new.text), strict=False):
        is_ceiling = (was[1] == "<" or was[2] == "Less") != old.text.startswith("if ")
        change = _number(now[3]) - _number(was[3])
        if was.group(1, 2) == now.group(1, 2) and (change > 0 if is_ceiling else change < 0):
            return True
    return False


def _more_alternatives(old: Assertion, new: Assertion) -> bool:
    either = " & & " if old.text.startswith("if ") else " | | "
    gained_or = any(new.key.count(sign) > old.key.count(sign) for sign in (" or ", either))
    longer_list = re.search(r"(?<!not) in [({\[]", old.text) and old.words < new.words
    return (gained_or and old.words <= new.words) or bool(
        longer_list and new.key.startswith(old.key[:-2])
    )


def looks_for_less(old: Assertion, new: Assertion) -> bool:
    """Whether the same search is now for only a part of the text that it was for."""
    around = [_STRING.sub("", one.text).split() for one in (old, new)]
    code = " ".join(around[0])
    if around[0] != around[1] or not _SEARCHES.search(code) or re.search(r"(?i:not)|\(!", code):
        return False
    texts = (["".join(groups) for groups in _STRING.findall(one.text)] for one in (old, new))
    changed = [(was, now) for was, now in zip(*texts, strict=False) if was != now]
    return bool(changed) and all(now in was for was, now in changed)
