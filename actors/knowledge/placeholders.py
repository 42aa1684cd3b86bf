"""The placeholders that other tools fill in a skill. Here the agent does, under its own limits."""

import re

_MEANINGS = {
    r"\$ARGUMENTS": "`$ARGUMENTS` stands for the words of the request, after the skill's name.",
    r"\$(\d(?![.,]?\d)|ARGUMENTS\[)": (
        "Outside a script or a price, `$1`, `$2` and so on each stand for one word or quoted "
        "phrase of the request, after the skill's name. They count from 1, or from 0 in a skill "
        "with `$0` or `$ARGUMENTS[0]`."
    ),
    r"(?<![\w`$])!(\{|`(\w|[.~]*/|\$[{\w]))": (
        "A command in `!{…}`, or in backticks after `!`, stands for its output. Nothing runs it "
        "beforehand: the agent runs it like any other command, with the same approvals."
    ),
    r"(?<!\S)@\{": "`@{path}` stands for that file's content, which the agent reads.",
}


def meanings_in(steps: str) -> list[str]:
    """A sentence for each kind that the steps hold, for the agent and the owner alike."""
    return [meaning for pattern, meaning in _MEANINGS.items() if re.search(pattern, steps)]
