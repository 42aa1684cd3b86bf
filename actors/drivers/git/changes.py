"""Reads a change from git as whole files, so that no diff setting or attribute can hide a line."""

import codecs
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from duscode.actors.drivers.git import Git
from duscode.actors.guards.change import FileChange

LARGEST_FILE = 64 * 1024 * 1024
_RAW = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "-M", "-l400")
_AS_STORED = {"GIT_NO_REPLACE_OBJECTS": "1"}
_SUBMODULE = "160000"
_READABLE = (b"blob", b"commit")
_BYTES_AT_ONCE = 16 * 1024 * 1024


class Edit(NamedTuple):
    """One file of a comparison. In a merge, there is an old blob for each parent."""

    commit: str
    old_path: str
    path: str
    old_blobs: tuple[str, ...]
    blob: str

    @property
    def blobs(self) -> tuple[str, ...]:
        return (self.blob, *self.old_blobs)


def edits_between(git: Git, base: str, head: str) -> list[Edit]:
    return list(_edits(git.run(*_RAW, "--end-of-options", base, head, "--", env=_AS_STORED).out))


def commits_between(git: Git, base: str, head: str) -> list[str]:
    """Oldest first. A tree has no history, so as `base` it leaves out nothing."""
    arguments = (
        "rev-list",
        "--reverse",
        "--topo-order",
        "--end-of-options",
        head,
        f"^{base}",
        "--",
    )
    return git.run(*arguments, env=_AS_STORED).out.decode().split()


def edits_of(git: Git, commits: Sequence[str]) -> list[Edit]:
    """What each commit changed; for a merge, the files that differ from every parent."""
    names = "".join(f"{commit}\n" for commit in commits).encode()
    return list(_edits(git.run(*_RAW, "--stdin", "--root", "-c", stdin=names, env=_AS_STORED).out))


def file_changes(git: Git, edits: Sequence[Edit]) -> Iterator[tuple[Edit, FileChange | None]]:
    """Each edit with its texts, or with None if its new content is over `LARGEST_FILE`."""
    sizes = _sizes(git, (blob for edit in edits for blob in edit.blobs))
    for some in _batches(edits, sizes):
        texts = _texts(git, {b: sizes[b] for edit in some for b in edit.blobs if b in sizes})
        for edit in some:
            new = texts.get(edit.blob, "")
            old = "\n".join(texts.get(blob) or "" for blob in edit.old_blobs)
            if new is not None:
                yield edit, FileChange(edit.path, old, new, edit.old_path)
            elif edit.blob not in edit.old_blobs:
                yield edit, None


def read_texts(git: Git, names: Iterable[str]) -> dict[str, str | None]:
    """Blobs and commits by name, as text: None if too large, left out if there is none."""
    return _texts(git, _sizes(git, names))


def read_files(git: Git, tree: str, paths: Iterable[str]) -> dict[str, str]:
    """The text of those that the tree has."""
    texts = read_texts(git, (f"{tree}:{path}" for path in paths))
    return {name.removeprefix(f"{tree}:"): text for name, text in texts.items() if text}


def _batches(edits: Sequence[Edit], sizes: Mapping[str, int]) -> Iterator[list[Edit]]:
    batch, total = list[Edit](), 0
    for edit in edits:
        batch.append(edit)
        total += sum(sizes.get(blob, 0) for blob in edit.blobs)
        if total > _BYTES_AT_ONCE:
            yield batch
            batch, total = [], 0
    yield batch


def _sizes(git: Git, names: Iterable[str]) -> dict[str, int]:
    wanted = [name for name in dict.fromkeys(names) if name and "\n" not in name]
    rows = _cat(git, "--batch-check", wanted).split(b"\n")
    facts = zip(wanted, (row.split(b" ")[-2:] for row in rows), strict=False)
    return {n: int(size) for n, (kind, size) in facts if kind in _READABLE and size.isdigit()}


def _texts(git: Git, sizes: Mapping[str, int]) -> dict[str, str | None]:
    texts: dict[str, str | None] = dict.fromkeys(sizes)
    fitting = [name for name in sizes if sizes[name] <= LARGEST_FILE]
    content, position = _cat(git, "--batch", fitting), 0
    for name in fitting:
        position = content.index(b"\n", position) + 1
        texts[name] = decoded(content[position : position + sizes[name]])
        position += sizes[name] + 1
    return texts


def _cat(git: Git, mode: str, names: Iterable[str]) -> bytes:
    rows = b"".join(os.fsencode(name) + b"\n" for name in names)
    return rows and git.run("cat-file", mode, "--buffer", stdin=rows, env=_AS_STORED).out


def decoded(content: bytes) -> str:
    """With plain line ends. PowerShell writes UTF-16 with a BOM, and pip and others read it."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def _edits(raw: bytes) -> Iterator[Edit]:
    fields, commit = map(os.fsdecode, raw.split(b"\0")), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        *facts, status = field.lstrip(":").split(" ")
        modes, blobs = facts[: len(facts) // 2], facts[len(facts) // 2 :]
        *old, new = (
            blob if blob.strip("0") and mode != _SUBMODULE else ""
            for mode, blob in zip(modes, blobs, strict=True)
        )
        old_path = next(fields)
        path = next(fields) if len(old) == 1 and status.startswith("R") else old_path
        yield Edit(commit, old_path, path, tuple(old), new)
