"""Reads a host's answer: its data, its complaint, and how long it asks Dus to wait."""

import contextlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

import msgspec

from duscode.actors.drivers.hosts.host import HostError
from duscode.protocol.wording import one_line

T = TypeVar("T")
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return self.status < 300

    def read(self, shape: type[T], key: str = "") -> T:
        """The body, or one key of it. A null counts as absent, so the shape's default applies."""
        try:
            data = _without_nulls(msgspec.json.decode(self.body))
            if key:
                data = msgspec.convert(data, dict[str, Any]).get(key)
            return msgspec.convert([] if data is None else data, shape)
        except (msgspec.MsgspecError, RecursionError) as error:
            raise HostError(
                f"The host sent an answer that Dus cannot read ({error}).",
                "Check the host's `kind` and `url` in the `hosts` setting.",
            ) from None

    @property
    def words(self) -> str:
        """What the host says is wrong, wherever it puts that."""
        with contextlib.suppress(msgspec.MsgspecError, RecursionError):
            return one_line(" ".join(_complaints(msgspec.json.decode(self.body))), 500)
        text = self.body[:2000].decode(errors="replace")
        return "" if text.lstrip().startswith("<") else one_line(text, 500)

    @property
    def limited(self) -> bool:
        if self.status != 403:
            return self.status == 429
        spent = self.headers.get("x-ratelimit-remaining") == "0"
        return spent or "retry-after" in self.headers or "rate limit" in self.words.lower()

    def limited_until(self, now: float) -> float | None:
        after = self.headers.get("retry-after", "")
        if _NUMBER.fullmatch(after):
            return now + float(after)
        with contextlib.suppress(ValueError, OverflowError):
            return seconds(parsedate_to_datetime(after))
        for prefix in ("x-ratelimit", "ratelimit"):
            reset = self.headers.get(f"{prefix}-reset", "")
            if self.headers.get(f"{prefix}-remaining") == "0" and _NUMBER.fullmatch(reset):
                return float(reset)
        return None


def seconds(moment: datetime | None) -> float | None:
    """A time with no zone is taken as UTC."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None


def _without_nulls(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_nulls(value) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return [_without_nulls(value) for value in data if value is not None]
    return data


def _complaints(data: Any) -> list[str]:
    if isinstance(data, list):
        return [words for each in data for words in _complaints(each)]
    if isinstance(data, dict):
        keys = ("message", "error", "errors", "error_description", "detail", "details", "base")
        return _complaints([data[key] for key in keys if key in data])
    return [data] if isinstance(data, str) else []
