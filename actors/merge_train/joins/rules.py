"""The signs that two insertions at one place are rivals, and so must not both be kept."""

import re
import string
import unicodedata
from collections.abc import Callable, Sequence
from itertools import takewhile

from duscode.actors.merge_train.joins.hunks import Refusal, is_subsequence
from duscode.actors.merge_train.joins.outline import BODY, Kind, Line, outermost

Side = Sequence[Line]
_LEAVES_BLOCK = re.compile(r"(return|raise|throw)\b")
_DOCSTRING = re.compile(r"r?(\"{3}|'{3})")
_OPENS_SCOPE = re.compile(r"\b(def|class|function|func|fn)\b|=>|\w\([^()]*\)[^()]*\{$")
_ASSIGNMENT = re.compile(r"((?:self\.|this\.)?\w++) = .*[^,]$")
_VARIABLE = re.compile(r"(?<![\w.])(?:self\.|this\.)?\w++(?!=)")
_STRING = re.compile(r""""[^"]*+"|'[^']*+'""")
_CONTROL = re.compile(r"(if|elif|(\} )?else if|for|while|try|global|nonlocal)\b(?!: )")
_BRANCH = re.compile(r"(?:\} )?(?:el|else )?if\W+(isinstance\([\w.]+|[\w.\[\]]+(?= ==| in )|\w+\.)")
_LONG_BLOCK = 8
_SENTENCE = 5


def refuse_rivals(kind: Kind, first: Side, second: Side) -> None:
    """Raises `Refusal` if `first` followed by `second` would be wrong. Neither may be empty."""
    for rule in _RULES:
        if reason := rule(kind, first, second):
            raise Refusal(reason)


def one_name_twice(name: str) -> str:
    return f"both sides added {quoted(name)}, each in its own way"


def quoted(text: str) -> str:
    """Short, printable, and valid even where the file is not UTF-8."""
    return "`" + "".join(c if c.isprintable() else "?" for c in text[:60]) + "`"


def _one_holds_the_other(kind: Kind, first: Side, second: Side) -> str | None:
    lines = sorted(([line.text for line in side] for side in (first, second)), key=len)
    terms = sorted(map(_terms, (first, second)), key=len)
    if is_subsequence(*lines) or (len(terms[0]) >= _SENTENCE and is_subsequence(*terms)):
        return "one side added all that the other did, so keeping both would repeat it"
    return None


def _same_name(kind: Kind, first: Side, second: Side) -> str | None:
    ours, theirs = ({n for line in side for n in line.names} for side in _peers(first, second))
    return one_name_twice(min(ours & theirs)) if ours & theirs else None


def _same_line(kind: Kind, first: Side, second: Side) -> str | None:
    """Catches one entry or statement written twice, whatever its case, accents and spacing."""
    ours, theirs = _peers(first, second)
    # One entry under two releases is a repeat. Sections on two subjects often share a sentence.
    if kind is Kind.PROSE and not all(map(_opens_a_subject, (first, second))):
        ours, theirs = ours + _sentences(first), theirs + _sentences(second)
    gists = {_gist(kind, line) for line in ours} - {""}
    for line in theirs:
        if _gist(kind, line) in gists:
            return f"both sides added {quoted(line.text)}, so keeping both would repeat it"
    return None


def _opens_a_subject(side: Side) -> bool:
    heading = side[0]
    is_release = _is_upcoming(heading) or re.search(r"\d\.\d", heading.text)
    return heading.depth < BODY and not is_release


def _same_opening(kind: Kind, first: Side, second: Side) -> str | None:
    if all(map(_is_commented_definition, (first, second))):
        return None
    opening = first[0]
    said = (
        len(_words(opening.text)) > (0 if opening.is_comment else 1) and not opening.is_annotation
    )
    if said and opening.text == second[0].text and not opening.text.startswith(("[[", "<", "- ")):
        return f"both sides begin with {quoted(opening.text)}, and go on differently"
    return None


def _is_commented_definition(side: Side) -> bool:
    code = next((line for line in side if not line.is_comment), side[0])
    return side[0].is_comment and bool(code.names and _OPENS_SCOPE.search(code.text[:200]))


def _near_copies(kind: Kind, first: Side, second: Side) -> str | None:
    ours, theirs = ({x.text for x in side if len(_words(x.text)) > 2} for side in (first, second))
    shared = len(ours & theirs)
    if kind is Kind.CODE and shared >= _LONG_BLOCK and shared >= 0.8 * min(len(ours), len(theirs)):
        return "the two sides added nearly the same block"
    return None


def _loose_annotation(kind: Kind, first: Side, second: Side) -> str | None:
    if kind is Kind.CODE and any(outermost(side)[-1].is_annotation for side in (first, second)):
        return "one side ends in a decorator, which could end up on the wrong definition"
    return None


