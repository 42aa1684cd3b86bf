"""An agent's system prompt. It holds nothing that changes from one call to the next."""

from collections.abc import Collection
from pathlib import Path

from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.templates import render
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.bounds import Bounds
from duscode.actors.agent.tools.text_file import TextFile
from duscode.actors.agent.tools.tool import ToolError

_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_LONGEST = 32_000


def instructions_for(bench: Bench, tools: Collection[str]) -> str:
    terms = bench.assignment.terms
    return render(
        f"{bench.role}.md",
        tools=tools,
        mode=terms.mode,
        in_session=bool(bench.sitting),
        checks=terms.recipe.checks,
        sandboxed=terms.confinement == "sandbox" and not terms.agent,
        project_notes=bench.masker.mask(_project_notes(Path(terms.places.root))),
    )


def _project_notes(root: Path) -> str:
    """Read from the owner's checkout, so that no track writes its own or its reviewer's rules."""
    bounds = Bounds(root)
    for name in _FILES:
        try:
            content = bounds.read(bounds.inside(name))
            if content and (text := TextFile.of(content).plain.strip()):
                return ends_of(text, _LONGEST)
        except (ToolError, OSError):
            continue
    return ""
