"""Says when one assertion lets more results pass than another."""

import re

from duscode.actors.guards.weakening.assertions import Assertion, Strength
from duscode.actors.guards.weakening.limits import wider_limit

_RAISES = re.compile(r"(?i:raises|warns|throw|rejects|should_panic)")
_BROAD = re.compile(r"\(\s*(?:Base)?(?:Exception|Error|Warning)\s*[,)]")
_TOLERANCE = re.compile(
    r"\b(rel|abs|[ar]tol|\w+_tol|delta|epsilon|places|decimal)\s*=\s*([\d.e-]+)"
)
_ALLOWANCE = re.compile(
    r"\b(?=\w{,40}?(?i:toleran|margin|epsilon|slack|fudge|leeway|delta|threshold|max_?(?:diff|err)"
    r"|allowed))(\w++)(?:: \w+)? ?:?= ?([^\n;,]{1,80})"
)
_FILTER = re.compile(r"\bin\b.{,200}? if |\. filter ")
_BLURS = re.compile(
    r"\b(?:sorted|set|sort|lower|toLowerCase|[lr]?strip|trim|TrimSpace|round|replace)\(|CountEqual"
    r"|ElementsMatch|\.members\("
)
_STRICT_EQUAL = re.compile(r"(?:assert|\.to)[\w.]{,8}?(?i:strict_?equal)")
_LOOSE_EQUAL = re.compile(r"(?:assert[._](?:deep)?|\.to)[eE]qual\(")
_CHOICE = re.compile(r"\||[.\]][*+](?! )|\)\?")
_REGEX = re.compile(r"[(,] ?/\S")
_DEFAULTS = {"places": "7", "decimal": "7"}
_SEARCHES = re.compile(
    r"(?i:\bin\b|_in\(|contain|include|match|regex|starts_?with|ends_?with|throw)|\.test\(|In\("
)


def asks_less(old: Assertion, new: Assertion) -> bool:
    """Whether `new`, which takes the place of `old`, lets more results pass."""
    if new.strength == Strength.NONE:
        return old.strength != Strength.NONE
    if _RAISES.search(old.text[:60]) and _RAISES.search(new.text[:60]):
        broader = _BROAD.search(new.text) and not _BROAD.search(old.text)
        more_kinds = "s((" in new.text and "s((" not in old.text and old.words < new.words
        return bool(broader or more_kinds or _lost_its_message(old, new))
    is_sharper = new.strength == Strength.EXACT != old.strength
    if (new.parts < old.parts and new.words < old.words and not is_sharper) or _leaves_some_out(
        old, new
    ):
        return True
    if wider_limit(old.shape, new.shape):
        return True
    if old.strength is None or new.strength is None or re.search(r"\bmatch=", new.shape):
        return False
    if new.strength != old.strength:
        return new.strength < old.strength and not _is_same_question(old, new)
    if _STRICT_EQUAL.search(old.shape) and _LOOSE_EQUAL.search(new.shape):
        return True
    return _wider_tolerance(old, new) or _more_alternatives(old, new)


def _lost_its_message(old: Assertion, new: Assertion) -> bool:
    had = re.search(
        r"match\s*=|Regex|expected\s*=|[tT]hrow(?:Error)?\([^)]|, /|\bmessage: ", old.text
    )
    if not had or re.search(r"match\s*=", new.text) or old.shape == new.shape:
        return False
    return new.words - {"Raises"} < old.words


def _leaves_some_out(old: Assertion, new: Assertion) -> bool:
    """Whether the same values are now filtered before they are looked at."""
    return old.words < new.words and len(_FILTER.findall(new.key)) > len(_FILTER.findall(old.key))


def _is_same_question(old: Assertion, new: Assertion) -> bool:
    """`x == True` and `x`, or `len(x) == 0` and `not x`, differ only in style."""
    about_truth = re.search(
        r"\b(?:[Tt]rue|[Ff]alse)\b|(?:len\(|length).*\b0\b|-1\b(?!\])|== (?:\[\]|\{\})", old.text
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


def wider_allowance(old: str, new: str) -> str | None:
    """The name of a tolerance that this test code now sets to a larger number."""
    before = dict(_ALLOWANCE.findall(old))
    grown = (
        name
        for name, value in _ALLOWANCE.findall(new)
        if name in before and wider_limit(_as_limit(before[name]), _as_limit(value))
    )
    return next(grown, None)


def _as_limit(value: str) -> str:
    """Each branch of `a ? b : c` is a limit of its own."""
    return " && ".join(f"0 < {branch}" for branch in re.split("[?:]", value))


def _more_alternatives(old: Assertion, new: Assertion) -> bool:
    either = " & & " if old.text.startswith("if ") else " | | "
    gained_or = any(new.key.count(sign) > old.key.count(sign) for sign in (" or ", either))
    longer_list = re.search(r"(?<!not) in [({\[]", old.text) and old.words < new.words
    return (gained_or and old.words <= new.words) or bool(
        longer_list and new.key.startswith(old.key[:-2])
    )


def is_blurred(old: Assertion, new: Assertion) -> bool:
    """Whether order or spelling is now passed over."""
    return len(_BLURS.findall(new.shape)) > len(_BLURS.findall(old.shape))


def may_ask_less(old: Assertion, new: Assertion, changes_product: bool) -> bool:
    """Whether a search or a range has other values, and nothing shows that it asks as much.

    A change to the product explains other values, but not a pattern that gains a choice.
    """
    searches = _SEARCHES.search(new.shape) or _REGEX.search(new.text)
    is_open = new.strength == Strength.PARTIAL or (new.strength != Strength.EXACT and searches)
    if not is_open or asks_less(new, old):
        return False
    choices = len(_CHOICE.findall(new.text)) - len(_CHOICE.findall(old.text))
    if choices or changes_product:
        return choices > 0
    was, now = (len("".join(one.text.split())) for one in (old, new))
    is_shorter = old.shape == new.shape and now < was
    return is_shorter or not _values(old) <= _values(new)


def _values(assertion: Assertion) -> set[str]:
    """Its numbers, and the words in its strings."""
    return set(re.findall(r"\w+", assertion.text)) - set(
        re.findall(r"[A-Za-z]\w*", assertion.shape)
    )
