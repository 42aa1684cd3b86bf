"""Says when one assertion lets more results pass than another."""

import builtins
import itertools
import re

from duscode.actors.guards.weakening.assertions import Assertion
from duscode.actors.guards.weakening.claims import Claim, Relation
from duscode.actors.guards.weakening.limits import wider_limit, wider_tolerance
from duscode.actors.guards.weakening.source import growth

SORTS = re.compile(r"\bsort(?:ed)?[(.]")
_RAISES = re.compile(r"raises|warns|throw|rejects|should_panic")
_NARROWING = {"once", "with", "times", "strict", "regex", "is", "equal", "contains", "full"}
_NARROWING |= {"error", "value"}
_WIDENING = re.compile(r"\b(?:debug_assert|any\(|assert_any|ANY\b|cmpopts\.Ignore)")
_LOSSY_VIEW = re.compile(
    r"\b(?:len|sorted|set|sort|lower|toLowerCase|ToLower|to_lowercase|[lr]?strip|trim\w*|Trim\w*"
    r"|round|max|min|replace|keys|slice|subs\w+|normpath|basename|type)\(|\.length\b|typeof "
)
_WRAPPED = re.compile(r"(?i)^(?!(?:str|string|bytes|list|tuple|u?int\d*|path)\()[\w.]++\((.*)\)$")
_PARTLY = re.compile(r"(?i)(?:start|end)s_?with|contains|includes|search|match")
_EQUALS = re.compile("[=!]=")
_RANGE = re.compile(r"(?i)(?:in_?range|between)\(")
_FILTER = re.compile(r"\bin\b.{,200}? if |\. filter ")
_CHOICE = re.compile(r"(?<!\|)\|(?!\|)|[.\]sdw][*+](?! )|\)\?")
_REGEX = re.compile(r"[(,] ?/\S|[mM]atch|contain")
_ORDER = re.compile("[<>]|greater|less|above|below|least|most|within")
_TEXT = re.compile(r""""[^"\n]*+"|'[^'\n]*+'|`[^`]*+`|/(?=\S)[^/\n]++/""")
_EMPTINESS = re.compile(r"(?:len\(|length|count).*\b0\b|\b0, len\(|\[:\d+\] ==|\b[nN]il\b")
_SLICE = re.compile(r" \[[-\w ]*:[-\w ]*\]")
_FIELD = re.compile(r"(?:\.\w+|\[[^\]]*\w[^\]]*\])+")
_TRIVIAL = re.compile(r"(?i:true|false)|-1")


def asks_less(old: Assertion, new: Assertion) -> bool:
    """Whether `new`, which takes the place of `old`, lets more results pass."""
    was, now = old.claim, new.claim
    if now.relation == Relation.NONE:
        return was.relation != Relation.NONE
    if _compares_with_itself(now) and not _compares_with_itself(was):
        return True
    if _has_looser_verb(old, new) or (was.verb == now.verb and _has_broader_type(was, now)):
        return True
    if now.choices > was.choices and was.relation == now.relation and old.names <= new.names:
        return True
    if _RAISES.search(was.verb) and _RAISES.search(now.verb):
        return _lost_its_message(old, new)
    is_sharper = now.relation == Relation.EXACT != was.relation
    if new.words < old.words and new.parts < old.parts and not is_sharper:
        return True
    if old.words < new.words and growth(_FILTER, old.key, new.key) > 0:
        return True
    compares_less = was.verb == now.verb and growth(_EQUALS, old.shape, new.shape) < 0
    if _searches_further(old, new) or (compares_less and _searches_instead(old, new)):
        return True
    if was.relation is None or now.relation is None or was.relation == now.relation:
        return wider_limit(old.shape, new.shape) or wider_tolerance(old.shape, new.shape)
    return now.relation < was.relation and not _is_same_question(old, new)


def _compares_with_itself(claim: Claim) -> bool:
    names = claim.operands[:2]
    is_same = claim.relation == Relation.EXACT and len(names) == 2 and names[0] == names[1]
    return is_same and bool(re.fullmatch(r"[\w.]+", names[0]))


def _has_looser_verb(old: Assertion, new: Assertion) -> bool:
    """`called once with` to `called`, `>` to `>=`, `all` to `any`, a prefix to any part."""
    was, now = old.claim, new.claim
    before, after = set(was.verb.split()), set(now.verb.split())
    if after and after < before and before - after <= _NARROWING and "not" not in before:
        return "strict" in before or not (now.verb in ("equal", "none") or "match=" in new.shape)
    if sorted(was.operands) == sorted(now.operands) and was.relation == Relation.PARTIAL:
        is_anchored = re.search("s ?with|prefix|suffix|fullmatch", was.verb)
        if is_anchored and re.search(r"^in$|contain|includ|search", now.verb):
            return True
        if re.search("[<>]$|greater$|less$|than$", was.verb) and re.search("=|equal", now.verb):
            return now.relation == Relation.PARTIAL
    return old.words <= new.words | {"all"} and growth(_WIDENING, old.shape, new.shape) > 0


def _searches_further(old: Assertion, new: Assertion) -> bool:
    """Whether what had to be found in a slice may now stand anywhere."""
    if not old.key != new.key == _SLICE.sub("", old.key):
        return False
    is_in = old.claim.verb == "in" and old.claim.operands[:1] == new.claim.operands[:1]
    return is_in or bool(re.search(r"(?<!not )\bany\(", old.shape))


