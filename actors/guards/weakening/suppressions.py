"""Finds marks in source files that switch a check off."""

import re
from collections import Counter
from collections.abc import Iterator, Set

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.documents import line_of
from duscode.actors.guards.weakening.source import WORD, Source, language_of, tokens

_WHOLE_FILE = re.compile(
    r"\n((?:# ?(?:(?:ruff|flake8): ?noqa|pylint: ?(?:skip-file|disable)|type: ignore(?=\n)"
    r"|mypy: (?:ignore-errors|disable-error-code|allow-))"
    r"|// ?@ts-nocheck|/\* ?(?:eslint-disable(?!-)|istanbul ignore file)).*)"
)
_CRATE_ATTRIBUTE = re.compile(r"#!\[")
_LINT_LEVEL = re.compile(r"\b(allow|warn|deny|forbid)\(([^()]*+)\)")
_MARK = re.compile(
    r"\s*(?:(?:#|/[/*])\s*(?:#?no(?:qa|sec|lint)|pragma: no ?(?:cover|branch)|@ts-expect-error"
    r"|(?!prettier|\w*spell)(?:[\w@]{1,12}(?:-|: ?)|(?:istanbul|c8|v8) )(?:ignore|disable)).*"
    r"|#\[(?:cfg_attr\(.{,80}, )?(?:allow|expect)\([^\]]*+\]?(?: *//.*)?)"
)
_MARK_WORD = re.compile(r"noqa|nosec|nolint|ignore|disable|pragma|@ts-|allow\(|\[expect\(")
# The words of a mark that names no rule, and so stops all.
_BLANKET = {"noqa", "nolint", "nosec", "type", "ignore", "allow"}
_BLANKET |= {"eslint-disable-line", "eslint-disable-next-line"}
_REASON = re.compile(r" (?:--?|//|#) |reason")


def added_suppressions(change: FileChange, new_rules: Set[str]) -> Iterator[tuple[int, str]]:
    """A mark on new code, or for a rule that the same change turns on, takes nothing away."""
    if not (change.old and change.new and language_of(change.path)):
        return
    marks = [_WHOLE_FILE.findall("\n" + text) for text in (change.old, change.new)]
    before, after = (_words(" ".join(side)) for side in marks)
    if len(after) > len(before):
        mark = next(mark for mark in marks[1] if _words(mark) - before)
        yield line_of(change.new, mark), f"{quoted(mark)} turns a check off for the whole file."
    if change.path.endswith(".rs") and "#![" in change.old + change.new:
        yield from _crate_lints(change, new_rules)
    if number := _mark_on_old_code(change, new_rules):
        line = change.new.split("\n")[number - 1]
        yield number, f"{quoted(line)} silences a check on code that did not change."


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w[\w-]*(?:::\w+)?", text))


def _is_among(rule: str, rules: Set[str]) -> bool:
    """By its name, its group of letters, or the key that it has in `Cargo.toml`."""
    key = rule.rpartition("::")[2].replace("_", "").replace("-", "")
    return not rules.isdisjoint((rule, rule.rstrip("0123456789"), key))


def _crate_lints(change: FileChange, new_rules: Set[str]) -> Iterator[tuple[int, str]]:
    """By count, since lints are often renamed."""
    (old_allowed, old_denied), (allowed, denied) = _lints(change.old), _lints(change.new)
    denied |= {lint for lint in old_denied if _is_among(lint, new_rules)}
    if len(allowed) > len(old_allowed):
        lint = min(allowed - old_allowed)
        yield line_of(change.new, lint), f"The lint {quoted(lint)} is now allowed throughout."
    if len(denied) < len(old_denied):
        yield 1, f"The lint {quoted(min(old_denied - denied))} is no longer enforced."


def _lints(text: str) -> tuple[set[str], set[str]]:
    """The lints that a Rust file allows, and those that it enforces."""
    source, allowed, denied = Source(text, "rust"), set[str](), set[str]()
    for found in _CRATE_ATTRIBUTE.finditer(source.shape):
        end = source.closing(found.end() - 1)
        for level, names in _LINT_LEVEL.findall(source.shape, found.end(), end):
            lints = _words(re.sub(r'reason = "_*"', "", names))
            (allowed if level == "allow" else denied).update(lints)
    return allowed, denied


def _mark_on_old_code(change: FileChange, new_rules: Set[str]) -> int | None:
    """The line of the first mark that is new, or names more rules, on unchanged code."""
    if not _MARK_WORD.search(change.new):
        return None
    before, after = _marked(change.old), _marked(change.new)
    if sum(len(rules) for _, _, rules in after) <= sum(len(rules) for _, _, rules in before):
        return None
    old_code = Counter(map(_code, change.old.split("\n")))
    new_code = Counter(map(_code, change.new.split("\n")))
    gained, lost = (
        Counter(WORD.findall(" ".join(lines.elements())))
        for lines in (new_code - old_code, old_code - new_code)
    )
    is_same_code = not gained - lost
    silenced = Counter((code, rule) for _, code, rules in before for rule in rules)
    blankets = Counter(code for _, code, rules in before if rules <= _BLANKET)
    for number, code, rules in after:
        blankets[code] -= 1
        named = [rule for rule in rules - _BLANKET if not silenced[code, rule]]
        if blankets[code] >= 0 or (named and all(_is_among(rule, new_rules) for rule in named)):
            continue
        silenced.subtract((code, rule) for rule in rules)
        # A line that now stands more often may be a new one that reads like an old one.
        is_old = is_same_code or new_code[code] <= old_code[code]
        if is_old and any(silenced[code, rule] < 0 for rule in rules):
            return number
    return None


def _code(line: str) -> str:
    return " ".join(tokens(_MARK.sub("", line[:500]).strip().removeprefix("///").lstrip(" #")))


def _marked(text: str) -> list[tuple[int, str, set[str]]]:
    """Each mark's line number, the code beside or below it, and the words for what it stops."""
    marks, waiting = [], []
    for number, line in enumerate(text.split("\n"), 1):
        found = _MARK.search(line[:500]) if _MARK_WORD.search(line) else None
        if found:
            waiting.append((number, _words(_REASON.split(found[0].strip()[2:])[0])))
        code = _code(line) if found or waiting else ""
        if waiting and code and not line.lstrip().startswith(("# ", "// ")):
            marks += [(at, code, rules) for at, rules in waiting]
            waiting = []
    return marks
