"""A command's output on its way to the log: decoded, masked, and bounded in size."""

import codecs
from pathlib import Path

from duscode.actors.guards.masking import Masker

TAIL_CHARACTERS = 16_000
LOG_CHARACTERS = 20_000_000
"""How much of one command's output reaches the log. Past that, only the tail does."""
_LINE_CHARACTERS = 200


class Output:
    """One thread feeds it; any thread may read `tail` and `last_line`."""

    def __init__(self, log: Path, masker: Masker) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        self._log = log.open("ab", buffering=0)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._masking = masker.stream()
        self._end = ""
        self.length = 0

    def feed(self, chunk: bytes) -> None:
        self._add(self._masking.feed(self._decoder.decode(chunk)))

    def close(self) -> None:
        with self._log:
            self._add(self._masking.feed(self._decoder.decode(b"", True)) + self._masking.close())
            if (unlogged := self.length - LOG_CHARACTERS) > 0:
                note = f"\n[Duscode logs {LOG_CHARACTERS:,} characters of a command. Its end:]\n"
                self._log.write((note + self.tail[-unlogged:]).encode())

    @property
    def tail(self) -> str:
        """The end of the output, from the start of a line unless one line fills it."""
        end = self._end
        if len(end) <= TAIL_CHARACTERS:
            return end
        return end.partition("\n")[2] or end[1:]

    @property
    def last_line(self) -> str:
        lines = self._end.rstrip().splitlines()
        return lines[-1].strip()[:_LINE_CHARACTERS] if lines else ""

    def _add(self, text: str) -> None:
        if logged := text[: max(0, LOG_CHARACTERS - self.length)]:
            self._log.write(logged.encode())
        self._end = (self._end + text)[-TAIL_CHARACTERS - 1 :]
        self.length += len(text)
