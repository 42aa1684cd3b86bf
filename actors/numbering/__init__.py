"""Turns the placeholder numbers that one track added into real ones.

A new number follows the project's prefix and width, and is above all those on the session's branch
and on the local and fetched default branch. Clones share numbers if `origin` is one repository on a
host. A track's migrations are ordered by parent, then number, then name.

Left alone are names with a timestamp or a release number, templates, fixtures and vendored code; a
word that heads two new entries or an existing one; a migration that is renamed, squashed or on the
default branch; and the parent of one that starts or merges Alembic branches, lies in another of its
`version_locations`, or that several leaves follow. A Django app is known by its folder's name or
the `label` in `apps.py`; `MIGRATION_MODULES` is not read.
"""

from collections.abc import Sequence

from msgspec import Struct

from duscode.actors.drivers.git import Git, shown
from duscode.actors.numbering.allocator import Allocator, numbers_file
from duscode.actors.numbering.change import Change
from duscode.actors.numbering.decisions import number_decisions
from duscode.actors.numbering.files import number_files
from duscode.actors.numbering.parents import point_at_latest
from duscode.actors.numbering.references import follow
from duscode.protocol.places import Places


class Numbered(Struct, frozen=True):
    tree: str
    given: tuple[str, ...]
    """For the report, such as "D-EXPORT is now D-014"."""


def assign_numbers(
    git: Git,
    places: Places,
    *,
    tip: str,
    tree: str,
    owner: str,
    also_above: Sequence[str],
    inherits: bool = False,
) -> Numbered:
    """Numbers what `tree`, the merge of `tip` and one track, adds to `tip`.

    `owner` names the run and the track. It gets the same numbers each time, unless one has been
    taken since or a migration has to move above a later one. New numbers are above all in `tip`
    and in those of `also_above` that exist. With `inherits`, the tree is a whole session's, and
    keeps the numbers that its tracks were given.
    """
    change = Change(git, tip, tree, also_above)
    allocator = Allocator(lambda: numbers_file(git, places), owner, inherits=inherits)
    renames = number_files(change, allocator)
    follow(change, renames)
    given = [f"{rename.path} is now {rename.new}" for rename in renames]
    given += point_at_latest(change)
    given += number_decisions(change, allocator, renames)
    return Numbered(change.write(), tuple(map(shown, given)))
