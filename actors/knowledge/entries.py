"""Every kind of knowledge as one kind of entry, to list, show, edit and delete."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from duscode.actors.knowledge.lessons import Lesson
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.memories import Memory
from duscode.actors.knowledge.rules import Rule
from duscode.actors.knowledge.shelves import file_name
from duscode.actors.knowledge.skills import Skill, Skills
from duscode.actors.knowledge.standing import Instruction
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import counted, one_line

NONE_YET = {
    "memory": 'Nothing is remembered yet. Tell Dus "remember that..." or "from now on...".',
    "lessons": "There is no lesson yet. Dus proposes one when a review finds a habit.",
    "skills": "You have no skill of your own yet. `dus skills add` makes one.",
}
T = TypeVar("T", contravariant=True)


class _Files(Protocol[T]):
    def text(self, it: T, /) -> str: ...

    def rewrite(self, it: T, text: str, /) -> object: ...

    def delete(self, it: T, /) -> None: ...


class Entry(NamedTuple):
    """Its functions raise `UsageError`."""

    kind: str
    name: str
    description: str
    source: str
    facts: str
    """Such as when it was said, or how often it was seen."""
    value: Memory | Instruction | Rule | Skill | Lesson
    text: Callable[[], str]
    rewrite: Callable[[str], object]
    delete: Callable[[], None]


def remembered(library: Library) -> list[Entry]:
    """Standing instructions, then memories, then imported rules."""
    return [
        *(_instruction(library, each) for each in library.instructions.all()),
        *(_memory(library, each) for each in library.memories.all()),
        *(_rule(library, each) for each in library.rules.all()),
    ]


def unreadable(library: Library) -> list[str]:
    """What `remembered` left out, with the cause."""
    return [*library.memories.problems.values(), *library.rules.problems.values()]


def lessons(library: Library) -> list[Entry]:
    """Each is named by its place in the list."""
    return [
        Entry(
            "lesson",
            str(number),
            lesson.text,
            "project",
            f"seen {counted(lesson.seen, 'time')}",
            lesson,
            partial(str, lesson.text),
            partial(library.lessons.reword, lesson),
            partial(library.lessons.delete, lesson),
        )
        for number, lesson in enumerate(library.lessons.all(), 1)
    ]


def of_skill(skills: Skills, skill: Skill) -> Entry:
    acts = _acts(skills, skill)
    facts = "read-only" if skill.read_only else ""
    return Entry("skill", skill.name, skill.description, skill.source, facts, skill, *acts)


def page_of(entry: Entry) -> str:
    said = entry.value
    if isinstance(said, Instruction) and said.date:
        return f"{said.text}\nSaid on {said.date}{': ' if said.message else '.'}{said.message}"
    return entry.text()


def named(entries: list[Entry], name: str, command: str) -> Entry:
    """Where the project and the user both have one, the project's."""
    if alike := [entry for entry in entries if file_name(entry.name) == file_name(name)]:
        return min(alike, key=lambda entry: entry.name != name)
    hint = suggest(name, (entry.name for entry in entries)) or f" `dus {command}` lists them."
    raise UsageError(f"Nothing in {command} is named `{one_line(name, 80)}`.{hint}")


def _instruction(library: Library, it: Instruction) -> Entry:
    reword, delete = (
        partial(library.instructions.reword, it),
        partial(library.instructions.delete, it),
    )
    text = partial(str, it.text)
    return Entry("instruction", it.name, it.text, it.source, it.date, it, text, reword, delete)


def _memory(library: Library, it: Memory) -> Entry:
    acts = _acts(library.memories, it)
    return Entry("memory", it.name, it.description, it.source, "", it, *acts)


def _rule(library: Library, it: Rule) -> Entry:
    acts = _acts(library.rules, it)
    return Entry("rule", it.name, it.description, it.source, ", ".join(it.paths), it, *acts)


def _acts(
    files: _Files[T], it: T
) -> tuple[Callable[[], str], Callable[[str], object], Callable[[], None]]:
    return partial(files.text, it), partial(files.rewrite, it), partial(files.delete, it)
