"""Doubts a change that leaves work out of CI, where no rule knows what that work checked."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.shell import is_install
from duscode.actors.guards.weakening.steps import ALL_RUNS, CI_FILE, steps_of
from duscode.actors.guards.weakening.work import OTHER_STEP, may_check
from duscode.protocol.findings import GuardFinding

_LEAVES_OUT = re.compile(
    r"(?i)(?<![\w-])[\w-]{,40}?(?:skip(?![\w -]{,8}(?:existing|ci\b|cleanup|cache))|paths-ignore"
    r"|no[-_]\w{,20}tests?|tests=false|(?<=echo .)PYTEST_ADDOPTS|not_markers| -k .not)[\w-]*+"
)
_PLUMBING = re.compile(
    r"(?:true|echo|printf|cd|export|set|source|mkdir|rm|cp|mv|ls|cat|pwd|env|git|curl|wget|sudo"
    r"|sleep|grep|sed|xargs|chmod|which|nvm|rustup|brew|choco|pip\d?"
    r"|awk|done|fi|esac|for|case|npm config|go (?:get|env|mod))\b|[\[\"]|\w+=\S*\("
)


def removed_from_ci(changes: Sequence[FileChange]) -> Iterator[GuardFinding]:
    """If any file gains a command, the lost work may have moved there."""
    ci = [c for c in changes if CI_FILE.search(c.old_path) and not OTHER_STEP.search(c.path)]
    ci, work = [c for c in ci if may_check(c.old_path, c.old)], functools.cache(_work)
    if not ci or any(work(c.path, c.new) - work(c.old_path, c.old) for c in changes):
        return
    for change in ci:
        if lost := work(change.old_path, change.old) - work(change.path, change.new):
            message = f"CI no longer runs {quoted(min(lost))}, and nothing takes its place."
            yield GuardFinding("weakened_check", change.path, 1, message)
        elif not change.new and re.search(r"(?m)^language:|^ *- template:", change.old):
            message = "This CI file, which ran checks that are written elsewhere, is deleted."
            yield GuardFinding("weakened_check", change.path, 1, message)


def narrowed_ci(change: FileChange) -> Iterator[tuple[int, str]]:
    """A CI file has more words for leaving something out, whichever tool reads them."""
    is_ci = change.old and CI_FILE.search(change.path) and may_check(change.path, change.old)
    if is_ci or "[tool.cibuildwheel" in change.old:
        before, after = (
            Counter(_LEAVES_OUT.findall(re.sub("#.*", "", text)))
            for text in (change.old, change.new)
        )
        if after.total() > before.total():
            word = min(after - before)
            yield (
                line_of(change.new, word),
                f"CI gains {quoted(word)}, which may leave a check out.",
            )


def _work(path: str, text: str) -> set[str]:
    """The commands that can fail a run, and are not known to only prepare, report or publish."""
    steps = (step for step in steps_of(path, text) if step.may_fail < ALL_RUNS)
    commands = (s.command for s in steps if not OTHER_STEP.search(f"{s.job} {s.command.text}"))
    texts = (command.text for command in commands if not command.is_forgiven)
    return {text for text in texts if not (_PLUMBING.match(text) or is_install(text))}
