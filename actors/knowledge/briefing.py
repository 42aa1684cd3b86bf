"""What an agent is told of all that Dus knows. Each part has a limit, in characters."""

import contextlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

from duscode.actors.knowledge import judgement, standing
from duscode.actors.knowledge.lessons import LONGEST_LESSON
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.rules import Rule
from duscode.actors.knowledge.shelves import REACHES
from duscode.actors.knowledge.skills import LONGEST_FIELD, Skill
from duscode.actors.knowledge.words import words_of
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Settings
from duscode.protocol.wording import one_line

LESSONS_READ = 10
FOR_MEMORIES = FOR_SKILLS = 6000
FOR_RULES = 8000
FOR_REMARKS = 1000


@dataclass
class Briefing:
    instructions: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    memories: list[str] = field(default_factory=list)
    memories_left_out: int = 0
    skills: list[str] = field(default_factory=list)
    skills_left_out: int = 0
    lessons: list[str] = field(default_factory=list)
    habits: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """For the owner: the files that should have been applied, and could not be read."""


def briefing_for(
    library: Library, settings: Settings, role: str, moment: judgement.Moment
) -> Briefing:
    """A reviewer or a scribe gets what a change must meet. One who only answers gets nothing."""
    briefing = Briefing()
    if role in ("helper", "predictor"):
        return briefing
    for reach in reversed(REACHES):
        try:
            texts = [each.text for each in library.instructions.of(reach)]
        except UsageError as error:
            briefing.problems.append(str(error))
            continue
        briefing.instructions += (kept := _fitting(texts, standing.MOST_CHARACTERS))
        if len(kept) < len(texts):
            path = library.instructions.listing(reach).path
            briefing.problems.append(f"{path}: it is too long, so its end is left out. Shorten it.")
    briefing.rules = _rules(library.rules.all())
    briefing.problems += library.rules.problems.values()
    if settings.lessons:
        with contextlib.suppress(UsageError):  # `dus lessons` says why.
            lessons = library.lessons.all()[:LESSONS_READ]
            briefing.lessons = [one_line(lesson.text, LONGEST_LESSON) for lesson in lessons]
    if role in ("reviewer", "scribe"):
        return briefing
    if settings.memory:
        _add_memories(briefing, library)
    _add_skills(briefing, skills_for(library, role), moment.task)
    if settings.judgement:
        briefing.habits = [habit.text for habit in judgement.fitting(moment)]
    return briefing


def skills_for(library: Library, role: str) -> list[Skill]:
    """A worker is there to build, so it gets the owner's skills that may change something."""
    skills = library.skills.all()
    return [s for s in skills if role == "lead" or not (s.read_only or s.source == "built-in")]


def skill_line(skill: Skill) -> str:
    when = f" Use when: {one_line(skill.when_to_use, LONGEST_FIELD)}" if skill.when_to_use else ""
    mark = " (read-only)" if skill.read_only else ""
    return f"{skill.name}{mark}: {one_line(skill.description, LONGEST_FIELD)}{when}"


def best_first(skills: list[Skill], task: str) -> list[Skill]:
    """Those that Dus may pick, by the words that they share with the task."""
    stems = [stem for stem in words_of(task[:1000]) if len(stem) > 2]

    def shared(skill: Skill) -> int:
        about = f"{skill.name} {skill.description[:LONGEST_FIELD]}".lower()
        return sum(stem in about for stem in stems)

    offered = (skill for skill in skills if not skill.only_when_chosen)
    return sorted(offered, key=lambda skill: (-shared(skill), skill.source != "built-in"))


def _add_memories(briefing: Briefing, library: Library) -> None:
    """The project's and the user's take turns, so that neither crowds the other out."""
    memories = library.memories
    turns = itertools.zip_longest(*map(memories.newest_first, REACHES))
    lines = (f"{m.name}: {m.description}" for pair in turns for m in pair if m)
    listed = _fitting(lines, FOR_MEMORIES)
    remarks = (
        one_line(row.lstrip("-* "), FOR_REMARKS // 2)
        for reach in REACHES
        for row in memories.remarks(reach)
    )
    briefing.memories = [*listed, *_fitting(remarks, FOR_REMARKS)]
    briefing.memories_left_out = memories.count() - len(listed)


def _add_skills(briefing: Briefing, skills: list[Skill], task: str) -> None:
    skills = [skill for skill in skills if not skill.only_when_chosen]
    briefing.skills = _fitting(map(skill_line, skills), FOR_SKILLS)
    if len(briefing.skills) < len(skills):
        briefing.skills = _fitting(map(skill_line, best_first(skills, task)), FOR_SKILLS)
    briefing.skills_left_out = len(skills) - len(briefing.skills)


def _rules(rules: list[Rule]) -> list[str]:
    """Whole while they fit, those about all files first. The rest are named, for `recall`."""
    whole, named, room = [], [], FOR_RULES - 2000
    for rule in sorted(rules, key=lambda rule: bool(rule.paths)):
        heading = f"## {rule.name}" + (f" (for {', '.join(rule.paths)})" if rule.paths else "")
        if (size := len(heading) + len(rule.body) + 3) <= room:
            whole.append(f"{heading}\n{rule.body}".replace("</rules>", ""))
            room -= size
        else:
            named.append(f"{one_line(heading)}\nRead it with `recall`: {rule.description[:80]}")
    return [*whole, *_fitting(named, room + 2000)]


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - len(line) - 3) < 0:
            break
        kept.append(line)
    return kept
