"""Sorts the ways in which an agent fails."""

import enum
import json
import re

_SIGN_IN_CODE, _QUOTA_CODE, _OVERLOADED_CODE = -32000, -32003, -32004
_LIMIT = re.compile(
    r"usage.?limit|rate.?limit|hit your (\w+ )?limit|quota|exhausted|too many requests|overloaded",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient.quota|credit balance", re.IGNORECASE)
_SIGN_IN = re.compile(r"authenticat|unauthori[sz]ed|/login|not logged in", re.IGNORECASE)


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
