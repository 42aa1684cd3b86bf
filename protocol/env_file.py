"""Reads the file that the `envFile` setting names. It holds keys, so no error quotes it."""

import io
import re
from pathlib import Path

from dotenv.parser import parse_stream

from duscode.protocol.errors import UsageError

MOST_CHARACTERS = 1024 * 1024


def read_env_file(path: Path) -> dict[str, str]:
    """As a `.env` file, with nothing expanded. A name with no `=` sets nothing."""
    values = {}
    for entry in parse_stream(io.StringIO(_text(path))):
        has_odd_name = entry.key is not None and not re.fullmatch(r"[\w.-]+", entry.key)
        if entry.error or has_odd_name or "\0" in entry.original.string:
            blank = entry.original.string.removesuffix(entry.original.string.lstrip())
            line = entry.original.line + blank.count("\n")
            raise UsageError(f"Line {line} of envFile {path} is not NAME=value. Correct it.")
        if entry.key and entry.value is not None:
            values[entry.key] = entry.value
    return values


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except UnicodeError:
        raise UsageError(f"envFile {path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(
            f"Cannot read envFile {path}: {error.strerror}. Correct the setting."
        ) from None
    if len(text) > MOST_CHARACTERS:
        raise UsageError(f"envFile {path} is larger than 1 MiB. Check that it is the right file.")
    return text
