from datetime import datetime

import pytest

from duscode.actors.drivers.acp.failures import Fault, failure_from
from duscode.actors.drivers.models.resets import reset_time

NOW = datetime.fromisoformat("2027-03-01T14:00:00Z").timestamp()


@pytest.mark.parametrize(
    ("code", "message", "data", "hours"),
    [
        (-32003, "No more", {"resetsAt": "2027-03-01T17:00:00.000Z"}, 3),
        (-32603, f"Claude AI usage limit reached|{NOW + 7200:.0f}", None, 2),
        (-32603, "You've hit your limit · resets 3:30pm (UTC)", None, 1.5),
        (-32603, "You've hit your weekly limit · resets 12am (Asia/Tokyo)", None, 1),
        (-32603, "Limit: resets 1pm (UTC)", {"errorKind": "rate_limit"}, 23),
        (-32603, "Usage limit. Try again in 1 day 2 hours 30 minutes.", None, 26.5),
        (429, "You have exhausted your capacity. It will reset after 1h15m0s.", None, 1.25),
        (-32603, "Usage limit · resets 1:59pm (UTC)", None, None),
        (-32603, "Usage limit · resets 3pm (No/Where)", None, None),
        (-32003, "Since 2027-02-31T00:00:00Z", None, None),
        (-32003, f"Try again in {10**30} days", None, 168),
        (-32004, "Busy", None, None),
    ],
)
def test_a_limit_is_recognised_with_its_end(code, message, data, hours):
    failure = failure_from(code, message, data)
    assert failure.fault is Fault.LIMITED
    assert reset_time(str(failure), NOW) == (hours and NOW + hours * 3600)


def test_other_errors_are_no_limit():
    assert failure_from(-32603, "Please run /login", None).fault is Fault.SIGNED_OUT
    assert failure_from(-32603, "insufficient_quota", None).fault is Fault.FAILED
    assert failure_from(-32603, "The context limit was passed", None).fault is Fault.FAILED
