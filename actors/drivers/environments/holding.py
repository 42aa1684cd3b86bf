"""The environment that one copy holds, kept through resets and moves of that copy."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.environments import mirror
from duscode.actors.drivers.environments.relocation import relocate
from duscode.actors.drivers.environments.store import Environment, Store
from duscode.actors.drivers.store.folders import make_folder, real, remove

# Names are stored as bytes, since a package may hold one that is not UTF-8.
_INVENTORY = msgspec.msgpack.Decoder(dict[bytes, mirror.Mark])


class _Held(msgspec.Struct, frozen=True):
    environment: str = ""
    products: tuple[str, ...] = ()


class Holding:
    """`private` is the copy's private folder, which no command can write."""

    def __init__(self, copy: Copy, private: Path) -> None:
        self._copy = real(copy.path)
        self._aside = private / "aside"
        self._record = private / "held.json"
        self._inventory = private / "inventory"

    def set_aside(self) -> None:
        """Moves the environment out of the copy, where a reset would delete it."""
        for number, name in enumerate(self._held().products):
            if self._is_there(name):
                remove(self._aside / str(number))
                self._aside.mkdir(exist_ok=True)
                # Across file systems it stays, and is copied afresh after the reset.
                with contextlib.suppress(OSError):
                    (self._copy / name).rename(self._aside / str(number))

    def drop(self) -> None:
        for name in filter(self._is_there, self._held().products):
            remove(self._copy / name)
        for path in (self._inventory, self._record, self._aside):
            remove(path)

    def receive(self, store: Store, environment: Environment, moves: Mapping[str, str]) -> None:
        """Gives the copy the environment as it was built, whatever was done to it since."""
        names = tuple(
            name for name in environment.products if make_folder(self._copy, Path(name).parent)
        )
        held = _Held(store.name, names)
        marks = self._restored(store) if self._held() == held else None
        if marks is None:
            self.drop()
            self._record.write_bytes(msgspec.json.encode(held))
            for name in names:
                mirror.copy_whole(store.files / name, self._copy / name)
            marks = mirror.inventory(self._copy, names)
        for name in environment.to_relocate:
            if os.path.dirname(name) in marks:
                relocate(store.files / name, self._copy / name, moves)
                marks.pop(name, None)
        stored = {os.fsencode(name): mark for name, mark in marks.items()}
        self._inventory.write_bytes(msgspec.msgpack.encode(stored))

    def _restored(self, store: Store) -> mirror.Inventory | None:
        """None if nothing is left to start from, or it cannot be repaired."""
        names = self._held().products
        try:
            stored = _INVENTORY.decode(self._inventory.read_bytes())
            marks = {os.fsdecode(name): mark for name, mark in stored.items()}
            for number, name in enumerate(names):
                if os.path.lexists(aside := self._aside / str(number)):
                    remove(self._copy / name)
                    aside.rename(self._copy / name)
            if not any(map(self._is_there, names)):
                return None
            return mirror.restore(store.files, self._copy, names, marks)
        except (OSError, msgspec.DecodeError):
            return None

    def _held(self) -> _Held:
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=_Held)
        except (FileNotFoundError, msgspec.DecodeError):
            return _Held()

    def _is_there(self, name: str) -> bool:
        """False also where a link on the way would lead out of the copy."""
        path = self._copy / name
        return os.path.lexists(path) and real(path.parent) == path.parent
