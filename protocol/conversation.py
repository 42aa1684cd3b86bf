"""A session's conversation as the owner sees it: one file that is appended to, and read from
either end. It is also the live stream, so a late reader sees what an early one saw."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from duscode.protocol.places import Places
from duscode.protocol.sessions import Entry, Page, files_of

_NAME = "conversation-1.jsonl"
"""The number is the format's version."""
_BLOCK = 64 * 1024
_decode = msgspec.json.Decoder(Entry).decode


class Conversation:
    """Any number of processes may write and read at once. A position is a byte's offset."""

    def __init__(self, places: Places, session: str) -> None:
        self.path = files_of(places, session) / _NAME

    def add(self, entry: Entry) -> None:
        """The caller has masked it."""
        text = entry.text.encode(errors="replace").decode()
        now = 0.0 if entry.continues else round(time.time(), 1)
        line = msgspec.json.encode(replace(entry, text=text, time=now))
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:  # The first line end closes whatever a killed writer left unfinished.
            os.write(file, b"\n" + line + b"\n")
        finally:
            os.close(file)

    def size(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            return self.path.stat().st_size
        return 0

    def after(self, position: int) -> Page:
        """All that was added since that position."""
        content = self._read(position, self.size())
        whole = content[: content.rfind(b"\n") + 1]
        return Page(_joined(_entries(whole)), position, position + len(whole))

    def before(self, position: int | None, count: int) -> Page:
        """The last `count` entries before that position, or of all. Reads little more."""
        end, reach = self.size() if position is None else position, _BLOCK
        while True:
            content = self._read(start := max(end - reach, 0), end)
            content = content[: content.rfind(b"\n") + 1]
            offset, left = len(content), count
            for line in reversed(content.split(b"\n")[:-1][bool(start) :]):
                offset -= len(line) + 1
                left -= sum(not entry.continues for entry in _entries(line))
                if left <= 0:
                    break
            if left <= 0 or not start:
                first = start + offset if start or content[:offset].strip() else 0
                return Page(_joined(_entries(content[offset:])), first, start + len(content))
            reach *= 4

    def _read(self, start: int, end: int) -> bytes:
        if end <= start:
            return b""
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(end - start)


def _entries(content: bytes) -> Iterator[Entry]:
    for line in filter(None, content.split(b"\n")):
        with contextlib.suppress(ValueError):
            yield _decode(line)


def _joined(entries: Iterable[Entry]) -> list[Entry]:
    groups: list[list[Entry]] = []
    for entry in entries:
        if entry.continues and groups and groups[-1][0].kind == "dus":
            groups[-1].append(entry)
        else:
            groups.append([entry])
    return [replace(group[0], text="".join(each.text for each in group)) for group in groups]