def _has_broader_type(was: Claim, now: Claim) -> bool:
    if not (was.relation == Relation.KIND or _RAISES.search(was.verb)):
        return False
    gained = set(now.operands) - set(was.operands)
    lost = [getattr(builtins, one, None) for one in set(was.operands) - set(now.operands)]
    bases = {base.__name__ for one in lost if isinstance(one, type) for base in one.__mro__}
    return bool(lost and gained & (bases | {"Exception", "BaseException", "Error", "Warning"}))


def _lost_its_message(old: Assertion, new: Assertion) -> bool:
    had = re.search(r"match ?=|Regex|expected ?=|[tT]hrow(?:Error)?\([^)]|, /|message: ", old.text)
    if not had or re.search(r"match\s*=", new.text) or old.shape == new.shape:
        return False
    return new.words - {"Raises"} < old.words


def _is_same_question(old: Assertion, new: Assertion) -> bool:
    """Whether a weaker relation is only another style."""
    if re.search("defined|exist|not none|^in$", new.claim.verb) and "nil" not in old.shape:
        return False
    return _is_shorthand(old, new) or _has_own_test(old, new)


def _is_shorthand(old: Assertion, new: Assertion) -> bool:
    """`x` for `x == True`, `not x` for `len(x) == 0`, or "is empty" for `x == ""`."""
    about_truth = any(map(_TRIVIAL.fullmatch, old.claim.operands)) or _EMPTINESS.search(old.shape)
    is_compound = new.relation == Relation.PARTIAL and new.parts > 1
    about_nothing = new.claim.verb in ("empty", "be empty") and '""' in old.shape
    return bool(new.words and ((about_truth and not is_compound) or about_nothing))


def _has_own_test(old: Assertion, new: Assertion) -> bool:
    """`same(a, b)` for `a == b`."""
    is_call = not new.claim.verb and re.search(r"\w\([^)]", new.claim.operands[0])
    return bool(is_call) and old.words <= new.words and not _searches_instead(old, new)


def _searches_instead(old: Assertion, new: Assertion) -> bool:
    return growth(_PARTLY, old.shape, new.shape) > 0


def sees_less(old: Assertion, new: Assertion) -> bool:
    """Whether only a part or a view of the same subject is now looked at."""
    was, now = old.claim, new.claim
    lost = [one for one in was.operands if one not in now.operands]
    gained = [one for one in now.operands if one not in was.operands]
    if was.verb == now.verb and lost and not gained:
        is_listed = was.relation is None and all(re.match(r"\w+=", one) for one in lost)
        return is_listed or was.verb in ("", "property")
    if (now.relation or 0) > (was.relation or 0):
        return False
    if was.relation == Relation.EXACT and re.search(r"(?i)\blen|have_?len", new.shape):
        return not re.search(r"(?i)len|size|count|\[\]", old.shape) and bool(gained or lost)
    if len(lost) == 2 and [_WRAPPED.sub(r"\1", one) for one in gained] == lost:
        return True  # Both sides pass through a function, which may even out their difference.
    for subject, view in ((a, b) for a in lost[:4] for b in gained[:4]):
        if (
            subject in view
            and "len" not in was.verb + view
            and growth(_LOSSY_VIEW, subject, view) > 0
        ):
            return True
        is_field = view.startswith(subject) and _FIELD.fullmatch(view, len(subject))
        if is_field and lost[1:] and was.relation == Relation.EXACT:
            return True
    return False


def may_ask_less(old: Assertion, new: Assertion, changes_product: bool) -> bool:
    """Whether a pattern gains a choice, a searched text is cut down, or a range has other ends.

    A change to the product explains the last two.
    """
    was, now = old.claim, new.claim
    if not changes_product and _RANGE.search(old.shape) and old.names == new.names:
        return re.findall(r"\d+", old.shape) != re.findall(r"\d+", new.shape)
    is_open = now.relation == Relation.PARTIAL or _RAISES.search(now.verb)
    if not (is_open or (now.relation is None and _REGEX.search(new.text))) or asks_less(new, old):
        return False
    choices = growth(_CHOICE, old.text, new.text)
    if choices or changes_product:
        return choices > 0
    if _ORDER.search(was.verb) and _ORDER.search(now.verb):
        return not set(re.findall(r"\b\d+", old.shape)) <= set(re.findall(r"\d+", new.shape))
    lost, gained = (sorted(_texts(a) - _texts(b))[:20] for a, b in ((old, new), (new, old)))
    is_same_search = "not" not in now.verb and new.names <= {*old.names, "i"}  # As in `/a/i`.
    return is_same_search and any(map(_is_cut_down, itertools.product(lost, gained)))


def _texts(assertion: Assertion) -> set[str]:
    """Its strings and patterns, with those joined that a formatter has split."""
    return set(_TEXT.findall(re.sub(r"""(["'])\s++(?:\+\s*+)?\1""", "", assertion.text.lower())))


def _is_cut_down(texts: tuple[str, str]) -> bool:
    """Whether the second literal is the first with letters left out."""
    long, short = (text[1:-1].replace("\\", "") for text in texts)
    letters = iter(long)
    return len(short) < len(long) and all(letter in letters for letter in short)
