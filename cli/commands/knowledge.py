"""`dus memory`, `dus skills` and `dus lessons`."""

import os
import shutil
from argparse import Namespace
from collections.abc import Callable

import msgspec

from duscode.actors.knowledge import entries
from duscode.actors.knowledge.entries import Entry
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.shelves import Reach
from duscode.actors.knowledge.skills import ICONS, Draft, problem_in
from duscode.cli.client.hearing import is_the_owner
from duscode.cli.console.editor import agreed, edited, typed
from duscode.cli.terminal import Line, is_interactive, say, show, show_json, table
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import one_line


def memory(options: Namespace) -> int:
    workspace, library = _open(options)
    if not workspace.settings.memory:
        say("`memory` is off, so Dus reads no memory and saves nothing. Instructions still apply.")
    if options.action == "add":
        name, text = options.name or "", " ".join(options.text)
        if not text and " " in name:
            name, text = " ".join(name.split()[:5]), name
        saved = library.memories.save(name, text, text, _reach(options), replaces=False)
        say(f"Saved in {saved.path}.")
    elif options.action == "instruct":
        say(f"Saved as {library.instructions.save(_words(options), _reach(options)).name}.")
    else:
        found = [e for e in entries.remembered(library) if e.source == "user" or not options.user]
        _act(options, found, entries.unreadable(library))
    return 0


def skills(options: Namespace) -> int:
    _, library = _open(options)
    if options.action == "add":
        draft, reach = _draft(options)
        made = library.skills.create(draft, reach)
        say(f'Saved in {made.path}. `dus run "/{made.name}"` uses it.')
        return 0
    chosen = options.action != "list" and options.name
    found = [library.skills.find(options.name)] if chosen else library.skills.all()
    listed = [
        entries.of_skill(library.skills, s) for s in found if s.source == "user" or not options.user
    ]
    _act(options, listed, library.skills.problems())
    return 0


def lessons(options: Namespace) -> int:
    workspace, library = _open(options)
    if not workspace.settings.lessons:
        say("`lessons` is off, so none is read or proposed.")
    if options.action == "add":
        kept = library.lessons.keep(_words(options))
        say(f"That is known, so its count went up: {kept.text}" if kept.seen > 1 else "Kept.")
    else:
        _act(options, entries.lessons(library), [])
    return 0


def _open(options: Namespace) -> tuple[Workspace, Library]:
    workspace = Workspace()
    if options.action not in ("list", "show") and not is_the_owner(workspace):
        raise UsageError("Only the owner changes these, not a command that Duscode runs.")
    return workspace, Library(workspace.places, os.environ)


def _act(options: Namespace, found: list[Entry], problems: list[str]) -> None:
    if options.action == "list":
        for problem in problems:
            say(f"Left out {problem}")
        show_json([*map(_as_json, found)]) if options.json else show(
            _rows(found) or [[entries.NONE_YET[options.command]]]
        )
        return
    if not options.name:
        raise UsageError(f"Name one, as in `dus {options.command} {options.action} NAME`.")
    entry = entries.named(found, options.name, options.command)
    if options.action == "show" and options.json:
        show_json(_as_json(entry) | {"text": entry.text()})
    elif options.action == "show":
        show([line] for line in entries.page_of(entry).splitlines())
    elif options.action == "delete":
        entry.delete()
        say(f"Deleted the {entry.kind}: {one_line(entry.description)}")
    elif options.text:
        entry.rewrite(" ".join(options.text))
        say("Saved.")
    else:
        _edit(entry)


def _edit(entry: Entry) -> None:
    """A text that is refused can be mended, so that nothing typed is lost."""
    text = before = entry.text()
    while (text := edited(text)).strip() != before.strip():
        try:
            entry.rewrite(text)
        except UsageError as error:
            if not (is_interactive() and agreed(f"{error} Edit it again?")):
                raise
        else:
            say("Saved.")
            return
    say("Nothing was changed.")


def _as_json(entry: Entry) -> dict[str, object]:
    shared = {"name": entry.name, "description": entry.description, "source": entry.source}
    return shared | {"kind": entry.kind} | msgspec.structs.asdict(entry.value)


def _rows(found: list[Entry]) -> list[Line]:
    if not found:
        return []
    facts = [
        " ".join([e.source, e.kind * (e.kind == "rule"), one_line(e.facts, 24)]) for e in found
    ]
    facts = [" ".join(text.split()) for text in facts]
    used = max(len(entry.name) for entry in found) + max(map(len, facts)) + 4
    room = max(shutil.get_terminal_size().columns - used, 30) if os.isatty(1) else 500
    cells = zip(found, facts, strict=True)
    return table([[(e.name, "bold"), (f, "dim"), one_line(e.description, room)] for e, f in cells])


def _draft(options: Namespace) -> tuple[Draft, Reach]:
    """From the options or, where they do not give it all, from prompts."""
    texts = (options.name, options.description, options.steps or " ".join(options.text))
    name, description, steps = (text or "" for text in texts)
    more = (options.when_to_use, options.category, options.specialist, options.read_only)
    if all(texts) or not is_interactive():
        return Draft(name, description, steps, *more), _reach(options)
    name = name or _asked("Its name, as in add-page:", lambda text: Draft(text, "-", "-"))
    description = description or _asked("What it does:", lambda text: Draft("a", text, "-"))
    when = _asked("When to use it (optional):", lambda text: Draft("a", "-", "-", text))
    kinds = f"Its category ({', '.join(ICONS)}):"
    category = _asked(kinds, lambda text: Draft("a", "-", "-", "", text or "custom")) or "custom"
    specialist = options.specialist or typed("Whose work it is, as in Test engineer (optional):")
    read_only = options.read_only or agreed("Does it only read?")
    reach: Reach = "user" if options.user or agreed("Is it for all your projects?") else "project"
    if not steps:
        say("Its steps, one a line. An empty line ends them.")
        steps = "\n".join(iter(lambda: typed(">"), ""))
    return Draft(name, description, steps, when, category, specialist, read_only), reach


def _asked(question: str, as_draft: Callable[[str], Draft]) -> str:
    while problem := problem_in(as_draft(text := typed(question))):
        say(problem)
    return text


def _words(options: Namespace) -> str:
    return " ".join([options.name or "", *options.text])


def _reach(options: Namespace) -> Reach:
    return "user" if options.user else "project"
