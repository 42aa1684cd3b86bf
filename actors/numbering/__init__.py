"""Turns the placeholder numbers that one track added into real ones."""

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
    git: Git, places: Places, *, tip: str, tree: str, owner: str, also_above: Sequence[str]
) -> Numbered:
    """Numbers what `tree`, the merge of `tip` and one track, adds to `tip`.

    `owner` names the run and the track. It gets the same numbers each time, unless one has been
    taken since or a migration has to move above a later one. New numbers are above all in `tip`
    and in those of `also_above` that exist.
    """
    change = Change(git, tip, tree, also_above)
    allocator = Allocator(lambda: numbers_file(git, places), owner)
    renames = number_files(change, allocator)
    follow(change, renames)
    given = [f"{rename.path} is now {rename.new}" for rename in renames]
    given += point_at_latest(change)
    given += number_decisions(change, allocator, renames)
    return Numbered(change.write(), tuple(map(shown, given)))
