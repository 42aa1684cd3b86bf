"""Sorts a failed model call by what can be done about it."""

import re
import time
from enum import Enum

from pydantic_ai import exceptions as errors

from duscode.actors.drivers.models.resets import LONGEST_SECONDS, daily_reset, reset_time

_OVERFLOW = re.compile(r"context[ _](size|length|window)|request_too_large", re.IGNORECASE)
# OpenAI sends this as a rate limit, but one request is over the whole limit: no wait will help.
_OVER_THE_LIMIT = re.compile(r"request too large for", re.IGNORECASE)
# OpenAI sends these inside a stream, where they have no status to be sorted by.
_REFUSAL = re.compile(r"invalid_prompt|data_residency_mismatch|\w+_policy(_violation)?")
_PER_DAY = re.compile(r"quotaId\W+\w*PerDay")
# Gemini says this of a model that the key's tier does not include: no wait will help.
_NO_ALLOWANCE = re.compile(r"\blimit: 0\b")
_GONE_OR_REFUSED = (405, 410, 415, 451)
"""Statuses that the library leaves unsorted, and that no wait will change."""
_LONGEST_MESSAGE = 600


class Trouble(Enum):
    """Each value completes a sentence that starts with the model's name."""

    RATE_LIMIT = "is rate limited"
    DAILY_QUOTA = "has used up its daily quota"
    OUTAGE = "is overloaded or failing"
    UNREACHABLE = "cannot be reached"
    CUT = "broke off its reply"
    OVERFLOW = "cannot take in this much text"
    NO_CREDIT = "has no credit or quota left"
    BAD_KEY = "refused the key"
    UNKNOWN_MODEL = "is not known to its provider"
    REJECTED = "rejected the request"


_TROUBLES = (
    (errors.ModelQuotaExceededError, Trouble.NO_CREDIT),
    (errors.ModelRateLimitError, Trouble.RATE_LIMIT),
    (errors.ModelContextWindowExceededError, Trouble.OVERFLOW),
    (errors.ModelAuthenticationError, Trouble.BAD_KEY),
    (errors.ModelNotFoundError, Trouble.UNKNOWN_MODEL),
    (errors.ModelRequestRejectedError, Trouble.REJECTED),
    (errors.UserError, Trouble.REJECTED),
    (errors.ModelConnectionError, Trouble.UNREACHABLE),
)


class ModelFailure(Exception):
    """A call gave no usable reply. The message holds the provider's own words, unmasked."""

    def __init__(
        self,
        trouble: Trouble,
        message: str,
        *,
        retry_after: float | None = None,
        billed: bool = False,
    ) -> None:
        super().__init__(message)
        self.trouble = trouble
        self.retry_after = retry_after
        self.billed = billed
        """The model had started on the request, so the provider may charge for it."""


def failure_from(error: Exception, *, streaming: bool) -> ModelFailure:
    """`streaming` says whether part of a reply had arrived."""
    trouble = next((t for kind, t in _TROUBLES if isinstance(error, kind)), Trouble.OUTAGE)
    message = str(error)
    if _PER_DAY.search(message) and not _NO_ALLOWANCE.search(message):
        now = time.time()  # The delay that comes with it is only that to the next minute.
        said = message[:_LONGEST_MESSAGE]
        return ModelFailure(Trouble.DAILY_QUOTA, said, retry_after=daily_reset(now) - now)
    if trouble is Trouble.OUTAGE and _is_final(error):
        trouble = Trouble.REJECTED
    if _OVER_THE_LIMIT.search(message) or (
        trouble is Trouble.REJECTED and _OVERFLOW.search(message)
    ):
        trouble = Trouble.OVERFLOW
    if trouble is Trouble.UNREACHABLE:
        message += f" ({_root_cause(error)!r})"
        if streaming or getattr(error, "phase", None) == "read":
            trouble = Trouble.CUT
    message = message[:_LONGEST_MESSAGE]
    return ModelFailure(trouble, message, retry_after=_delay(error, message), billed=streaming)


def _is_final(error: Exception) -> bool:
    code = getattr(error, "provider_error_code", None) or ""
    return bool(_REFUSAL.fullmatch(code)) or getattr(error, "status_code", 0) in _GONE_OR_REFUSED


def _delay(error: Exception, message: str) -> float | None:
    """From the headers, or else the words, which is all that an error inside a stream has."""
    if seconds := getattr(error, "retry_after", None):
        return float(min(seconds, LONGEST_SECONDS))
    now = time.time()
    reset = reset_time(message, now) if isinstance(error, errors.ModelRateLimitError) else None
    return reset - now if reset else None


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__cause__) if error.__cause__ else error
