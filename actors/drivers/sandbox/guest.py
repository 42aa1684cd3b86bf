"""What a program that the owner installed, such as an agent, needs beyond a command's bounds."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from duscode.actors.drivers.sandbox.bounds import Access
from duscode.actors.drivers.store.folders import real


class Guest(Struct, frozen=True):
    write: tuple[Path, ...] = ()
    """Its login and its own records. One that is hidden inside another must be named too."""
    read: tuple[Path, ...] = ()
    """Also where they lie inside `write`."""
    changes_copy: bool = True

    def let_in(self, rules: Mapping[Path, Access], copy: Path) -> dict[Path, Access]:
        # A file with a rule of its own could not be replaced, which is how logins are renewed.
        inner = {self._place(path) for path in self.write if self._folder_of(path)}
        opened = {path: access for path, access in rules.items() if path not in inner}
        opened |= {real(path): Access.WRITE for path in self.write if not self._folder_of(path)}
        opened |= {place: Access.READ for place in map(self._place, self.read) if place}
        if not self.changes_copy:
            opened |= {path: Access.READ for path in rules if path.is_relative_to(copy)}
        return opened

    def _folder_of(self, path: Path) -> Path | None:
        return next((each for each in reversed(path.parents) if each in self.write), None)

    def _place(self, path: Path) -> Path | None:
        """None where a link leads there that the guest could have made, to open any path."""
        folder = self._folder_of(path)
        is_plain = not folder or real(path) == real(folder) / path.relative_to(folder)
        return real(path) if is_plain else None
