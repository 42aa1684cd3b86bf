"""Compares short texts by the words that carry their meaning."""

import functools
import re

_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an the and or of to in on at for with from by as is are be been it its this that these "
        "those i we you my our your me us so then than when if any all each every always please "
        "do does did should must will can make sure s t new also just there here now",
    )
)
NEGATION = re.compile(r"\b(never|not|no|avoid|stop|dont|\w+n['\u2019]t)\b", re.IGNORECASE)


def words_of(text: str) -> frozenset[str]:
    return frozenset(map(_stem, set(re.findall(r"[^\W_]+", text.lower())) - _FILLER))


def say_the_same(first: str, second: str) -> bool:
    """Most of their words are shared, and neither forbids what the other asks for."""
    return not differ_in_sign(first, second) and are_about_the_same(first, second)


def differ_in_sign(first: str, second: str) -> bool:
    return bool(NEGATION.search(first)) != bool(NEGATION.search(second))


def are_about_the_same(first: str, second: str) -> bool:
    one, other = (words_of(NEGATION.sub(" ", text)) for text in (first, second))
    shared, fewer = len(one & other), min(len(one), len(other))
    if one == other:
        return bool(one)
    return shared >= 3 and shared >= 0.8 * fewer and shared >= 0.5 * len(one | other)


@functools.lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    stem = re.sub(r"(?<=\w{3})(ing|ed|ies|es|(?<!s)s|e|y)$", "", word)
    return re.sub(r"(?<=\w{2})(\w)\1$", r"\1", stem)
