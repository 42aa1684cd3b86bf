"""Pairs each thing that a change took away with what took its place."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from itertools import chain, product
from typing import Generic, TypeVar

T = TypeVar("T")

_COMMON = 40
_CANDIDATES = 8


def likeness(one: Set[str], other: Set[str]) -> float:
    """The shared words, as a share of the two sets' mean size."""
    return 2 * len(one & other) / max(len(one) + len(other), 1)


class Pairing(Generic[T]):
    """Each pass moves what it can from `old` and `new` to `pairs`, in linear time."""

    def __init__(self, old: Iterable[T], new: Iterable[T]) -> None:
        self.old, self.new = list(old), list(new)
        self.pairs: list[tuple[T, T]] = []

    def drop_equal(self, key: Callable[[T], Hashable]) -> "Pairing[T]":
        """Forgets what has the same key on both sides."""
        kept = len(self.pairs)
        del self.by_key(key).pairs[kept:]
        return self

    def by_key(self, key: Callable[[T], Hashable]) -> "Pairing[T]":
        if self.old and self.new:
            waiting: dict[Hashable, list[int]] = {}
            for index in reversed(range(len(self.new))):
                waiting.setdefault(key(self.new[index]), []).append(index)
            queues = map(waiting.get, map(key, self.old))
            self._take({index: queue.pop() for index, queue in enumerate(queues) if queue})
        return self

    def by_likeness(self, words: Callable[[T], Set[str]], least: float) -> "Pairing[T]":
        """Best first, down to a likeness of `least`."""
        if not (self.old and self.new):
            return self
        olds, news = list(map(words, self.old)), list(map(words, self.new))
        scored = [
            (-score, index, other)
            for index, other in _candidates(olds, news)
            if (score := likeness(olds[index], news[other])) >= least
        ]
        chosen: dict[int, int] = {}
        taken = set()
        for _, index, other in sorted(scored):
            if index not in chosen and other not in taken:
                chosen[index] = other
                taken.add(other)
        self._take(chosen)
        return self

    def _take(self, chosen: dict[int, int]) -> None:
        if not chosen:
            return
        taken = set(chosen.values())
        self.pairs += [(self.old[index], self.new[other]) for index, other in chosen.items()]
        self.old = [item for index, item in enumerate(self.old) if index not in chosen]
        self.new = [item for index, item in enumerate(self.new) if index not in taken]


def _candidates(olds: Sequence[Set[str]], news: Sequence[Set[str]]) -> Iterator[tuple[int, int]]:
    """By index, each old one with the few new ones that share most words with it."""
    if len(news) <= _CANDIDATES:
        yield from product(range(len(olds)), range(len(news)))
        return
    holders = defaultdict(list)
    for index, held in enumerate(news):
        for word in held:
            holders[word].append(index)
    for index, held in enumerate(olds):
        lists = [holders[word] for word in sorted(held) if word in holders]
        # A word that many hold says little about which of them is meant.
        telling = [x for x in lists if len(x) <= _COMMON] or [x[:_COMMON] for x in lists]
        others = list(chain.from_iterable(telling))
        if len(others) > _CANDIDATES:
            others = [other for other, _ in Counter(others).most_common(_CANDIDATES)]
        yield from product([index], set(others))
