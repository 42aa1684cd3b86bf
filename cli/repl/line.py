"""The line that the owner types: its history, and the long pastes that it stands for."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.history import History

MOST_REMEMBERED = 1000
LONGEST_ENTRY_BYTES = 32_768
_VERSION = 1
_PASTES_KEPT = 50
_LONG_PASTE_LINES, _LONG_PASTE_CHARACTERS = 8, 1000
_PASTE = re.compile(r"\[paste \d+: [^\]]+\]")


class TypedHistory(History):
    """One JSON object a line, readable by the owner alone. Losing it stops nothing.

    A huge entry can be recalled only until the REPL ends: a part of it would mislead.
    """

    def __init__(self, path: Path, mask: Callable[[str], str]) -> None:
        super().__init__()
        self._path = path
        self._mask = mask

    def load_history_strings(self) -> Iterable[str]:
        """Newest first."""
        lines: list[bytes] = []
        with contextlib.suppress(OSError):
            stored = self._path.read_bytes().splitlines(keepends=True)
            lines = [line for line in stored if len(line) <= LONGEST_ENTRY_BYTES]
            if len(stored) > min(len(lines), 2 * MOST_REMEMBERED):
                self._path.write_bytes(b"".join(lines[-MOST_REMEMBERED:]))
        for line in reversed(lines[-MOST_REMEMBERED:]):
            with contextlib.suppress(ValueError, LookupError, TypeError):
                if (entry := json.loads(line))["version"] == _VERSION:
                    yield str(entry["text"])

    def store_string(self, string: str) -> None:
        entry = json.dumps({"version": _VERSION, "text": self._mask(string)})
        if len(entry) >= LONGEST_ENTRY_BYTES:
            return
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with open(self._path, "a", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                file.write(entry + "\n")


class TypedLine:
    def __init__(self, history: History) -> None:
        self.buffer = Buffer(history=history, multiline=True, tempfile_suffix=".md")
        self._pastes: dict[str, str] = {}
        self.pasted: list[str] = []
        """The latest pastes, short ones too. Their words are not the owner's own."""

    def paste(self, text: str) -> None:
        """A long paste shows as a short mark, so that the words around it stay in view."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.pasted = [*self.pasted[-_PASTES_KEPT:], text]
        lines = len(text.splitlines())
        if lines > _LONG_PASTE_LINES or len(text) > _LONG_PASTE_CHARACTERS:
            size = f"{lines} lines" if lines > 1 else f"{len(text)} characters"
            mark = f"[paste {len(self._pastes) + 1}: {size}]"
            self._pastes[mark], text = text, mark
        self.buffer.insert_text(text)

    def unfold(self) -> None:
        """Put each long paste in place of its mark."""
        whole = _PASTE.sub(lambda mark: self._pastes.get(mark[0], mark[0]), self.buffer.text)
        self.buffer.text = whole.encode(errors="replace").decode()

    def take(self) -> str:
        """Empty the line, and remember what it held."""
        self.unfold()
        text = self.buffer.text.replace("\r\n", "\n").lstrip("\ufeff")  # As an editor may save it.
        self.buffer.reset(append_to_history=bool(text.strip()))
        return text.strip()

    def put(self, text: str) -> None:
        self.buffer.text = text
        self.buffer.cursor_position = len(text)
