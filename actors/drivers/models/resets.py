"""Reads from a provider's or an agent's own words when a limit ends."""

import contextlib
import re
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

LONGEST_SECONDS = 7 * 86400
"""A later reset is looked at again after this long."""
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_EPOCH = re.compile(r"(?:\||resets_?at\W{1,4})(\d{10})\b", re.IGNORECASE)
_DELAY = re.compile(r"(?:again|retry|resets?) (?:in|after) ([\w .,]{1,60})", re.IGNORECASE)
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[dhms])")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_CLOCK = re.compile(
    r"(?:resets|again)(?: at)? (1[0-2]|0?\d)(?::([0-5]\d))? ?([ap])m(?: \(([\w/+-]+)\))?",
    re.IGNORECASE,
)


def reset_time(said: str, now: float) -> float | None:
    """When the limit ends, if the agent's words name a time that is still to come."""
    with contextlib.suppress(ValueError, KeyError, OSError):
        if (named := _named_time(said, now)) > now:
            return min(named, now + LONGEST_SECONDS)
    return None


def daily_reset(now: float) -> float:
    """Gemini's quotas reset at midnight Pacific time. Five minutes more allow for clocks."""
    there = datetime.fromtimestamp(now, timezone(timedelta(hours=-8)))
    with contextlib.suppress(ZoneInfoNotFoundError):  # Without zones, it is an hour late in summer.
        there = there.astimezone(ZoneInfo("America/Los_Angeles"))
    then = there.replace(hour=0, minute=5, second=0, microsecond=0)
    return (then + timedelta(days=then <= there)).timestamp()


def _named_time(said: str, now: float) -> float:
    if moment := _MOMENT.search(said):
        return datetime.fromisoformat(moment[0]).timestamp()
    if epoch := _EPOCH.search(said):
        return float(epoch[1])
    if delay := _DELAY.search(said):
        return now + sum(float(n) * _UNIT_SECONDS[unit] for n, unit in _AMOUNT.findall(delay[1]))
    if clock := _CLOCK.search(said):
        here = datetime.fromtimestamp(now, ZoneInfo(clock[4]) if clock[4] else None)
        hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "p")
        then = here.replace(hour=hour, minute=int(clock[2] or 0), second=0, microsecond=0)
        # A time that has only just gone by is a clock's error, and does not mean tomorrow.
        return (then + timedelta(days=then < here - timedelta(minutes=10))).timestamp()
    return 0
