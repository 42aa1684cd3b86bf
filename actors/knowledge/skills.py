"""Skills: a folder with `SKILL.md` each. The project's override the user's, and those our own."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from duscode.actors.drivers.store.folders import remove
from duscode.actors.knowledge import front_matter
from duscode.actors.knowledge.shelves import (
    Reach,
    Shelves,
    file_name,
    in_any_case,
    naming,
    read_text,
)
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import one_line

Source = Literal["project", "user", "built-in"]
FILE = "SKILL.md"
ONLY_WHEN_CHOSEN = "disable-model-invocation"
LONGEST_FIELD = 300
"""For a skill that is created here. Longer ones from other tools load."""
ICONS = {
    "build": "+",
    "fix": "✚",
    "test": "✓",
    "review": "◎",
    "understand": "?",
    "improve": "↑",
    "docs": "¶",
    "ship": "➤",
    "custom": "◆",
}
"""By category."""
_BUILT_IN = Path(__file__).with_name("built_in")
_LOOSE = re.compile(r"(?i)(?!readme|licen[cs]e).*\.md")
_CHOSEN = re.compile(r"\s*/([^\W_][\w-]*)(?:\s+|$)")


class Skill(Struct, frozen=True):
    name: str
    description: str
    source: Source
    read_only: bool
    title: str
    category: str
    specialist: str
    when_to_use: str
    allowed_tools: tuple[str, ...]
    path: str
    """Of its `SKILL.md`."""
    only_when_chosen: bool = False
    """Dus is not told of it unless the owner chooses it."""

    @property
    def icon(self) -> str:
        return ICONS[self.category]

    @property
    def folder(self) -> Path:
        return Path(self.path).parent


class Draft(Struct, frozen=True):
    """A new skill, as its owner gives it."""

    name: str
    description: str
    steps: str
    when_to_use: str = ""
    category: str = "custom"
    specialist: str = ""
    read_only: bool = False


class Skills:
    """Read once, and again after each change made here. Methods raise `UsageError`."""

    def __init__(self, shelves: Shelves) -> None:
        self._shelves = shelves

    def all(self) -> list[Skill]:
        """Those in effect, from A to Z."""
        return sorted(self._loaded[0].values(), key=lambda skill: skill.title.casefold())

    def problems(self) -> list[str]:
        """Each skill that did not load, with its cause."""
        return list(self._loaded[1].values())

    def find(self, name: str) -> Skill:
        if skill := self._loaded[0].get(file_name(name)):
            return skill
        for folder, problem in self._loaded[1].items():
            if file_name(Path(folder).stem) == file_name(name):
                raise UsageError(problem)
        hint = suggest(name, self._loaded[0]) or " `dus skills` lists them."
        raise UsageError(f"There is no skill `{one_line(name, 80)}`.{hint}")

    def chosen_in(self, message: str) -> tuple[Skill | None, str]:
        """The skill that rides on a message, and the rest of it. See `with_skill`."""
        found = _CHOSEN.match(message)
        skill = self._loaded[0].get(found[1].lower()) if found else None
        return skill, message[found.end() :] if found and skill else message

    def text(self, skill: Skill) -> str:
        with naming(skill.path):
            return read_text(skill.path)

    def create(self, draft: Draft, reach: Reach = "project") -> Skill:
        """It may override a skill from elsewhere, but replaces none on its own shelf."""
        if problem := problem_in(draft):
            raise UsageError(problem)
        fields = {name: getattr(draft, name) for name in draft.__struct_fields__}
        return self._add(draft.name, front_matter.render(fields, fields.pop("steps")), reach)

    def rewrite(self, skill: Skill, text: str) -> Skill:
        """`text` is its whole `SKILL.md`. A built-in skill gets a copy for this user."""
        if skill.source == "built-in":
            return self._add(skill.name, text, "user")
        with self._shelves.changing():
            return self._write(Path(skill.path), text, skill.source)

    def delete(self, skill: Skill) -> None:
        if skill.source == "built-in":
            raise UsageError(f"`{skill.name}` is built in. Edit it to get a version of your own.")
        with self._shelves.changing():
            remove(skill.folder)
        vars(self).pop("_loaded", None)

    def has(self, name: str, reach: Reach) -> bool:
        taken = (skill.name for skill in self._on(reach, {}))
        return os.path.lexists(self._shelves.path(reach, "skills") / name) or name in taken

    def _add(self, name: str, text: str, reach: Reach) -> Skill:
        with self._shelves.changing():
            if self.has(name, reach):
                raise UsageError(f"The skill `{name}` exists. Edit it, or choose another name.")
            return self._write(self._shelves.path(reach, "skills") / name / FILE, text, reach)

    def _write(self, path: Path, text: str, reach: Reach) -> Skill:
        with naming(path):
            skill = skill_in(text, str(path), reach)
        self._shelves.write(path, text)
        vars(self).pop("_loaded", None)
        return skill

    @cached_property
    def _loaded(self) -> tuple[dict[str, Skill], dict[str, str]]:
        problems: dict[str, str] = {}
        sources: tuple[Source, ...] = ("built-in", "user", "project")
        return {s.name: s for source in sources for s in self._on(source, problems)}, problems

    def _on(self, source: Source, problems: dict[str, str]) -> Iterator[Skill]:
        """`problems` are by the folder's path."""
        shelf = _BUILT_IN if source == "built-in" else self._shelves.path(source, "skills")
        names: set[str] = set()
        for entry in self._shelves.entries(shelf, problems):
            if not (entry.is_dir() or entry.is_symlink() or _LOOSE.fullmatch(entry.name)):
                continue
            try:
                skill = self._read(entry, source, names)
            except UsageError as error:
                problems[entry.path] = str(error)
            else:
                names.add(skill.name)
                yield skill

    def _read(self, folder: os.DirEntry[str], source: Source, taken: set[str]) -> Skill:
        if folder.is_file():
            with naming(folder.path):
                raise UsageError(f"it is no folder. Make it NAME/{FILE}.")
        path = f"{folder.path}/{FILE}"
        if folder.is_symlink() or os.path.islink(path) or not os.path.exists(path):
            path = str(in_any_case(Path(path)))
            self._shelves.require_own(Path(path))
            self._shelves.require_own(Path(folder.path))
        with naming(path):
            skill = skill_in(read_text(path), path, source)
            if skill.name in taken:
                raise UsageError(f"another skill here is named `{skill.name}`. Rename one.")
        return skill


