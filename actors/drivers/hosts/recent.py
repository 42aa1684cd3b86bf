"""A memory of bounded size, for drivers that live for days."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Forgets what was used longest ago once the sizes add up to more than `room`."""

    def __init__(self, room: int = 2000, size: Callable[[V], int] = lambda _: 1) -> None:
        self._values: OrderedDict[K, V] = OrderedDict()
        self._room = room
        self._size = size

    def get(self, key: K) -> V | None:
        if key in self._values:
            self._values.move_to_end(key)
        return self._values.get(key)

    def put(self, key: K, value: V) -> V:
        if key in self._values:
            self._room += self._size(self._values.pop(key))
        self._values[key] = value
        self._room -= self._size(value)
        while self._room < 0:
            self._room += self._size(self._values.popitem(last=False)[1])
        return value
