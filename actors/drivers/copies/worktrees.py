"""Workers' and sessions' copies: real worktrees, each on a branch that only its owner moves."""

import contextlib
import itertools
import os
import re
import uuid
from pathlib import Path

import msgspec

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.copies.registry import register, registry_lock, unregister
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.git.stale_locks import mending
from duscode.actors.drivers.store.folders import real, remove
from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.places import Places
from duscode.protocol.runs import CopyName
from duscode.protocol.terms import Terms

_UNEDITED = "unedited"
_DROPPED = "dropped-"


class Claim(msgspec.Struct):
    """Says whose a name is, from before its worktree exists until after it is gone."""

    owner: str
    name: CopyName
    git_dir: str | None = None
    """Set only while the copy is whole."""
    version: int = 1

    @property
    def copy(self) -> Copy | None:
        whole = self.git_dir and os.path.isdir(self.git_dir) and os.path.isdir(self.name.path)
        return Copy(Path(self.name.path), Path(self.git_dir or "")) if whole else None

    @property
    def is_disowned(self) -> bool:
        """Git has forgotten it, but its files may be work."""
        return bool(self.git_dir) and not self.copy and os.path.exists(self.name.path)


class Worktrees:
    """Every step can be killed and repeated."""

    def __init__(self, places: Places, root: str | None = None) -> None:
        self._places = places
        self._git = Git(places.git_dir)
        self._claims = places.state / "claims"
        self.root = real(Path(places.root, os.path.expanduser(root)) if root else places.data)
        self._spares = self.root / "_spare" / places.id

    @classmethod
    def of(cls, terms: Terms) -> "Worktrees":
        return cls(terms.places, terms.settings.worktrees.root)

    def for_worker(self, run: str, track: str, commit: str) -> tuple[Copy, CopyName]:
        return self._open(f"{run}/{track}", "_workers", f"w-{track}", commit)

    def for_session(self, run: str, commit: str) -> tuple[Copy, CopyName]:
        return self._open(run, "_sessions", run, commit)

    def claims(self) -> list[Claim]:
        return [self._read(path) for path in sorted(self._claims.glob("*.json"))]

    def claim_of(self, name: CopyName, owner: str) -> Claim | None:
        path = self._file(name)
        return claim if path.exists() and (claim := self._read(path)).owner == owner else None

    def release(self, claim: Claim, *, keep_branch: bool, unedited: bool = False) -> None:
        """Give the copy up. The caller has made sure that nothing in it would be lost.

        `unedited` says that it has also just found the files as the index has them.
        """
        copy, path = claim.copy, Path(claim.name.path)
        if copy:
            spare = self._spares / uuid.uuid4().hex
            spare.mkdir(parents=True)
            with contextlib.suppress(OSError):  # Without its index, a spare is only slower.
                os.link(copy.git_dir / "index", spare / "index")
                if unedited:
                    (spare / _UNEDITED).touch()
            self._write(Claim(claim.owner, claim.name))
            with contextlib.suppress(OSError):  # The root may have moved to another disk.
                path.rename(spare / "files")
        remove(path)
        with registry_lock(self._places):
            unregister(self._places, path)
            if not keep_branch:
                self._delete(f"refs/heads/{claim.name.branch}")
            self._file(claim.name).unlink()

    def delete_branch(self, branch: str) -> None:
        """Unless it is checked out. The caller has made sure that another holds its commits."""
        with registry_lock(self._places):
            if not self.checkout_of(branch):
                self._delete(f"refs/heads/{branch}")

    def checkout_of(self, branch: str) -> str:
        """The folder that has it checked out, if any."""
        return self._git.text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")

    def _delete(self, ref: str) -> None:
        """Deleting locks all packed refs, and a lock that is left would hinder the owner too."""
        locks = [self._git.git_dir / f"packed-refs.{end}" for end in ("new", "lock")]
        with mending(self._places.state / "locks" / "deleting", locks) as mark:
            self._git.clear_lock(ref)
            self._git.run("update-ref", "-d", ref, holding=[mark])

    def spares(self) -> list[Path]:
        return list(self._spares.glob("*"))

    def drop_spares(self, keep: int = 0) -> None:
        whole = [spare.parent for spare in self._whole_spares()]
        for spare in set(self.spares()).difference(whole[:keep]):
            with contextlib.suppress(OSError):  # Another run may be taking or removing it.
                remove(spare.rename(spare.with_name(f"{_DROPPED}{uuid.uuid4().hex}")))

    def _open(self, owner: str, group: str, stem: str, commit: str) -> tuple[Copy, CopyName]:
        with registry_lock(self._places):
            claim = self._claim(owner, group, stem)
            if copy := claim.copy:
                files.take_over(copy)
                return copy, claim.name
            copy, commit = self._register(claim, commit)
        files.fill(self._places, copy, commit, self._take_spare(copy))
        self._write(Claim(owner, claim.name, str(copy.git_dir)))
        return copy, claim.name

    def _claim(self, owner: str, group: str, stem: str) -> Claim:
        for path in (self._claims / f"{stem}.json", *self._claims.glob(f"{stem}-*.json")):
            if path.exists() and (claim := self._read(path)).owner == owner:
                return claim
        self._hide_root()
        stems = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        names = (CopyName(str(self.root / group / each), f"duscode/{each}") for each in stems)
        claim = Claim(owner, next(filter(self._is_free, names)))
        self._write(claim)
        return claim

    def _is_free(self, name: CopyName) -> bool:
        if self._file(name).exists() or os.path.lexists(name.path):
            return False
        return not self._git.text("for-each-ref", "--count=1", f"refs/heads/{name.branch}")

    def _register(self, claim: Claim, commit: str) -> tuple[Copy, str]:
        """A branch that is there already holds the latest snapshot, and is used as it is."""
        path, ref = Path(claim.name.path), f"refs/heads/{claim.name.branch}"
        if claim.git_dir and path.exists():  # Git has forgotten it, but its files may be work.
            path.rename(path.with_name(f"{path.name}.rescued-{uuid.uuid4().hex[:6]}"))
        if claim.git_dir:
            self._write(Claim(claim.owner, claim.name))
        remove(path)
        unregister(self._places, path)
        self._git.clear_lock(ref)
        if self._git.run("update-ref", ref, commit, "", allow=(0, 128)).code:
            commit = self._git.text("rev-parse", "--verify", ref)
        return register(self._places, path, "--force", claim.name.branch), commit

    def _take_spare(self, copy: Copy) -> files.State:
        """Reusing a copy that was given up saves writing every file again."""
        state: files.State = "empty"
        for spare in self._whole_spares():
            (copy.path / ".git").unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                spare.rename(copy.path)
                state = "used"
                with contextlib.suppress(OSError):
                    spare.with_name("index").rename(copy.git_dir / "index")
                    state = "unedited" if spare.with_name(_UNEDITED).exists() else state
                    remove(spare.parent)
                break
        files.take_over(copy)
        return state

    def _whole_spares(self) -> list[Path]:
        return [p for p in self._spares.glob("*/files") if not p.parent.name.startswith(_DROPPED)]

    def _hide_root(self) -> None:
        if not self.root.is_relative_to(self._places.root):
            return
        exclude = Path(self._places.git_dir, "info", "exclude")
        inside = self.root.relative_to(self._places.root)
        pattern = os.fsencode("/" + re.sub(r"([\[\]*?\\])", r"\\\1", str(inside)) + "/")
        lines = exclude.read_bytes().splitlines() if exclude.exists() else []
        if pattern not in lines:
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(b"\n" + pattern + b"\n")

    def _file(self, name: CopyName) -> Path:
        return self._claims / f"{Path(name.path).name}.json"

    def _read(self, path: Path) -> Claim:
        return msgspec.json.decode(path.read_bytes(), type=Claim)

    def _write(self, claim: Claim) -> None:
        write_whole(self._file(claim.name), msgspec.json.encode(claim))
