"""What a program that the owner installed, such as an agent, needs beyond a command's bounds."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from duscode.actors.drivers.folders import real
from duscode.actors.drivers.sandbox.bounds import Access


class Guest(Struct, frozen=True):
    write: tuple[Path, ...] = ()
    """Its login and its own records. One that is hidden inside another must be named too."""
    read: tuple[Path, ...] = ()
    """Also where they lie inside `write`."""
    changes_copy: bool = True

    def let_in(self, rules: Mapping[Path, Access], copy: Path) -> dict[Path, Access]:
        own = {*map(real, self.write)}
        # A file with a rule of its own could not be replaced, which is how logins are renewed.
        inner = {path for path in own if not own.isdisjoint(path.parents)}
        opened = {path: access for path, access in rules.items() if path not in inner}
        opened |= dict.fromkeys(own - inner, Access.WRITE)
        opened |= dict.fromkeys(map(real, self.read), Access.READ)
        if not self.changes_copy:
            opened |= {path: Access.READ for path in rules if path.is_relative_to(copy)}
        return opened
