"""Finds the long sleep, or the slow polling loop, with which a command starts."""

import re
from typing import NamedTuple

LONG_SECONDS = 60
SLOW_POLL_SECONDS = 10
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SLEEP = r"sleep[ \t]+(?P<number>\d{1,9}(\.\d+)?)(?P<unit>[smhd]?)[ \t]*"
_REST = r"(\Z|(&&|;|\n)(?P<rest>.*))"
_PLAIN = re.compile(rf"{_SLEEP}{_REST}", re.DOTALL)
_LOOP = re.compile(
    rf"(until|while !) (?P<test>[^\n]{{1,2000}}?)[;\n]\s*do\s+{_SLEEP}[;\n]\s*done[ \t]*{_REST}",
    re.DOTALL,
)


class Sleep(NamedTuple):
    seconds: float
    until: str
    """For a loop: the command whose success ends it. `seconds` is then the pause between tries."""
    rest: str
    """What runs afterwards."""


def long_sleep(command: str) -> Sleep | None:
    """One later in a command is left alone, since what came before may be running in its shell."""
    if not (found := _PLAIN.fullmatch(command := command.strip()) or _LOOP.fullmatch(command)):
        return None
    seconds, until = float(found["number"]) * _UNITS[found["unit"]], found.groupdict().get("test")
    # `!` negates one pipeline, and not the list after it.
    unclear = until and command.startswith("while") and re.search(r"&&|\|\||;", until)
    if unclear or seconds < (SLOW_POLL_SECONDS if until else LONG_SECONDS):
        return None
    return Sleep(seconds, (until or "").strip(), (found["rest"] or "").strip())


def slept_through(command: str, seconds: float) -> bool:
    """Whether a command that took this long seems to have spent a minute or more asleep."""
    pauses = (float(f["number"]) * _UNITS[f["unit"]] for f in re.finditer(rf"\b{_SLEEP}", command))
    longest, polls = max(pauses, default=0), re.search(r"\b(until|while|for)\b", command)
    return seconds >= LONG_SECONDS and (longest >= LONG_SECONDS or bool(longest and polls))
