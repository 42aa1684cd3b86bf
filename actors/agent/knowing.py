"""Puts what Dus knows into an agent's instructions, and a chosen skill into its turn."""

from collections.abc import Mapping

from msgspec.structs import replace

from duscode.actors.agent.assignment import Assignment
from duscode.actors.agent.templates import render
from duscode.actors.knowledge import front_matter
from duscode.actors.knowledge.briefing import Briefing, briefing_for
from duscode.actors.knowledge.judgement import Moment
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.placeholders import meanings_in
from duscode.actors.knowledge.skill_files import files_of
from duscode.actors.knowledge.skills import FILE, Skill
from duscode.protocol.terms import Terms

LONGEST_PAGE = 40_000


def library_of(assignment: Assignment) -> Library:
    return Library(assignment.terms.places, assignment.environment)


def briefing_of(assignment: Assignment, role: str) -> Briefing:
    track = assignment.track
    moment = Moment(track.builds, track.files, assignment.setback)
    return briefing_for(library_of(assignment), assignment.terms.settings, role, moment)


def knowledge_part(briefing: Briefing, role: str) -> str:
    return render("knowledge.md", known=briefing, role=role).strip()


def skill_text(library: Library, skill: Skill) -> str:
    """Raises `UsageError`."""
    steps = front_matter.parse(library.skills.text(skill)).body or skill.description
    meanings = meanings_in(steps)
    if len(steps) > LONGEST_PAGE:
        steps = f"{steps[:LONGEST_PAGE]}\n[For the rest, use file={FILE} and page=2.]"
    files = files_of(skill.folder)
    return render("skill.md", skill=skill, steps=steps, files=files, meanings=meanings).strip()


def with_chosen_skill(library: Library, request: str, prompt: str) -> str:
    """The prompt, followed by the steps of the skill that rides on the request which it holds."""
    skill = library.skills.chosen_in(request)[0] if request in prompt else None
    chosen = "The owner chose this skill for the request."
    return f"{prompt}\n\n{chosen}\n\n{skill_text(library, skill)}" if skill else prompt


def terms_for(request: str, terms: Terms, environment: Mapping[str, str]) -> Terms:
    """A read-only skill puts Dus in Plan mode for that request, with no plan to start either.

    The run's own terms stay as they are, so the mode is back for the next request.
    """
    skill, _ = Library(terms.places, environment).skills.chosen_in(request)
    if not (skill and skill.read_only):
        return terms
    return replace(terms, mode="plan", settings=replace(terms.settings, lead=False))
