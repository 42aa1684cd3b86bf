"""`make docs`: writes the generated parts of commands.md and settings.md.

Each page is written by hand down to `MARK`. The rest comes from `cli/arguments/` and from the
text under each field in `protocol/settings.py`.
"""

import ast
import inspect
import json
import re
from argparse import BooleanOptionalAction
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path

import msgspec.inspect as kinds

from duscode.cli.arguments import DUS, EXIT_CODES, GROUPS
from duscode.cli.arguments.declaring import JSON, Argument, Command
from duscode.protocol.settings_keys import Key, every_key, is_owner_only

MARK = "<!-- `make docs` writes the rest of this page. -->"


def pages() -> dict[Path, str]:
    """Each page as it should be."""
    folder = Path(__file__).parent
    parts = {folder / "commands.md": _commands(), folder / "settings.md": _settings()}
    return {
        path: "\n\n".join([path.read_text("utf-8").partition(MARK)[0] + MARK, *blocks]) + "\n"
        for path, blocks in parts.items()
    }


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (heading, *rows))
    first, *rest = (f"| {line} |" for line in lines)
    return "\n".join([first, "|" + "---|" * len(heading), *rest])


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _commands() -> Iterator[str]:
    yield "## Exit codes"
    yield _table(("Code", "Meaning"), ((str(n), _capital(text)) for n, text in EXIT_CODES.items()))
    yield "## All commands"
    rows = (
        (title, ", ".join(f"[`{each.name}`](#dus-{each.name})" for each in group))
        for title, group in GROUPS.items()
    )
    yield _table(("To", "Commands"), rows)
    yield from _command(DUS._replace(actions=()), "dus", "###")
    for title, group in GROUPS.items():
        yield f"## {title}"
        for command in group:
            yield from _command(command, f"dus {command.name}", "###")


def _command(command: Command, called: str, level: str) -> Iterator[str]:
    """One with actions is described by those alone."""
    yield f"{level} {called}"
    same = (each.name for each in command.actions if each.handler == command.handler)
    bare = f" With no action, it is `{called} {name}`." if (name := next(same, None)) else ""
    has_json = JSON in command.takes and not command.actions
    yield command.sentence + bare + " It takes `--json`." * has_json
    for action in command.actions:
        yield from _command(action, f"{called} {action.name}", f"{level}#")
    if command.actions:
        return
    if command.examples != ("",):
        yield "\n".join(["```sh", *command.example_lines(called), "```"])
    if rows := [(f"`{_usage(each)}`", each.means) for each in command.arguments if each != JSON]:
        yield _table(("Argument", "Meaning"), rows)


def _usage(argument: Argument) -> str:
    how = argument.how
    value = "|".join(how.get("choices", ())) or how.get("metavar", "")
    shape = {"?": "[{}]", "*": "[{} ...]", "+": "{} ..."}.get(how.get("nargs", ""), "{}")
    value = value if "[" in value else shape.format(value)
    if how.get("action") is BooleanOptionalAction:
        return f"{argument.names[0]}, --no-{argument.names[0][2:]}"
    return f"{', '.join(argument.names)} {value}".strip() if argument.is_flag else value


def _settings() -> Iterator[str]:
    declared = [key for key in every_key() if key.declared]
    groups = [list(keys) for _, keys in groupby(declared, lambda key: key.path[0])]
    heading = ("Key", "Type", "Default", "Meaning")
    yield "## Single keys"
    yield _table(heading, (_row(keys[0]) for keys in groups if len(keys) == 1))
    yield "## Groups of keys"
    for group, *members in (keys for keys in groups if len(keys) > 1):
        yield f"### {group}"
        yield _described(group)[0]
        yield _table(heading, map(_row, members))


def _row(key: Key) -> tuple[str, ...]:
    means, default = _described(key)
    dagger = "†" * is_owner_only(str(key))
    return f"`{key}`{dagger}", " or ".join(map(_type, key.kinds)), default, means


def _described(key: Key) -> tuple[str, str]:
    """Its meaning and its default."""
    assert key.declared
    struct, field = key.declared
    means, _, default = _texts_under_fields(struct)[field.name].partition(" Default: ")
    if default:
        return means, default.removesuffix(".")
    if field.required:
        return means, "required"
    is_plain = isinstance(field.default, bool | int | float | str)
    return means, f"`{json.dumps(field.default)}`" if is_plain else "none"


@cache
def _texts_under_fields(struct: type) -> dict[str, str]:
    (definition,) = ast.parse(inspect.getsource(struct)).body
    return {
        ast.unparse(field.target): re.sub(r"\s+", " ", ast.literal_eval(text.value)).strip()
        for field, text in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _type(kind: kinds.Type) -> str:
    match kind:
        case kinds.LiteralType(values=values):
            return ", ".join(f"`{json.dumps(value)}`" for value in values)
        case kinds.IntType(ge=least, le=most):
            return f"whole number, {least} to {most}" if most else "whole number"
        case kinds.VarTupleType(item_type=item):
            return "list of numbers" if isinstance(item, kinds.IntType) else "list of strings"
        case kinds.DictType():
            return "object"
    return {kinds.BoolType: "boolean", kinds.FloatType: "number", kinds.StrType: "string"}[
        type(kind)
    ]


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
