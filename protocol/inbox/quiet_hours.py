"""The hours of the day in which no reminder is sent."""

import re
from datetime import datetime, tzinfo
from typing import NamedTuple, Self

_CLOCK = r"([01]?\d|2[0-3]|24(?=:00))(?::([0-5]\d))?"
_FORM = re.compile(rf"\s*{_CLOCK}\s*[-\u2013]\s*{_CLOCK}(?:\s+([A-Za-z][\w/+-]*))?\s*")
_MINUTES_A_DAY = 24 * 60


class QuietHours(NamedTuple):
    start: int
    end: int
    """Minutes after midnight, on the wall clock. The end itself is not quiet."""
    zone: tzinfo | None = None
    """None for this machine's."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `22:00-07:00`, or `22:00-07:00 Europe/Berlin`. Raises `ValueError`."""
        if not (found := _FORM.fullmatch(text)):
            raise ValueError("quietHours must read like `22:00-07:00`, on the 24-hour clock")
        start, end = (
            (int(found[group]) * 60 + int(found[group + 1] or 0)) % _MINUTES_A_DAY
            for group in (1, 3)
        )
        if start == end:
            raise ValueError("quietHours must start and end at different times")
        return cls(start, end, _zone(found[5]) if found[5] else None)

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


def _zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo  # Every command loads the settings, and few name a zone.

    try:
        return ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"quietHours names `{name}`, not a zone like Europe/Berlin") from None
