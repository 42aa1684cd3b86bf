"""Reads the files that people write by hand, and explains what is wrong with them."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from duscode.protocol.errors import UsageError

MAX_BYTES = 4 * 1024 * 1024
_LONGEST_WORD = 100
T = TypeVar("T")
# `tomllib` takes quadratic time and memory over the parts of one dotted key.
_KEY_PART = r"""(?>[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?>[ \t]*{_KEY_PART}[ \t]*\.){{32}}", re.MULTILINE)


def read_document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return parse_document(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def parse_document(content: bytes, path: str) -> dict[str, Any]:
    """As TOML, or as JSON if it is named so or starts with a brace."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than 4 MiB. Check that it is the right file.")
    text = ""
    try:
        text = content.decode("utf-8-sig")
        if text.strip() and (path.lower().endswith(".json") or text.lstrip().startswith("{")):
            document = json.loads(text, object_pairs_hook=_without_repeats)
        else:
            document = load_toml(text)
        msgspec.json.encode(document)
    except UnicodeEncodeError:
        raise UsageError(f"{path} holds an escape that is not valid Unicode. Correct it.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply. Check that it is the right file.") from None
    except ValueError as error:
        raise UsageError(f"{path} cannot be parsed: {error}.{_quoted(text, error)}") from None
    if not isinstance(document, dict):
        raise UsageError(f"{path} must hold one object, in braces. Correct it and try again.")
    return document


def load_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`, or `RecursionError` if it is nested too deeply."""
    if _DEEP_KEY.search(text):
        raise RecursionError
    return tomllib.loads(text)


def _quoted(text: str, error: ValueError) -> str:
    """With escapes, since the cause is often a character that cannot be seen."""
    number = re.search(r"line (\d+)", str(error))
    lines = text.split("\n")[int(number[1]) - 1 :] if number else []
    return f" Correct the line that starts {lines[0].strip()[:30]!a}." if lines else " Correct it."


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"the key `{key}` is given twice")
        document[key] = value
    return document


def convert(document: object, kind: type[T], source: object) -> T:
    """Turn a parsed document into a struct. An unknown key's error suggests the nearest."""
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`")
    if unknown := re.fullmatch(
        r"Object contains unknown field `([^`]*)`(?: - at `(.*)`)?", problem
    ):
        key, place = unknown[1][:_LONGEST_WORD], unknown[2] or ""
        info = msgspec.inspect.type_info(kind)
        hint = suggest(key, _keys_at(info, place))
        if key in _fields(info):
            hint = " It belongs at the top level; in TOML, above the first line in brackets."
        problem = f"unknown key `{place}{'.' if place else ''}{key}`"
        raise UsageError(f"{source}: {problem}.{hint or ' Remove it.'}")
    if wrong := re.match(r"Invalid enum value .* - at `(.*)`$", problem):
        above, _, key = wrong[1].rpartition(".")
        allowed = _values(_keys_at(msgspec.inspect.type_info(kind), above).get(key))
        raise UsageError(f"{source}: {problem}. Use one of: {', '.join(map(str, allowed))}.")
    raise UsageError(f"{source}: {problem}. Correct it and try again.")


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or nothing if none is near."""
    spellings = {name.casefold(): name for name in known if len(name) <= _LONGEST_WORD}
    nearest = difflib.get_close_matches(word[:_LONGEST_WORD].casefold(), spellings, n=1)
    return f" Did you mean `{spellings[nearest[0]]}`?" if nearest else ""


def _keys_at(info: msgspec.inspect.Type, place: str) -> dict[str, msgspec.inspect.Type]:
    fields = _fields(info)
    for step in filter(None, re.sub(r"\[.*?\]", "", place).split(".")):
        fields = _fields(fields.get(step))
    return fields


def _values(info: msgspec.inspect.Type | None) -> list[object]:
    match info:
        case msgspec.inspect.LiteralType(values=values):
            return list(values)
        case msgspec.inspect.UnionType(types=types):
            return [value for member in types for value in _values(member)]
    return []


def _fields(info: msgspec.inspect.Type | None) -> dict[str, msgspec.inspect.Type]:
    match info:
        case msgspec.inspect.StructType(fields=fields):
            return {field.encode_name: field.type for field in fields}
        case msgspec.inspect.UnionType(types=types):
            return {key: value for member in types for key, value in _fields(member).items()}
        case msgspec.inspect.CollectionType(item_type=inner):
            return _fields(inner)
        case msgspec.inspect.DictType(value_type=inner):
            return _fields(inner)
    return {}
