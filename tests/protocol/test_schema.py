"""The published schema cannot fall behind the actors."""

import importlib
import re
import typing
from pathlib import Path

from duscode import actors
from duscode.protocol.schema import message_schema


def accepted():
    root = Path(actors.__path__[0])
    for path in root.rglob("*.py"):
        if re.search(r"^    accepts = ", path.read_text(), re.MULTILINE):
            parts = path.relative_to(root).with_suffix("").parts
            for value in vars(
                importlib.import_module(".".join([actors.__name__, *parts]))
            ).values():
                if isinstance(value, type) and (kinds := vars(value).get("accepts")):
                    yield from typing.get_args(kinds) or [kinds]


def test_it_holds_every_message_that_an_actor_accepts():
    schema = message_schema()
    listed = (schema["$defs"][each["$ref"].rpartition("/")[2]] for each in schema["anyOf"])
    names = {kind.__name__ for kind in accepted()}
    assert {"Start", "Send", "Stir", "BranchTaken"} <= names
    assert names - {each["title"] for each in listed} == set()
