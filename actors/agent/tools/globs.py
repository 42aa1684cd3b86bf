"""The patterns with which an agent names files."""

import re
from collections.abc import Callable

from pathspec import PathSpec

from duscode.actors.agent.tools.tool import ToolError

ABOUT_GLOBS = "A pattern as in .gitignore: `*.py`, `src/**/*.{ts,tsx}`, a folder, or `**` for all."
LONGEST_GLOB = 1000
_MOST_PATTERNS = 100
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def matcher(glob: str) -> Callable[[str], bool]:
    """Raises `ToolError`."""
    glob = glob.strip().removeprefix("./")
    if len(glob) > LONGEST_GLOB:
        raise ToolError(f"A glob has at most {LONGEST_GLOB} characters.")
    # In .gitignore these start a comment and a negation.
    glob = re.sub(r"^[#!]", r"\\\g<0>", "**" if glob in ("", ".") else glob)
    patterns = [glob, *_expanded(glob)]
    # Brackets are as often a folder's name, as in `app/[id]`, as a set of characters.
    patterns += [re.sub(r"[\[\]]", r"\\\g<0>", pattern) for pattern in patterns]
    try:
        return PathSpec.from_lines("gitignore", dict.fromkeys(patterns)).match_file
    except (ValueError, re.error):
        raise ToolError(f"That is not a valid glob. {ABOUT_GLOBS}") from None


def _expanded(glob: str) -> list[str]:
    """One pattern for each way of choosing in its braces."""
    done, left = [], [glob]
    while left:
        if choice := _CHOICE.search(pattern := left.pop()):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            left += [f"{before}{option}{after}" for option in choice[1].split(",")]
        else:
            done.append(pattern)
        if len(done) + len(left) > _MOST_PATTERNS:
            raise ToolError(f"Its braces give over {_MOST_PATTERNS} patterns. Use fewer.")
    return done
