"""Sorts the ways in which an agent fails, and reads when a usage limit ends."""

import contextlib
import enum
import json
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_SIGN_IN_CODE, _QUOTA_CODE, _OVERLOADED_CODE = -32000, -32003, -32004
_LIMIT = re.compile(
    r"usage.?limit|rate.?limit|hit your (\w+ )?limit|quota|exhausted|too many requests|overloaded",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient.quota|credit balance", re.IGNORECASE)
_SIGN_IN = re.compile(r"authenticat|unauthori[sz]ed|/login|not logged in", re.IGNORECASE)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_EPOCH = re.compile(r"(?:\||resets_?at\W{1,4})(\d{10})\b", re.IGNORECASE)
_DELAY = re.compile(r"(?:again|retry|resets?) (?:in|after) ([\w .,]{1,60})", re.IGNORECASE)
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[dhms])")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_CLOCK = re.compile(
    r"(?:resets|again)(?: at)? (1[0-2]|0?\d)(?::([0-5]\d))? ?([ap])m(?: \(([\w/+-]+)\))?",
    re.IGNORECASE,
)


class Fault(enum.Enum):
    EXITED = "ended unexpectedly"
    SILENT = "does not answer"
    SIGNED_OUT = "is not signed in"
    LIMITED = "has reached a usage limit"
    FAILED = "reported an error"


class AgentFailure(Exception):
    """The message is in the agent's own words."""

    def __init__(self, fault: Fault, said: str = "") -> None:
        super().__init__(said)
        self.fault = fault


def failure_from(code: int, message: str, data: object) -> AgentFailure:
    said = f"{message} {json.dumps(data, ensure_ascii=False)}" if data else message
    if code in (_QUOTA_CODE, _OVERLOADED_CODE) or (
        _LIMIT.search(said) and not _NO_CREDIT.search(said)
    ):
        return AgentFailure(Fault.LIMITED, said)
    signed_out = code == _SIGN_IN_CODE or _SIGN_IN.search(said)
    return AgentFailure(Fault.SIGNED_OUT if signed_out else Fault.FAILED, said)


def reset_time(said: str, now: float) -> float | None:
    """When the limit ends, if the agent's words name a time that is still to come."""
    with contextlib.suppress(ValueError, KeyError, OSError):
        if (named := _named_time(said, now)) > now:
            return named
    return None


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
