"""Checks that a Makefile offers, where the project uses them or nothing else was found."""

import re

from duscode.actors.drivers.toolchains import makefile
from duscode.actors.drivers.toolchains.detection.hazards import hazard
from duscode.actors.drivers.toolchains.detection.practice import Practice
from duscode.actors.drivers.toolchains.project import Project, Proposal
from duscode.actors.drivers.toolchains.scripts import Script, follow

_TARGETS = {
    "test": ("test", "tests", "check"),
    "lint": ("lint",),
    "typecheck": ("typecheck", "type-check"),
}
_BUILT_IN = {".", ":", "[", "command", "exit", "source", "test", "trap", "true", "false"}
_RUNS = {"python": ("pytest", "unittest", "manage.py"), "go": ("go",), "rust": ("cargo",)}


def propose(project: Project, practice: Practice, others: list[Proposal]) -> Proposal | None:
    """The root's targets. Each takes the place of the checks of `others` that it covers."""
    path = project.first("", *makefile.NAMES)
    if not path:
        return None
    proposal = Proposal("make", "")
    rules = makefile.parsed(project.text(path)).rules
    for check, names in _TARGETS.items():
        target = next((name for name in names if name in rules), None)
        rivals = [other for other in others if check in other.checks]
        if not target or (target == "check" and others):
            continue
        source = practice.source_of("", f"make {target}")
        # A folder with an environment of its own is better checked from inside.
        if rivals and (not source or any(rival.folder and rival.variables for rival in rivals)):
            continue
        if not project.has_tool("make"):
            return proposal.lacks("make", path, "get it from your system's packages")
        script = follow(project, f"make {target}")
        if problem := hazard(script) or _missing_program(project, script, others):
            proposal.notes.append(f"`make {target}` of {path} was left out, because it {problem}.")
            continue
        variables = "".join(other.variables for other in others if not other.folder)
        if "uv run" in script.text:
            variables += "UV_NO_SYNC=1 "
        because = f"{source} runs it" if source else f"{path} has that target"
        proposal.check(check, f"{variables}make {target}", because)
        one_language = len({rival.language for rival in rivals}) == 1
        for rival in rivals:
            if (one_language and not rival.folder) or _covers(script, rival):
                del rival.checks[check]
    return proposal


def _covers(script: Script, rival: Proposal) -> bool:
    programs = _RUNS.get(rival.language, ("jest", "vitest", "mocha", "node", "eslint", "tsc"))
    return any(s.folder == rival.folder and s.words[0] in programs for s in script.steps)


def _missing_program(project: Project, script: Script, others: list[Proposal]) -> str | None:
    """Only what cannot come from the set-up or from the build counts as missing."""
    if re.search(r"\$\(|`|command -v|which |\bcase ", script.text):
        return None
    provided = {name for other in others for name in other.programs} | _BUILT_IN
    for program in (step.words[0] for step in script.steps):
        named = program.replace("-", "").isalnum() and program != "unittest"
        if named and not (program in provided or project.has_tool(program)):
            return f"runs `{program}`, which is not installed"
    return None
