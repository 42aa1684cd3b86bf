"""Where knowledge lies, and the one way to read and to write its files."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from duscode.actors.drivers.store.folders import real
from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places

if TYPE_CHECKING:
    from duscode.actors.drivers.inspection import Inspector

Reach = Literal["project", "user"]
"""For this project, or for all of this user's."""
REACHES: tuple[Reach, ...] = ("project", "user")
LARGEST_FILE = 1024 * 1024


class Shelves:
    """The project's shelf is in its main checkout, so every session and copy sees the same one.

    `keys` are those that Dus holds. Methods raise `UsageError`, naming the cause and the fix.
    """

    def __init__(self, places: Places, keys: Iterable[str] = ()) -> None:
        self.places = places
        self._keys = tuple(keys)

    def path(self, reach: Reach, name: str) -> Path:
        if reach == "user":
            return Path(self.places.user_config, name)
        return Path(self.places.root, ".duscode", name)

    def require_own(self, path: Path) -> None:
        """A cloned project may hold links, and none may lead to the owner's other files."""
        top = self.path("project", "")
        if path.is_relative_to(top) and real(path) != path:
            raise UsageError(f"{path} is reached through a link. Put the files themselves there.")

    def entries(self, folder: Path) -> list[os.DirEntry[str]]:
        """By name, without hidden ones. A folder that is missing or behind a link has none."""
        try:
            self.require_own(folder)
            with os.scandir(folder) as found:
                return sorted((e for e in found if e.name[0] != "."), key=lambda e: e.name)
        except (OSError, UsageError):
            return []

    def text(self, path: Path) -> str:
        """Empty if there is no such file."""
        if not os.path.exists(path):
            return ""
        self.require_own(path)
        with naming(path):
            return read_text(path)

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Hold this from reading a file to writing it, so that no session's change is lost."""
        from duscode.actors.drivers.store.locks import (
            locked,  # Slow to import; readers need no lock.
        )

        with locked(Path(self.places.user_state, "locks", "knowledge")):
            yield

    def write(self, path: Path, text: str) -> None:
        self.require_own(path)
        content = text.encode(errors="replace")
        if len(content) > LARGEST_FILE:
            raise UsageError(f"{path} would be over 1 MiB. Shorten it.")
        write_whole(real(path), content)

    def refuse_secrets(self, text: str) -> None:
        from duscode.actors.knowledge.secrets import secret_in

        if kind := secret_in(text, self._inspector):
            raise UsageError(
                f"Not saved, because it holds what looks like a secret ({kind}). Say where the "
                "secret is kept instead, such as the name of its variable."
            )

    @cached_property
    def _inspector(self) -> "Inspector":
        from duscode.actors.drivers.inspection import Inspector  # Slow to import.

        return Inspector(Path(self.places.user_cache), self._keys)


def read_text(path: Path | str) -> str:
    """With plain line ends. Raises `UsageError` with the cause alone; `naming` adds the file."""
    try:
        facts = os.stat(path)
        if not stat.S_ISREG(facts.st_mode) or facts.st_size > LARGEST_FILE:
            raise UsageError("it is not a text file of at most 1 MiB. Shorten or remove it.")
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"it cannot be read: {error.strerror}.") from None


@contextlib.contextmanager
def naming(path: Path | str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{os.fsencode(path).decode(errors='replace')}: {error}") from None


def file_name(text: str) -> str:
    """Lower-case words and hyphens, in any script. No such name can leave its folder."""
    return re.sub(r"[\W_]+", "-", text.lower())[:64].strip("-")
