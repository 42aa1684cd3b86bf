"""Moves history into a node's cache: only what it lacks, as the pack that a bundle would hold.

A bundle itself needs a ref in the owner's repository, which a killed job would leave behind.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.store.records import write_whole

_PIECE_BYTES = 2**20
_TIPS = "refs/has/"
_TIPS_KEPT = 64
_PACKS_BEFORE_MERGING = 32


def pieces(git: Git, wanted: Sequence[str], has: Sequence[str]) -> Iterator[bytes]:
    shared = [f"^{name}" for name in held(git, has)]
    # Git renames the finished pack, so the folder must lie on the disk of its objects.
    with tempfile.TemporaryDirectory(prefix="tmp_fleet_", dir=git.git_dir / "objects") as folder:
        packing = ("-c", "pack.packSizeLimit=0", "pack-objects", "-q", "--revs", f"{folder}/pack")
        name = git.text(*packing, "--delta-base-offset", stdin=_lines([*wanted, *shared]))
        pack = Path(folder, f"pack-{name}.pack").open("rb")  # noqa: SIM115
    with pack:
        yield from iter(lambda: pack.read(_PIECE_BYTES), b"")


def held(git: Git, names: Sequence[str]) -> list[str]:
    """A pack is indexed whole or not at all, so a commit that is there has its history."""
    listing = git.text("cat-file", "--batch-check=%(objectname)", stdin=_lines(names))
    return [line for line in listing.splitlines() if not line.endswith(" missing")]


def refs(git: Git, branches: Sequence[str]) -> dict[bytes, str]:
    """The tags, and these branches."""
    listing = git.run("for-each-ref", "--format=%(refname) %(objectname)", "refs/tags", *branches)
    return {name: at.decode() for name, at in map(bytes.split, listing.out.splitlines())}


def set_refs(git: Git, wanted: Mapping[bytes, str]) -> None:
    now = refs(git, ("refs/heads", "refs/remotes"))
    # Apart, since git cannot put `a/b` in the place of `a` in one step.
    gone = [b"delete %s\n" % name for name in now.keys() - wanted.keys()]
    moved = [b"update %s %s\n" % (name, at.encode()) for name, at in wanted.items() - now.items()]
    for orders in filter(None, (gone, moved)):
        git.run("update-ref", "--no-deref", "--stdin", stdin=b"".join(orders))


def end_history_at(git: Git, shallow: bytes) -> None:
    """Earlier ends stay, since the cache still lacks what lies behind them."""
    if shallow:
        path = git.git_dir / "shallow"
        ends = {*shallow.split(), *(path.read_bytes().split() if path.exists() else ())}
        write_whole(path, b"".join(end + b"\n" for end in sorted(ends)))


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
