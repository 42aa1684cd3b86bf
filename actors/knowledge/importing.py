"""Finds other coding tools' skills and instructions, and copies them in. It replaces nothing."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from duscode.actors.drivers.store.folders import real, remove
from duscode.actors.knowledge import front_matter
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.shelves import Reach, file_name, naming, read_text
from duscode.actors.knowledge.skill_files import MOST_FILES, files_of
from duscode.actors.knowledge.skills import FILE, LONGEST_FIELD, skill_in
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import one_line

LARGEST_SKILL = 50 * 1024 * 1024
_SUFFIX = re.compile(r"(\.(instructions|prompt))?\.mdc?$")
_INCLUDE = re.compile(r"^@(\S+\.md)[ \t]*$", re.MULTILINE)


class _Place(NamedTuple):
    tool: str
    pattern: str
    form: Literal["skill", "command", "rule"]
    reaches: tuple[Reach, ...] = ("project", "user")


_PLACES = (
    _Place("Claude Code", f".claude/skills/*/{FILE}", "skill"),
    _Place("Claude Code", ".claude/commands/**/*.md", "command"),
    _Place("Claude Code", ".claude/rules/**/*.md", "rule"),
    _Place("Claude Code", ".claude/CLAUDE.md", "rule", ("user",)),
    _Place("Codex", f".agents/skills/*/{FILE}", "skill"),
    _Place("Codex", f".codex/skills/*/{FILE}", "skill"),
    _Place("Codex", ".codex/prompts/*.md", "command", ("user",)),
    _Place("Codex", ".codex/AGENTS.md", "rule", ("user",)),
    _Place("Cursor", f".cursor/skills/*/{FILE}", "skill"),
    _Place("Cursor", ".cursor/commands/*.md", "command"),
    _Place("Cursor", ".cursor/rules/**/*.mdc", "rule", ("project",)),
    _Place("Cursor", ".cursorrules", "rule", ("project",)),
    _Place("Copilot", f".github/skills/*/{FILE}", "skill", ("project",)),
    _Place("Copilot", f".copilot/skills/*/{FILE}", "skill", ("user",)),
    _Place("Copilot", ".github/prompts/*.prompt.md", "command", ("project",)),
    _Place("Copilot", ".github/copilot-instructions.md", "rule", ("project",)),
    _Place("Copilot", ".github/instructions/**/*.instructions.md", "rule", ("project",)),
)


class Found(Struct, frozen=True):
    name: str
    kind: Literal["skill", "rule"]
    tool: str
    source: Reach
    path: str
    text: str
    """Exactly what would be written."""
    files: tuple[str, ...] = ()
    """A skill's other files, which come with it."""


class Importer:
    def __init__(self, library: Library, checkout: Path, home: Path) -> None:
        self._library = library
        self._tops: dict[Reach, Path] = {"project": checkout, "user": home}
        self.problems: list[str] = []
        """Each file that cannot be imported, with its cause."""

    def find(self) -> Iterator[Found]:
        for place in _PLACES:
            for reach in place.reaches:
                for path in sorted(self._tops[reach].glob(place.pattern)):
                    try:
                        with naming(path):
                            yield self._read(place, reach, path)
                    except UsageError as error:
                        self.problems.append(str(error))

    def target(self, found: Found) -> Path:
        name = f"skills/{found.name}" if found.kind == "skill" else f"rules/{found.name}.md"
        return self._library.shelves.path(found.source, name)

    def is_taken(self, found: Found) -> bool:
        is_known = found.kind == "skill" and self._library.skills.has(found.name, found.source)
        return is_known or os.path.lexists(self.target(found))

    def bring(self, found: Found) -> bool:
        """False, with nothing changed, if its name is taken. Raises `UsageError`."""
        shelves, target = self._library.shelves, self.target(found)
        with shelves.changing():
            if self.is_taken(found):
                return False
            if found.kind == "rule":
                shelves.write(target, found.text)
                return True
            draft = target.with_name(f".{target.name}.new")
            shelves.require_own(draft)
            remove(draft)
            shelves.write(draft / FILE, found.text)
            for name in found.files:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(Path(found.path).parent / name, draft / name)
            draft.rename(target)
        return True

    def _read(self, place: _Place, reach: Reach, path: Path) -> Found:
        top = self._tops[reach]
        if reach == "project" and not all(
            top in real(p).parents for p in (path, path.parent / "x")
        ):
            raise UsageError("it is a link that leads out of the project. Copy it in first.")
        text, where = read_text(path), (place.tool, reach, str(path))
        if not str(path).isprintable():
            raise UsageError("its path is not plain text. Rename it.")
        if place.form == "skill":
            name = skill_in(text, str(path), reach).name
            return Found(name, "skill", *where, text, _files_beside(path))
        page = front_matter.parse(self._with_includes(text, path) if reach == "user" else text)
        if not page.body:
            raise UsageError("it is empty, so there is nothing to import.")
        name = _name_of(path, top, place)
        keys = ("paths", "globs", "applyTo")
        paths = [] if page.flag("alwaysApply") else [p for key in keys for p in page.items(key)]
        on_request = path.suffix == ".mdc" and not (paths or page.flag("alwaysApply"))
        if place.form == "command" or on_request:
            about = page.text("description") or one_line(page.body.lstrip("# "), LONGEST_FIELD)
            tools = list(page.items("allowed_tools"))
            fields = {"name": name, "description": about or name, "allowed_tools": tools}
            return Found(name, "skill", *where, front_matter.render(fields, page.body))
        fields = {"description": page.text("description") or f"From {place.tool}", "paths": paths}
        return Found(name, "rule", *where, front_matter.render(fields, page.body))

    def _with_includes(self, text: str, path: Path) -> str:
        """Agents cannot read the user's folders, so a line `@other.md` gives way to that file."""

        def included(line: re.Match[str]) -> str:
            other = path.parent / line[1]
            other = self._tops["user"] / line[1][2:] if line[1].startswith("~/") else other
            return read_text(other).strip() if other.is_file() else line[0]

        return _INCLUDE.sub(included, text)


def _name_of(path: Path, top: Path, place: _Place) -> str:
    folder, star, _ = place.pattern.partition("*")
    own = _SUFFIX.sub("", str(path.relative_to(top / folder))) if star else ""
    return file_name(own) or file_name(f"{place.tool} instructions")


def _files_beside(path: Path) -> tuple[str, ...]:
    files = files_of(path.parent)
    size = sum((path.parent / name).stat().st_size for name in files)
    if len(files) == MOST_FILES or size > LARGEST_SKILL:
        raise UsageError(f"its folder has {MOST_FILES:,} files or 50 MiB. Copy it by hand.")
    return tuple(files)