def with_skill(skill: Skill, message: str) -> str:
    """The message to send when the owner has chosen a skill. It needs no words of its own."""
    return f"/{skill.name} {message}".rstrip()


def skill_in(text: str, path: str, source: Source) -> Skill:
    page = front_matter.parse(text)
    if not (description := page.text("description")):
        raise UsageError("it has no `description` in front matter between two lines of `---`.")
    name = file_name(page.text("name")) or file_name(os.path.basename(os.path.dirname(path)))
    if not name or not path.isprintable():
        raise UsageError("its name is not usable. Name it and its folder in letters and hyphens.")
    category = page.text("category").lower()
    return Skill(
        name,
        description,
        source,
        page.flag("read_only"),
        page.text("title") or name.replace("-", " ").capitalize(),
        category if category in ICONS else "custom",
        page.text("specialist"),
        page.text("when_to_use"),
        page.items("allowed_tools"),
        path,
        page.flag(ONLY_WHEN_CHOSEN),
    )


def problem_in(draft: Draft) -> str | None:
    if not re.fullmatch(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*", draft.name):
        return (
            "A skill's name is up to 64 lower-case letters, digits and hyphens, as in `add-page`."
        )
    if not draft.description.strip():
        return "A skill needs a description, since Dus chooses skills by it."
    if max(len(draft.description), len(draft.when_to_use)) > LONGEST_FIELD:
        return f"The description and when to use it take {LONGEST_FIELD} characters each at most."
    if draft.category not in ICONS:
        return f"The category is one of: {', '.join(ICONS)}."
    return None if draft.steps.strip() else "A skill needs its steps: what Dus is to do."
