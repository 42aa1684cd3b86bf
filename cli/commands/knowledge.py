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
from duscode.protocol.project import require_own_files
from duscode.protocol.wording import one_line


def listing(options: Namespace) -> int:
    library = _open(options)
    found = _entries(library, options)
    problems = {"memory": lambda: entries.unreadable(library), "skills": library.skills.problems}
    for problem in problems.get(options.command, list)():
        say(f"Left out {problem}")
    if options.json:
        show_json([*map(_as_json, found)])
    else:
        show(_rows(found) or [[entries.NONE_YET[options.command]]])
    return 0


def display(options: Namespace) -> int:
    entry = _named(_open(options), options)
    if options.json:
        show_json(_as_json(entry) | {"text": entry.text()})
    else:
        show([line] for line in entries.page_of(entry).splitlines())
    return 0


def edit(options: Namespace) -> int:
    entry = _named(_open(options, to_change=True), options)
    if options.text:
        entry.rewrite(" ".join(options.text))
        say("Saved.")
    else:
        _edit(entry)
    return 0


def delete(options: Namespace) -> int:
    entry = _named(_open(options, to_change=True), options)
    entry.delete()
    say(f"Deleted the {entry.kind}: {one_line(entry.description)}")
    return 0


def add_memory(options: Namespace) -> int:
    library, name, text = _open(options, to_change=True), options.name, " ".join(options.text)
    if not text and " " in name:
        name, text = " ".join(name.split()[:5]), name
    saved = library.memories.save(name, text, text, _reach(options), replaces=False)
    say(f"Saved in {saved.path}.")
    return 0


def instruct(options: Namespace) -> int:
    instructions = _open(options, to_change=True).instructions
    say(f"Saved as {instructions.save(' '.join(options.text), _reach(options)).name}.")
    return 0


def add_skill(options: Namespace) -> int:
    made = _open(options, to_change=True).skills.create(*_draft(options))
    say(f'Saved in {made.path}. `dus run "/{made.name}"` uses it.')
    return 0


def add_lesson(options: Namespace) -> int:
    kept = _open(options, to_change=True).lessons.keep(" ".join(options.text))
    say(f"That is known, so its count went up: {kept.text}" if kept.seen > 1 else "Kept.")
    return 0


def _open(options: Namespace, *, to_change: bool = False) -> Library:
    workspace = Workspace()
    require_own_files(workspace.project)
    if to_change and not is_the_owner(workspace):
        raise UsageError("Only the owner changes these, not a command that Duscode runs.")
    if options.command == "memory" and not workspace.settings.memory:
        say("`memory` is off, so Dus reads no memory and saves nothing. Instructions still apply.")
    if options.command == "lessons" and not workspace.settings.lessons:
        say("`lessons` is off, so none is read or proposed.")
    return Library(workspace.places, os.environ)


def _entries(library: Library, options: Namespace, name: str | None = None) -> list[Entry]:
    """A skill that is asked for by name says why it cannot be read."""
    if options.command == "skills":
        skills = [library.skills.find(name)] if name else library.skills.all()
        found = [entries.of_skill(library.skills, skill) for skill in skills]
    else:
        found = (entries.remembered if options.command == "memory" else entries.lessons)(library)
    return [entry for entry in found if entry.source == "user" or not options.user]


def _named(library: Library, options: Namespace) -> Entry:
    return entries.named(_entries(library, options, options.name), options.name, options.command)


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
        " ".join([e.source, e.kind if e.kind == "rule" else "", one_line(e.facts, 24)])
        for e in found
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


def _reach(options: Namespace) -> Reach:
    return "user" if options.user else "project"
