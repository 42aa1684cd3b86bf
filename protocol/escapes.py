"""The escape sequences that programs write for a terminal."""

import re

_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


def colourless(text: str) -> str:
    """Also without links, titles and moves of the cursor."""
    return _SEQUENCE.sub("", text)