def _unreachable(kind: Kind, first: Side, second: Side) -> str | None:
    ours, theirs = _peers(first, second)
    if kind is Kind.CODE and theirs and any(_LEAVES_BLOCK.match(line.text) for line in ours):
        return "one side leaves the function, so the other side's lines would never run"
    return None


def _two_upcoming_releases(kind: Kind, first: Side, second: Side) -> str | None:
    if kind is Kind.PROSE and all(any(map(_is_upcoming, side)) for side in (first, second)):
        return "both sides opened a section for the next release, under different headings"
    return None


def _is_upcoming(line: Line) -> bool:
    return line.depth < BODY and "unreleased" in _words(line.text[:80])


def _loose_heading(kind: Kind, first: Side, second: Side) -> str | None:
    if kind is Kind.PROSE and all(side[-1].depth < BODY for side in (first, second)):
        numbered = all(re.search(r"\b[A-Z]+-[A-Z\d]|\d", side[-1].text) for side in (first, second))
        if not numbered and first[-1].depth == second[-1].depth == 1:
            return "both sides gave the text below a title"
    return None


def _cut_block(kind: Kind, first: Side, second: Side) -> str | None:
    """Where the sides start at different depths, the place of a half block is a guess."""
    halves = any(side[0].depth > outermost(side)[0].depth for side in (first, second))
    if kind is Kind.CODE and halves and first[0].depth != second[0].depth:
        return "one side ends a block and opens another, just where the other side adds"
    return None


def _two_docstrings(kind: Kind, first: Side, second: Side) -> str | None:
    if kind is Kind.CODE and all(_DOCSTRING.match(side[0].text) for side in (first, second)):
        return "both sides wrote a docstring here"
    return None


def _shared_variable(kind: Kind, first: Side, second: Side) -> str | None:
    """Statements that pass a value to each other were not written to run in any order."""
    sides = [list(takewhile(_is_statement, side)) for side in (first, second)]
    for writer, reader in (sides, sides[::-1]) if kind is Kind.CODE else ():
        written = {found[1] for line in writer if (found := _ASSIGNMENT.match(line.text))}
        code = " ".join(_STRING.sub("", line.text) for line in reader if not line.is_comment)
        if shared := written.intersection(_VARIABLE.findall(code)):
            return f"one side sets {quoted(min(shared))}, which the other side's new lines use"
    return None


def _ordered_steps(kind: Kind, first: Side, second: Side) -> str | None:
    """Calls and assertions can come in any order, as can branches on one value. Other steps not."""
    sides = [outermost(list(takewhile(_is_statement, side))) for side in (first, second)]
    steps = [line.text for side in sides for line in side if _CONTROL.match(line.text)]
    subjects = {found[1] if (found := _BRANCH.match(step)) else None for step in steps}
    if kind is Kind.CODE and all(sides) and (None in subjects or len(subjects) > 1):
        return "both sides added steps to one function, and their order may matter"
    return None


def _is_statement(line: Line) -> bool:
    return line.depth > 0 and not line.is_annotation and not _OPENS_SCOPE.search(line.text[:200])


def _peers(first: Side, second: Side) -> tuple[list[Line], list[Line]]:
    """The lines of each side that would be side by side in one block."""
    ours = outermost(first)
    reach = takewhile(lambda line: line.depth >= ours[0].depth, second)
    return ours, [line for line in reach if line.depth == ours[0].depth]


def _sentences(side: Side) -> list[Line]:
    return [line for line in side if line.depth >= BODY and len(_terms([line])) > _SENTENCE]


def _terms(side: Side) -> list[str]:
    """What stands between spaces, so that `pytest` is no part of `pytest-cov`."""
    terms = (term.strip(string.punctuation) for line in side for term in line.text.split())
    return [term for term in terms if term]


def _gist(kind: Kind, line: Line) -> str:
    """Empty for the lines that different additions share by nature: braces, keywords, pragmas."""
    words = _words(line.text)
    if kind is Kind.LIST:
        return "" if line.is_comment else line.text.strip("/")
    if kind is Kind.PROSE:
        return " ".join(words) if len(words) > 2 and not line.text.startswith("..") else ""
    if len(words) < (8 if line.is_comment else 3) or line.is_annotation or line.text[0] in "<)]}[":
        return ""
    return "".join(line.text.split()).replace("'", '"')


def _words(text: str) -> list[str]:
    plain = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"\w+", "".join(plain).casefold())


_RULES: tuple[Callable[[Kind, Side, Side], str | None], ...] = (
    _one_holds_the_other,
    _same_name,
    _same_line,
    _same_opening,
    _near_copies,
    _loose_annotation,
    _unreachable,
    _two_upcoming_releases,
    _loose_heading,
    _cut_block,
    _two_docstrings,
    _shared_variable,
    _ordered_steps,
)
