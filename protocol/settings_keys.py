"""The settings' dotted keys, such as `workers.maxConcurrent`, read off their structs."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from msgspec import inspect

from duscode.protocol.settings import OWNER_ONLY_KEYS, Settings

NAME = "NAME"
"""Stands for a name of the owner's choice, such as a check's or a host's."""


class Key(NamedTuple):
    path: tuple[str, ...]
    kinds: tuple[inspect.Type, ...]
    """What its value may be, apart from null."""
    declared: tuple[type, inspect.Field] | None
    """Its struct and field. A named entry has none."""

    def __str__(self) -> str:
        return ".".join(self.path)

    def takes(self, *kinds: type[inspect.Type]) -> bool:
        return any(isinstance(kind, kinds) for kind in self.kinds)

    @property
    def is_group(self) -> bool:
        return self.takes(inspect.StructType, inspect.DictType)


@cache
def every_key() -> list[Key]:
    """In the order of the source, each group before its members."""
    return list(_keys_within(inspect.type_info(Settings), ()))


def find_key(text: str) -> Key | None:
    """With the names filled in. A name may hold dots, as in `hosts.git.example.com.kind`."""
    for key in sorted(every_key(), key=lambda key: -len(key.path)):
        pattern = r"\.".join("(.{1,255})" if part == NAME else f"({part})" for part in key.path)
        if found := re.fullmatch(pattern, text):
            return key._replace(path=found.groups())
    return None


def is_owner_only(key: str) -> bool:
    return any(f"{key}.".startswith(f"{own}.") for own in OWNER_ONLY_KEYS)


def _keys_within(kind: inspect.Type, path: tuple[str, ...]) -> Iterator[Key]:
    match kind:
        case inspect.StructType(cls=struct, fields=fields):
            for field in fields:
                yield from _key_and_members((*path, field.encode_name), field.type, (struct, field))
        case inspect.DictType(value_type=entry):
            yield from _key_and_members((*path, NAME), entry, None)


def _key_and_members(
    path: tuple[str, ...], kind: inspect.Type, declared: tuple[type, inspect.Field] | None
) -> Iterator[Key]:
    either = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    kinds = tuple(each for each in either if not isinstance(each, inspect.NoneType))
    yield Key(path, kinds, declared)
    for each in kinds:
        yield from _keys_within(each, path)
