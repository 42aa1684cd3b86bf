"""Finds a list of exceptions that grows, in any language or format, by what it is called."""

import re
from collections.abc import Iterator

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.source import language_of

_EXEMPTS = re.compile(
    r"(?i)(?<![a-z])(?:skip|xfail|ignor|exclu[ds]|omit|suppress|flaky|disabled|(?:black|block|deny)_?list"
    r"|(?:known|expected|allow(?:ed)?)[-_ ]?(?:to[-_ ]?)?(?:fail|bad|broken|bug|errors|warn|issue))"
)
_HOLDS_CHECKS = re.compile(r"(?i)test|spec\b|lint|check|cover|(?:^|/)\.?ci\b|\.(?:cfg|ini)$")
_NO_CHECKS = re.compile(r"\.(?:git|npm|docker|hg)ignore$|\.(?:md|rst|lock|snap)$")
_NAMES_LIST = re.compile(r"[\w.\"' +-]{1,80}(?:[=:(\[{]|$)")
_CODE = re.compile(r"(?:def|class|func|fn|function|pub|async|if|for|with|assert)\b|.*test_")
_COMMENT = ("#", "//", "/*", "*")


def grown_exemptions(change: FileChange) -> Iterator[tuple[int, str]]:
    """The first new line in a list that was there before, and that now has more lines."""
    if not change.old or not _HOLDS_CHECKS.search(change.path) or _NO_CHECKS.search(change.path):
        return
    after = _exemptions(change.path, change.new)
    if not after or len(after) <= len(before := _exemptions(change.path, change.old)):
        return
    names = {name for name, _ in before.values()}
    for number, _ in change.added_lines():
        name, item = after.get(number, ("", ""))
        if name in names:
            yield number, f"The exceptions under {quoted(name)} gain {quoted(item)}."
            return


def _exemptions(path: str, text: str) -> dict[int, tuple[str, str]]:
    """By line number, each list's name and item. A file that is not source may be one list."""
    file = path.rpartition("/")[2]
    whole = file if _EXEMPTS.search(file) and not language_of(path) else ""
    found, name, depth = {}, "", 0
    for number, line in enumerate(text.split("\n"), 1):
        item = line.strip()
        if len(item) < 3 or item.startswith(_COMMENT):
            continue
        indent = len(line) - len(line.lstrip()) + item.startswith("- ")
        name = name if indent > depth else ""
        if name or whole:
            found[number] = name or whole, item
        elif (head := _NAMES_LIST.match(item)) and _EXEMPTS.search(head[0]):
            name, depth = "" if _CODE.match(head[0]) else head[0], indent
    return found
