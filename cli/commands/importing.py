"""`dus import`."""

import os
import sys
from argparse import Namespace
from typing import TextIO

import msgspec

from duscode.actors.knowledge.importing import Found, Importer
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.placeholders import meanings_in
from duscode.cli.client.hearing import is_the_owner
from duscode.cli.console.editor import agreed
from duscode.cli.terminal import Line, is_interactive, say, show, show_json, table
from duscode.cli.workspace import Workspace
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import listed

_NONE = "Nothing was found to import. A project's AGENTS.md or CLAUDE.md is read as it is."


def bring(options: Namespace) -> int:
    workspace = Workspace()
    if options.yes and not is_the_owner(workspace):
        raise UsageError("Only the owner imports, not a command that Duscode runs.")
    library = Library(workspace.places, os.environ)
    importer = Importer(library, workspace.project.checkout, os.environ)
    found = _chosen(list(importer.find()), options.names)
    for problem in importer.problems:
        say(f"Left out {problem}")
    asks = is_interactive() and not (options.yes or options.show or options.json)
    states = [_settle(importer, each, options, asks=asks) for each in found]
    if options.json:
        rows = zip(found, states, strict=True)
        show_json([msgspec.structs.asdict(each) | {"state": state} for each, state in rows])
    elif not options.show or not found:
        rows = zip(found, states, strict=True)
        show(table([[(f.name, "bold"), f.kind, s, (f.path, "dim")] for f, s in rows]) or [[_NONE]])
    if "new" in states and not asks:
        say("Read one with `dus import --show NAME`, and take it with `dus import --yes NAME`.")
    return 0


def _chosen(found: list[Found], names: list[str]) -> list[Found]:
    known = [each.name for each in found]
    if unknown := next((name for name in names if name not in known), None):
        hint = suggest(unknown, known) or " `dus import` lists what there is."
        raise UsageError(f"Nothing named `{unknown}` was found.{hint}")
    return [each for each in found if each.name in names or not names]


def _settle(importer: Importer, found: Found, options: Namespace, *, asks: bool) -> str:
    """`imported`, `new`, or `exists` where its name is taken."""
    if options.show and not options.json:
        _print(importer, found, sys.stdout)
    if importer.is_taken(found):
        return "exists"
    if asks or options.yes:
        _print(importer, found, sys.stderr)
    if options.yes or (asks and agreed(f"Import {found.name}?")):
        return "imported" if importer.bring(found) else "exists"
    return "new"


def _print(importer: Importer, found: Found, stream: TextIO) -> None:
    about = f"  {found.tool}: {found.path} to {importer.target(found)}"
    text: list[Line] = [[("  │ ", "dim"), line] for line in found.text.splitlines()]
    files = [[f"It comes with {listed(found.files, 30)}."]] if found.files else []
    meanings = [[each] for each in meanings_in(found.text)] if found.kind == "skill" else []
    show([[], [(found.name, "bold"), (about, "dim")], *text, *files, *meanings], stream)
