"""Moves history into a node's cache: only what it lacks, as the pack that a bundle would hold.

A bundle itself needs a ref in the owner's repository, which a killed job would leave behind.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from duscode.actors.drivers.git import Git

_PIECE_BYTES = 2**20
_TIPS = "refs/has/"
_TIPS_KEPT = 64
_PACKS_BEFORE_MERGING = 32


def pieces(git: Git, wanted: Sequence[str], has: Sequence[str]) -> Iterator[bytes]:
    listing = git.text("cat-file", "--batch-check", stdin=_lines(has)).splitlines()
    shared = [f"^{line.split()[0]}" for line in listing if " commit " in line]
    # Git renames the finished pack, so the folder must lie on the disk of its objects.
    with tempfile.TemporaryDirectory(prefix="tmp_fleet_", dir=git.git_dir / "objects") as folder:
        packing = ("-c", "pack.packSizeLimit=0", "pack-objects", "-q", "--revs", f"{folder}/pack")
        name = git.text(*packing, "--delta-base-offset", stdin=_lines([*wanted, *shared]))
        pack = Path(folder, f"pack-{name}.pack").open("rb")  # noqa: SIM115
    with pack:
        yield from iter(lambda: pack.read(_PIECE_BYTES), b"")


def holds(git: Git, commits: Sequence[str]) -> bool:
    """A pack is indexed whole or not at all, so a commit that is there has its history."""
    return " missing" not in git.text("cat-file", "--batch-check", stdin=_lines(commits))


def tips(git: Git) -> list[str]:
    """The commits that the cache received, newest first."""
    return git.text(
        "for-each-ref", "--sort=-committerdate", "--format=%(objectname)", _TIPS
    ).split()


def receive(git: Git, content: Iterable[bytes], commits: Sequence[str]) -> None:
    """Only one may receive at a time."""
    folder = git.git_dir / "objects" / "pack"
    with (folder / "incoming").open("wb") as file:
        file.writelines(content)
    pack = (folder / "incoming").rename(folder / f"pack-{os.urandom(20).hex()}.pack")
    git.run("index-pack", str(pack))
    old = [f"delete {_TIPS}{tip}" for tip in tips(git)[_TIPS_KEPT:] if tip not in commits]
    new = [f"update {_TIPS}{commit} {commit}" for commit in set(commits)]
    git.run("update-ref", "--stdin", stdin=_lines([*old, *new]))
    if len(list(folder.glob("*.idx"))) > _PACKS_BEFORE_MERGING:
        git.run("repack", "-q", "-d", "--geometric=2")


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
