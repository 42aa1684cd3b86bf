"""Keeps file tools inside one folder. They run outside the sandbox, so this is all that does."""

import contextlib
import os
import re
import stat
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from duscode.actors.agent.tools.tool import Blocked, ToolError

LARGEST_FILE = 16 * 1024 * 1024
_TMP = PurePosixPath(".duscode/tmp")
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Bounds:
    """Links are resolved once. A path is then opened step by step, following none, so that a
    background job cannot swap one in between the check and the use."""

    def __init__(self, root: Path, withheld: Collection[str] = ()) -> None:
        self._withheld = {name.casefold() for name in withheld}
        self._root = Path(os.path.realpath(root))

    def inside(self, path: str) -> PurePosixPath:
        """Where the path really leads, from the root. Raises `Blocked` if that is out of bounds."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        real = Path(os.path.realpath(self._root / self._as_on_disk(path)))
        if not real.is_relative_to(self._root):
            raise Blocked(
                f"{path} leads outside your copy of the project.",
                f"Use paths from the project's root, and {_TMP} for temporary files.",
            )
        found = PurePosixPath(real.relative_to(self._root))
        if any(part.casefold() == ".git" for part in found.parts):
            raise Blocked(f"{path} belongs to git.", "Only change files: Duscode commits them.")
        if str(found).casefold() in self._withheld:
            raise Blocked(
                f"{path} is one of the owner's private files.",
                "Do without it. The owner can open it to you by naming it in .worktreeinclude.",
            )
        return found

    def writable(self, path: str) -> PurePosixPath:
        found = self.inside(path)
        if found.parts and found.parts[0].casefold() == ".duscode" and not is_temporary(found):
            raise Blocked(
                f"{path} is among Duscode's own files.",
                f"Use {_TMP} for temporary files, and put a wish for a setting in your report.",
            )
        return found

    def read(self, path: PurePosixPath) -> bytes | None:
        """None if there is no such file."""
        try:
            with self._folder(path.parent) as folder:
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                descriptor = os.open(path.name or ".", flags, dir_fd=folder)
        except FileNotFoundError:
            return None
        try:
            facts = os.fstat(descriptor)
            if not stat.S_ISREG(facts.st_mode):
                raise ToolError(f"{path} is a folder or a special file. list_files lists a folder.")
            if facts.st_size > LARGEST_FILE:
                raise ToolError(f"{path} is over 16 MiB, the limit for file tools. Use a command.")
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(LARGEST_FILE)
        finally:
            os.close(descriptor)

    def write(self, path: PurePosixPath, content: bytes) -> None:
        """All or nothing, keeping the file's mode. A hard link's other names keep the old text."""
        draft = f"draft-{os.urandom(8).hex()}"
        with self._folder(path.parent, make=True) as folder, self._folder(_TMP, make=True) as tmp:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(draft, flags, 0o666, dir_fd=tmp), "wb") as file:
                file.write(content)
                with contextlib.suppress(FileNotFoundError):
                    old = os.stat(path.name, dir_fd=folder, follow_symlinks=False)
                    os.fchmod(file.fileno(), old.st_mode & 0o777)
            os.replace(draft, path.name, src_dir_fd=tmp, dst_dir_fd=folder)

    def _as_on_disk(self, path: str) -> str:
        """A name's bytes that are not UTF-8 are shown as escapes, and come back that way."""
        raw = _ESCAPED_BYTE.sub(lambda byte: bytes([int(byte[1], 16)]), os.fsencode(path))
        return path if os.path.lexists(self._root / path) else os.fsdecode(raw)

    @contextlib.contextmanager
    def _folder(self, path: PurePosixPath, *, make: bool = False) -> Iterator[int]:
        descriptor = os.open(self._root, _FOLDER)
        try:
            for name in path.parts:
                if make:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                parent, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)


def is_temporary(path: PurePosixPath) -> bool:
    return _TMP in path.parents
