"""The commands that a project says it runs, in its CI config and its instructions.

CI wins over instructions, and steps that may fail do not count. A make target that they run
replaces the language's own check. Options such as `-m "not slow"` or `-race` are kept if all runs
agree on them, unless they pick out only a part of the tests.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from duscode.actors.drivers.toolchains.detection.pipelines import pipeline_scripts
from duscode.actors.drivers.toolchains.project import Project, join, strings, table
from duscode.actors.drivers.toolchains.scripts import Step, follow
from duscode.actors.drivers.toolchains.words import Words

MAX_WORKFLOWS = 6
_MAX_COMMANDS = 200
_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml$")
_ABOUT_CHECKS = re.compile(r"\bci\b|test|check|lint|main|build|qual|python|node|rust|\bgo\b", re.I)
_INSTRUCTIONS = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    *(
        f"{folder}CONTRIBUTING{ending}"
        for folder in ("", ".github/")
        for ending in (".md", ".rst", "")
    ),
)
_TOOL = re.compile(
    r"(\w+=\S* |cd \S+ && )*(\S*bin/)?(uvx?|poetry|python3?|pytest|ruff|mypy|flake8|black|npm|pnpm"
    r"|yarn|bunx?|npx|go|cargo|make)( |$)"
)
_FORBIDS = re.compile(r"\b(never|don't|do not|avoid|instead of)\b", re.I)


class Mention(NamedTuple):
    command: str
    folder: str
    source: str
    in_ci: bool


class Use(NamedTuple):
    arguments: Words
    source: str


class Practice:
    """Reads nothing until it is asked."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def uses(self, folder: str, *program: str) -> list[Use]:
        """Each run of the program in the folder: those of CI, or else those of the instructions."""
        found = [
            (mention, Use(step.words[len(program) :], mention.source))
            for mention, step in self._steps
            if step.folder == folder and step.words[: len(program)] == program
        ]
        return [use for mention, use in found if mention.in_ci] or [use for _, use in found]

    def source_of(self, folder: str, pattern: str) -> str | None:
        """The file that has a command with these very words, before any script is followed."""
        wanted = re.compile(rf"(^|[\s;&])(?:{pattern})(\s|;|$)")
        mentions = (mention for mention in self._mentions if mention.folder == folder)
        return next((each.source for each in mentions if wanted.search(each.command)), None)

    @cached_property
    def _steps(self) -> list[tuple[Mention, Step]]:
        return [
            (mention, step)
            for mention in self._mentions
            for step in follow(self._project, mention.command, mention.folder).steps
        ]

    @cached_property
    def _mentions(self) -> list[Mention]:
        mentions = [*self._in_workflows(), *self._in_pipelines(), *self._in_instructions()]
        return list(dict.fromkeys(mentions))[:_MAX_COMMANDS]

    def _in_workflows(self) -> Iterator[Mention]:
        paths = [path for path in self._project.paths if _WORKFLOW.match(path)]
        paths.sort(
            key=lambda path: (not _ABOUT_CHECKS.search(path.split("/")[-1]), len(path), path)
        )
        for path in self._project.at_most(MAX_WORKFLOWS, "workflows", paths):
            workflow = self._project.yaml(path)
            events = strings(workflow.get("on")) or list(table(workflow, "on"))
            if not {"push", "pull_request", "merge_group", "workflow_call"}.isdisjoint(events):
                yield from _in_workflow(workflow, path)

    def _in_pipelines(self) -> Iterator[Mention]:
        for path, script in islice(pipeline_scripts(self._project), _MAX_COMMANDS):
            yield Mention(script, "", path, in_ci=True)

    def _in_instructions(self) -> Iterator[Mention]:
        for path in _INSTRUCTIONS:
            fenced = False
            for line in self._project.text(path).splitlines():
                fenced ^= line.lstrip().startswith("```")
                as_code = fenced or line.startswith(("  ", "\t", "$ "))
                spans = [line.strip().removeprefix("$ ")] if as_code else []
                spans += [] if _FORBIDS.search(line) else re.findall(r"`([^`]+)`", line)
                yield from (Mention(span, "", path, False) for span in spans if _TOOL.match(span))


def _in_workflow(workflow: object, path: str) -> Iterator[Mention]:
    for job in map(table, table(workflow, "jobs").values()):
        defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
        steps = job.get("steps")
        for step in map(table, steps if isinstance(steps, list) else []):
            if "true" in (job.get("continue-on-error"), step.get("continue-on-error")):
                continue
            folder = join("", "".join(strings((defaults | step).get("working-directory"))))
            for script in strings(step.get("run")):
                yield Mention(re.sub(r"\$\{\{[^{}]*\}\}", "$CI", script), folder, path, True)
