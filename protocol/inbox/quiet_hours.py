"""The hours of the day in which no reminder is sent."""

import re
from datetime import datetime, tzinfo
from typing import NamedTuple, Self

_CLOCK = r"(\d\d?)(?:[:.h]?([0-5]\d))? ?(?:([ap])\.?m\b\.?)?"
_FORM = re.compile(
    rf"{_CLOCK} ?(?:[-\u2013\u2014]|to|until) ?{_CLOCK}(?: ([A-Za-z][\w/+-]*))?", re.IGNORECASE
)
_ADVICE = "quietHours must read like `22:00-07:00` or `10pm-7am`"
_MINUTES_A_DAY = 24 * 60


class QuietHours(NamedTuple):
    start: int
    end: int
    """Minutes after midnight, on the wall clock. The end itself is not quiet."""
    zone: tzinfo | None = None
    """None for this machine's."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `22:00-07:00` or `10pm to 7am`, perhaps with a zone. Raises `ValueError`."""
        found = _FORM.fullmatch(" ".join(text.split()))
        if not found or bool(found[3]) != bool(found[6]):
            raise ValueError(_ADVICE)
        start, end = _minutes(*found.group(1, 2, 3)), _minutes(*found.group(4, 5, 6))
        if start == end:
            raise ValueError("quietHours must start and end at different times")
        return cls(start, end, _zone(found[7]) if found[7] else None)

    def covers(self, moment: float) -> bool:
        clock = datetime.fromtimestamp(moment, self.zone)
        since_start = (clock.hour * 60 + clock.minute - self.start) % _MINUTES_A_DAY
        return since_start < (self.end - self.start) % _MINUTES_A_DAY

    def first_after(self, moment: float) -> float:
        """The first moment from this one on that is not quiet."""
        # Minute by minute, since the night on which clocks change is shorter or longer.
        while self.covers(moment):
            moment = (moment // 60 + 1) * 60
        return moment


def _minutes(hour: str, minute: str | None, half: str | None) -> int:
    hours, minutes = int(hour), int(minute or 0)
    if hours * 60 + minutes > _MINUTES_A_DAY or (half and not 1 <= hours <= 12):
        raise ValueError(_ADVICE)
    if half:
        hours = hours % 12 + 12 * (half.lower() == "p")
    return (hours * 60 + minutes) % _MINUTES_A_DAY


def _zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo  # Every command loads the settings, and few name a zone.

    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"quietHours names `{name}`, not a zone like Europe/Berlin") from None
