"""The project's built environments. No command can see them; each copy gets files of its own."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from duscode.actors.drivers.environments.mirror import inventory
from duscode.actors.drivers.environments.relocation import files_naming
from duscode.actors.drivers.store.folders import remove
from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.places import Places

KEPT = 4
_RECORD = "environment.json"
_UNUSED_SECONDS = 3600
_PATIENCE_SECONDS = 0.25


class Environment(msgspec.Struct, frozen=True):
    built_in: str
    """The copy whose path its files name."""
    products: tuple[str, ...] = ()
    to_relocate: tuple[str, ...] = ()
    shared: bool = True
    """False where the set-up builds the project's own code, so that each copy must run it."""


class Store:
    """The place of one environment, which may not be built yet."""

    def __init__(self, places: Places, name: str) -> None:
        self._all = places.data / "_environments"
        self.name = name
        self.files = self._all / name / "files"
        self._record = self._all / name / _RECORD

    def load(self) -> Environment | None:
        try:
            os.utime(self._record.parent)
            return msgspec.json.decode(self._record.read_bytes(), type=Environment)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    @contextlib.contextmanager
    def building(self, while_waiting: Callable[[], None]) -> Iterator[None]:
        """Holds this environment's lock. A builder that was killed leaves it free."""
        self._all.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._all / f"{self.name}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=_PATIENCE_SECONDS)
            except Timeout:
                while_waiting()
        try:
            yield
        finally:
            lock.release()

    def take(self, copy: Path, products: Collection[str], downloads: Path) -> Environment:
        """Moves what a set-up made out of the copy, and records it as this environment."""
        remove(self.files)
        for name in products:
            (self.files / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(copy / name, self.files / name)
        places = (str(copy), str(downloads))
        naming = tuple(files_naming(places, self.files, inventory(self.files, products)))
        for source in (self.files / name for name in naming if name.endswith(".py")):
            for bytecode in source.parent.glob(f"__pycache__/{source.stem}.*.pyc"):
                bytecode.unlink()
        return self.save(Environment(str(copy), tuple(sorted(products)), naming))

    def save(self, environment: Environment) -> Environment:
        self._record.parent.mkdir(exist_ok=True)
        write_whole(self._record, msgspec.json.encode(environment))
        self._prune()
        return environment

    def _prune(self) -> None:
        """Keeps the few that were used last, and any that a copy may be reading now."""
        with contextlib.suppress(FileNotFoundError):
            used = {each: each.stat().st_mtime for each in self._all.iterdir() if each.is_dir()}
            for folder in sorted(used, key=used.__getitem__)[:-KEPT]:
                if used[folder] < time.time() - _UNUSED_SECONDS:
                    discard(folder)


def unused(places: Places, since: float) -> list[Path]:
    """The environments that no copy has taken since then, and that none may be reading now."""
    since = min(since, time.time() - _UNUSED_SECONDS)
    records = (places.data / "_environments").glob(f"*/{_RECORD}")
    return [record.parent for record in records if record.parent.stat().st_mtime < since]


def discard(folder: Path) -> None:
    remove(folder / _RECORD)
    remove(folder)
