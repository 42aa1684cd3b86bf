"""Cuts a hosted job's log, of any size, down to its failure."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from duscode.actors.drivers.hosts.host import Forbidden, Host, NotFound
from duscode.actors.drivers.toolchains.excerpts import FAILURE_WORDS, excerpt
from duscode.actors.drivers.toolchains.logs import MAX_LINE
from duscode.protocol.escapes import colourless
from duscode.protocol.shipping.hosting import Job

_BLOCK = 64 * 1024
_BLOCKS_KEPT = 16
_STEPS_KEPT = 3
_STEP_START = b"##[group]Run "
_STEP_FAILED = b"##[error]"
_STEP_END = re.compile(r"^##\[error\]Process completed.*$", re.M)
_WORDS = [word.encode() for word in FAILURE_WORDS]
_TIME = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z(?: \d\d[OE][ +]| )?", re.M)
_FOLDING = re.compile(
    r"section_(?:start|end):\d+:\S{1,200}\r|^(?:##\[endgroup\]|::endgroup::)\n", re.M
)
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\r\n])|\r", re.M)
# The line that marks these rows as a private key may lie in a block that was passed over.
_KEY_ROW = re.compile(r"^[A-Za-z0-9+/]{64,76}\n", re.M)


def excerpt_of(host: Host, job: Job, mask: Callable[[str], str]) -> str:
    """Empty where the host has no log for this job, or will not show it."""
    try:
        return trim(host.log(job), mask)
    except (NotFound, Forbidden):
        return ""


def trim(chunks: Iterable[bytes], mask: Callable[[str], str]) -> str:
    """At most 8,000 characters, masked. Where the log marks its steps, only the failed ones."""
    failed: deque[_Stretch] = deque(maxlen=_STEPS_KEPT)
    whole, step = _Stretch(), _Stretch()
    for block in _blocks(chunks):
        whole.add(block)
        for place, part in enumerate(block.split(_STEP_START)):
            if place:
                step = _Stretch(b"$ ")
            step.add(part)
            if _STEP_FAILED in part and step not in failed:
                failed.append(step)
    texts = [_until_its_end(each.text()) for each in failed] or [whole.text()]
    lines = mask("\n".join(texts)).strip("\n").split("\n")
    return excerpt(line[:MAX_LINE].removeprefix("##[error]") for line in lines)


class _Stretch:
    """Keeps its first blocks that speak of a failure, and its last blocks."""

    def __init__(self, start: bytes = b"") -> None:
        self._kept = [start]
        self._last: deque[bytes] = deque()
        self._room = _BLOCKS_KEPT
        self._follows_failure = False

    def add(self, block: bytes) -> None:
        self._last.append(block)
        if len(self._last) <= 2:
            return
        oldest = self._last.popleft()
        failing = self._room > 0 and any(word in oldest for word in _WORDS)
        if failing or self._follows_failure:
            self._kept.append(oldest)
            self._room -= 1
        elif self._kept[-1] != b"[...]\n":
            self._kept.append(b"[...]\n")
        self._follows_failure = failing

    def text(self) -> str:
        text = b"".join([*self._kept, *self._last]).decode("utf-8-sig", "replace")
        text = _FOLDING.sub("", _TIME.sub("", colourless(text)))
        return _KEY_ROW.sub("", _OVERWRITTEN.sub("", text))


def _until_its_end(step: str) -> str:
    """The runner's own clean-up follows the last step, with nothing to mark its start."""
    return step[: found.end()] if (found := _STEP_END.search(step)) else step


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Whole lines, about `_BLOCK` bytes at a time. A longer line is cut between words."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) > _BLOCK:
            end = held.rfind(b"\n", 0, _BLOCK) + 1 or held.rfind(b" ", 0, _BLOCK) + 1 or _BLOCK
            yield bytes(held[:end])
            del held[:end]
    yield bytes(held)
