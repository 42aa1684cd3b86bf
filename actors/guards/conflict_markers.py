"""Finds the conflict markers that a change adds."""

import re

from duscode.actors.guards.change import FileChange
from duscode.protocol.findings import GuardFinding

_MARKER = re.compile(r"(<{7,}|>{7,}|\|{7})(?: |$)|(={7})$")
_PROSE = re.compile(r"(?:\.(?:md|mdx|markdown|re?st|txt|adoc|asciidoc|rdoc)|(?:^|/)[A-Z]+)$")
_TITLE = re.compile(r"""(?:[rR]?["']{3})?[A-Z][\w ]*:?""")
_MESSAGE = "A conflict marker is left here. Resolve the conflict and remove its markers."


def conflict_markers(change: FileChange) -> list[GuardFinding]:
    """One finding for each conflict, and for each marker left over from one."""
    if change.is_binary or not any(sign * 7 in change.new for sign in "<=>|"):
        return []
    lines = change.new.split("\n")
    closings = {line.partition(" ")[0] for line in lines if line.startswith(">>>>>>>")}
    findings, inside = [], False
    for number, line in change.added_lines():
        if not (found := _MARKER.match(line)):
            continue
        if found[2] and _is_underline(change.path, lines, number - 1):
            continue
        if len(found[1] or "") > 7 and not (line[0] == "<" and ">" * len(found[1]) in closings):
            inside = inside and line[0] != ">"
            continue
        if line[0] == "<" or not inside:
            findings.append(GuardFinding("conflict_marker", change.path, number, _MESSAGE))
        inside = line[0] == "<" or (inside and line[0] != ">")
    return findings


def _is_underline(path: str, lines: list[str], index: int) -> bool:
    """In prose, or under or over a title, as in a docstring."""
    above = lines[index - 1] if index else ""
    overline = lines[index + 2 : index + 3] == [lines[index]]
    return bool(_PROSE.search(path) or _TITLE.fullmatch(above) or overline)
