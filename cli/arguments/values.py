"""Reads the values of flags. Each error says how to write one."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MOST_DOLLARS = 1e8
"""As in the settings."""


def readable(text: str) -> str:
    """Bytes that are not UTF-8 become U+FFFD, since nothing could store them."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def path(text: str) -> str:
    """An unset shell variable must not pass for leaving the argument out."""
    if not text:
        raise ArgumentTypeError("it is empty")
    return text


def name(text: str) -> str:
    return readable(path(text))


def age(text: str) -> float:
    """In seconds."""
    if not re.fullmatch(r"(\d{1,9}(\.\d+)?([smhd]|$))+", text.lower()):
        raise ArgumentTypeError(f"{text!r} is not a duration. Write it as 90s, 45m or 1h30m")
    parts = re.findall(r"([\d.]+)([smhd]?)", text.lower())
    return sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts)


def duration(text: str) -> float:
    """In seconds, and more than none."""
    if seconds := age(text):
        return seconds
    raise ArgumentTypeError(f"{text!r} is no time at all. Give a longer one, such as 45m")


def dollars(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount <= _MOST_DOLLARS:
        raise ArgumentTypeError(f"{text!r} is not an amount. Write it as 5 or 2.50")
    return amount


def whole_number(what: str, least: int, most: int | None = None) -> Callable[[str], int]:
    def read(text: str) -> int:
        if re.fullmatch("[0-9]{1,18}", text) and least <= int(text) <= (most or math.inf):
            return int(text)
        span = f"from {least} to {most}" if most else f"from {least} up"
        raise ArgumentTypeError(f"{text!r} is not {what}. Give a whole number {span}")

    return read
