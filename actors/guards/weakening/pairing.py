"""Pairs each thing that a change took away with what took its place."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Set
from itertools import chain
from typing import Generic, TypeVar

T = TypeVar("T")

_COMMON = 40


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
            waiting: dict[Hashable, deque[int]] = defaultdict(deque)
            for index, item in enumerate(self.new):
                waiting[key(item)].append(index)
            queues = (waiting.get(key(item)) for item in self.old)
            self._take({index: queue.popleft() for index, queue in enumerate(queues) if queue})
        return self

    def by_likeness(self, words: Callable[[T], Set[str]], least: float) -> "Pairing[T]":
        """Best first, down to a likeness of `least`."""
        if not (self.old and self.new):
            return self
        news = [words(item) for item in self.new]
        holders = defaultdict(list)
        for index, held in enumerate(news):
            for word in held:
                holders[word].append(index)
        scored = []
        for index, held in enumerate(map(words, self.old)):
            lists = [holders[word] for word in sorted(held) if word in holders]
            # A word that many hold says little about which of them is meant.
            telling = [x for x in lists if len(x) <= _COMMON] or [x[:_COMMON] for x in lists]
            for other, _ in Counter(chain.from_iterable(telling)).most_common(8):
                if (score := likeness(held, news[other])) >= least:
                    scored.append((-score, index, other))
        chosen: dict[int, int] = {}
        taken = set()
        for _, index, other in sorted(scored):
            if index not in chosen and other not in taken:
                chosen[index] = other
                taken.add(other)
        self._take(chosen)
        return self

    def _take(self, chosen: dict[int, int]) -> None:
        taken = set(chosen.values())
        self.pairs += [(self.old[index], self.new[other]) for index, other in chosen.items()]
        self.old = [item for index, item in enumerate(self.old) if index not in chosen]
        self.new = [item for index, item in enumerate(self.new) if index not in taken]
