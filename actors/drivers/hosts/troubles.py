"""Says what stopped a step of shipping, in the terms by which the shipper retries or asks."""

from collections.abc import Callable

from msgspec.structs import replace

from duscode.actors.drivers.git.remotes import PushRejected
from duscode.actors.drivers.hosts import host as errors
from duscode.protocol.errors import DuscodeError
from duscode.protocol.shipping.steps import Trouble


class Stopped(DuscodeError):
    """The step cannot go on."""

    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.problem)
        self.trouble = trouble


def trouble_of(error: DuscodeError, mask: Callable[[str], str]) -> Trouble:
    found = _sorted(error)
    return replace(found, problem=mask(found.problem), detail=mask(found.detail))


def _sorted(error: DuscodeError) -> Trouble:
    match error:
        case Stopped():
            return error.trouble
        case PushRejected():
            advice = " Put right what it names below." if error.fix else ""
            return Trouble("push", error.problem + advice, error.fix)
        case errors.LoginExpired():
            return Trouble("login", str(error))
        case errors.RateLimited():
            return Trouble("rate_limit", error.problem, until=error.until)
        case errors.HostDown():
            return Trouble("host_down", str(error))
        case errors.OutcomeUnknown():
            return Trouble("unsure", str(error))
    return Trouble("refused" if isinstance(error, errors.HostError) else "git", str(error))
