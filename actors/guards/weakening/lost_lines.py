"""Finds lines that tests and CI have lost, in any language and without knowing what they did."""

import re
from collections import Counter
from collections.abc import Iterator

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.blocks import is_among_tests
from duscode.actors.guards.weakening.shell import is_install
from duscode.actors.guards.weakening.source import language_of
from duscode.actors.guards.weakening.steps import CI_FILE
from duscode.actors.guards.weakening.work import may_check

_RUNS_CHECKS = re.compile(
    rf"{CI_FILE.pattern}|(?:\bci\b|test|check|lint|travis)[^.]*\.(?:sh|bat|cmd|ps1)$|tox\.ini$"
)
_COMMENT = re.compile(r"\s*+(?:#++(?![\[!])|//++)\s*+(.*)")
_REMARK = re.compile(r" (?:#|//) .*")
_CHECKS_NOTHING = re.compile(
    r"(?i:print\w*\(|console\.|log|debug|import|require\(|skip|xfail|ignore|allow.fail|continue-on"
    r"|cache|parallel|sleep|echo|\bif:|^use )"
    r"|^- \W?\d"
)
_ROW = re.compile(r"(?:[(\[{](?!.* and ).*,.*[)\]}]|(?:expect|want)\w*: .*|[\w.]*test\w*\(.*\)),")
_LITERAL = re.compile(r""""(?>(?:[^"\\]|\\.)*)"|'[^']*+'|\b\d[\d.]*+""")


def lost_lines(change: FileChange, changes_product: bool) -> Iterator[tuple[int, str]]:
    """A line that became a comment, or one that is gone from a row of lines like it."""
    is_code = language_of(change.path) or change.path.endswith((".sh", ".rb", ".test"))
    is_test = is_code and is_among_tests(change.path)
    is_whole = is_test or (_RUNS_CHECKS.search(change.path) and may_check(change.path, change.old))
    old, new = (t if is_whole else t.partition("#[cfg(test)]")[2] for t in (change.old, change.new))
    before, after = (Counter(map(str.strip, text.split("\n"))) for text in (old, new))
    gained = after - before
    is_only_cut = is_test and all(_COMMENT.match(line) or not line for line in gained)
    lines = change.added_lines() if old else ()
    comments = [(number, found[1]) for number, line in lines if (found := _COMMENT.match(line))]
    if not (comments or is_only_cut):
        return
    lost = {line for line in before - after if line[3:] and not _is_idle(line)}
    given = {line.partition(" = ")[0] for line in gained if " = " in line}
    unset = {_bare(line) for line in lost if line.partition(" = ")[0] not in given}
    for number, comment in comments:
        if _bare(comment) in unset:
            yield number, f"The line {quoted(comment)} is commented out."
            return
    if is_only_cut and lost and (case := _lost_case(lost, after, changes_product)):
        yield 1, f"The case {quoted(case)} is gone."


def _bare(line: str) -> str:
    return _REMARK.sub("", line).strip()


def _is_idle(line: str) -> bool:
    return bool(_COMMENT.match(line) or _CHECKS_NOTHING.search(line[:500]) or is_install(line))


def _lost_case(lost: set[str], after: Counter[str], changes_product: bool) -> str | None:
    """A call like others but for its values."""
    rows = [line for line in lost if not after[line] and _ROW.fullmatch(line[:500])]
    if rows or changes_product:
        return min(rows, default=None)
    forms = {_LITERAL.sub("", line[:500]) for line in after} - after.keys()
    cases = {line for line in lost if not after[line] and re.match(r"[\w.]++!?\(", line)}
    are_alike = all(_LITERAL.sub("", line[:500]) in forms for line in lost)
    return min(cases) if cases and are_alike else None
