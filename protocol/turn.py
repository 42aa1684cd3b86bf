"""A turn: what an actor decides in answer to one message, gathered as data."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

import msgspec

from duscode.protocol.bus.children import Order
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import AWAKE, Commit

T = TypeVar("T")
_encode = msgspec.json.Encoder().encode


class States(Protocol):
    def raw(self, key: str) -> bytes | None: ...

    def raw_under(self, prefix: str) -> dict[str, bytes]: ...


class Turn:
    """The whole world of a lifecycle: a clock, stored states, and effects that it may ask for.

    Nothing takes effect until the gathered `Commit` is journalled.
    """

    def __init__(self, states: States) -> None:
        self.now = 0.0
        self.commit = Commit()
        self._states = states
        self._saved: dict[str, object] = {}
        self._unconfirmed: dict[str, bytes | None] = {}

    def tell(self, recipient: str, message: object) -> None:
        self.commit.mail.append((recipient, _encode(message)))

    def tell_at(self, due: float, recipient: str, message: object) -> None:
        self.commit.timers.append((due, recipient, _encode(message)))

    def keep_awake(self, name: str, until: float | None) -> None:
        """Keep the supervisor up for a timer, which by itself does not. None takes that back."""
        self.save(AWAKE + name, until)

    def emit(self, topic: str, text: str, run: str | None = None, track: str | None = None) -> None:
        self.commit.events.append(Event(topic=topic, text=text, run=run, track=track))

    def order(self, order: Order) -> None:
        """Orders are carried out before the turn's mail is delivered."""
        self.commit.orders.append(order)

    def sync(self) -> None:
        """Have this turn survive a power cut before anyone acts on it."""
        self.commit.durable = True

    def save(self, key: str, value: object) -> None:
        """Store the value as it is when the turn ends. None deletes the key."""
        self._saved[key] = value

    def load(self, key: str, kind: type[T]) -> T | None:
        if key in self._saved:
            self._encode_saved([key])
        value = self._unconfirmed[key] if key in self._unconfirmed else self._states.raw(key)
        return None if value is None else msgspec.json.decode(value, type=kind)

    def scan(self, prefix: str, kind: type[T]) -> list[T]:
        self._encode_saved(key for key in self._saved if key.startswith(prefix))
        recent = {key: row for key, row in self._unconfirmed.items() if key.startswith(prefix)}
        rows = {**self._states.raw_under(prefix), **recent}
        return [msgspec.json.decode(row, type=kind) for row in rows.values() if row is not None]

    def take(self) -> Commit:
        """Hand over what was gathered, and start afresh."""
        self._encode_saved(self._saved)
        self._saved.clear()
        commit, self.commit = self.commit, Commit()
        return commit

    def confirm(self) -> None:
        """The journal holds all that was taken, so reads can go to it again."""
        self._unconfirmed = dict(self.commit.states)

    def _encode_saved(self, keys: Iterable[str]) -> None:
        for key in keys:
            encoded = None if (value := self._saved[key]) is None else _encode(value)
            self.commit.states[key] = self._unconfirmed[key] = encoded
