"""Reads just enough of any language: how deep each line lies, and which names it defines."""

import posixpath
import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

_LONGEST_LINE = 240
BODY = 100
"""The depth of text under a heading or a section, which is below any heading's."""


class Kind(Enum):
    PROSE = auto()
    SECTIONS = auto()
    """Keys under `[section]` lines."""
    LIST = auto()
    """One entry a line, in any order."""
    CODE = auto()
    """All else: nesting shows in the indent."""


_KINDS = {
    Kind.LIST: r"\.\w*ignore|\.mailmap|\.gitattributes|authors.*|contributors(\.txt)?|codeowners"
    r"|manifest\.in|.*(requirements|constraints).*\.(txt|in)",
    Kind.SECTIONS: r".*\.(toml|ini|cfg)|pipfile|\.editorconfig|\.gitmodules",
    Kind.PROSE: r"(?!cmakelists).*\.(md|mdx|markdown|rst|txt|adoc)"
    r"|change(s|log)|history|news|readme|todo|notes",
}
_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([a-z]+\))?|public|private|protected|internal|static"
    r"|final|abstract|async|unsafe|override|open|data|sealed|local|readonly)\s+)*"
)
_DEFINITIONS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_MODIFIERS}(?:def|class|function\*?|fn|fun|struct|enum|trait|interface|type|mod|module"
        r"|const|let(?: mut)?|var|val|#define|message)\s+(?:self\.)?([\w$]+)",
        r"func\s+(?:\(\w*\s*\*?([\w\[\], ]+)\)\s*)?(\w+)",
        r"""(?:it|test|describe|context)(?:\.\w+)?[( ]\s*(?:'([^']+)'|"([^"]+)"|`([^`]+)`)""",
        r"(?i)create\s+(?:table|view|index|function)\s+(?:if not exists\s+)?([\w.\"]+)",
        r"case\s+(.+?):",
        r"([A-Za-z][\w.-]*)(?:\[[\w,]+\])? ?(?:[<>]=?|[=~!]=) ?\d[\d.,<>=!* ]*$",
        r"""(?:export\s+|ENV\s+|ARG\s+)?(?:"([^"]+)"|'([^']+)'|([\w$.@/-]+))\s*"""
        r"(?::(?![:/])|[:?]?=(?![=~]))",
        rf"{_MODIFIERS}(?:[\w<>\[\]*&:]+\s+)?([\w$]+\([^()]*\))\s*(?::[^={{]+)?\{{$",
    )
)
# Not names, or names that may be defined again and again.
_REPEATABLE = {"_", "init", "try", "finally", ".PHONY", "public", "private", "protected"}
_IMPORT = re.compile(
    r"""import\s.*[^\s({,\\]$|from\s+[\w.]+\s+import\s.*[^\s(,\\]$|(pub\s+)?use\s.*;$"""
    r"""|using\s+[\w.]+;$|#\s*include\s|require(_relative)?\s+['"]"""
    r"|(const|var|let)\s[^=]+=\s*require\([^()]*\);?$"
)
_ANNOTATION = re.compile(r"@[A-Za-z][\w.]*(\(|$)|#\[|\[[A-Z]\w*(\(.*\))?\]$")
_COMMENT = re.compile(r"#(?![\[a-z])|//|/\*|\*( |/|$)|-- |<!--|;")
_UNDERLINE = re.compile(r"""([=\-~^+*#"])\1{2,}$""")
_HASH_HEADING = re.compile(r"(#{1,6}|={1,6})\s+(\S.*)")
_ENTRY = re.compile(r"[-*+] |\||\d+[.)] |\[|\.\. _")
_ENTRY_ID = re.compile(r"[-*+|\s\[_]*([A-Z]{1,6}-\d+)[\]*_\s]*[:|.\u2013\u2014]|(\[[^\]]+\]):\s")
_HEADING_ID = re.compile(r"\W*([A-Z]{1,6}-\d+\b|(?:[Vv]ersion |v)?\d+\.\d+[\w.-]*(?=\]|$| [-/(]))")
_PERSON = re.compile(r"^[^#<]+?(?= <\S+@)|(?<=<)[^<>\s]+@[^<>\s]+(?=>)")


class Line(NamedTuple):
    text: str
    """Without the space around it."""
    depth: int
    names: frozenset[str]

    @property
    def is_annotation(self) -> bool:
        """A decorator or an attribute, which belongs to the definition after it."""
        return bool(_ANNOTATION.match(self.text))

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.text))


def kind_of(path: str) -> Kind:
    name = posixpath.basename(path).lower()
    if posixpath.basename(posixpath.dirname(path)) == "requirements":
        return Kind.LIST
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(names, name)), Kind.CODE)


def is_import(line: str) -> bool:
    """Whether the line is a whole import, outside any block."""
    return bool(_IMPORT.match(line[:_LONGEST_LINE].rstrip()))


def is_paragraph(line: Line) -> bool:
    """Whether a line of prose is running text, and no heading, list item, row or link target."""
    return line.depth >= BODY and not _ENTRY.match(line.text)


def outline(kind: Kind, lines: Sequence[str]) -> list[Line]:
    """The lines that are not blank."""
    if kind is Kind.PROSE:
        return _prose(lines)
    return [_line(kind, line) for line in lines if line.strip()]


def outermost(lines: Sequence[Line]) -> list[Line]:
    depth = min((line.depth for line in lines), default=0)
    return [line for line in lines if line.depth == depth]


def _line(kind: Kind, line: str) -> Line:
    text = line.strip()
    start = text[:_LONGEST_LINE]
    if kind is Kind.LIST:
        return Line(text, 0, frozenset(_PERSON.findall(start)))
    if kind is Kind.SECTIONS and line.startswith("["):
        return Line(text, 0, frozenset(() if text.startswith("[[") else [text]))
    depth = len(line) - len(line.lstrip()) + (BODY if kind is Kind.SECTIONS else 0)
    return Line(text, depth, frozenset(_imported(start) or _defined(start)) - _REPEATABLE)


def _defined(text: str) -> list[str]:
    found = next(filter(None, (pattern.match(text) for pattern in _DEFINITIONS)), None)
    return [".".join(filter(None, found.groups()))] if found else []


def _imported(text: str) -> list[str]:
    found = re.match(r"from\s+[\w.]+\s+import\s([^#]*)|import\s(?:type\s)?(.*)\sfrom\s", text)
    names = re.findall(r"([\w$]+)\s*(?:[,})]|$)", found[1] or found[2] or "") if found else []
    return list(names)


def _prose(lines: Sequence[str]) -> list[Line]:
    texts = [line.rstrip() for line in lines]
    outlined, fenced = [], False
    for text, below in zip(texts, [*texts[1:], ""], strict=False):
        fenced ^= text.lstrip().startswith("```")
        if not text or _UNDERLINE.match(text):
            continue
        if not fenced and (found := _HASH_HEADING.match(text)):
            outlined.append(_heading(found[2], len(found[1])))
        elif not fenced and _UNDERLINE.match(below):
            outlined.append(_heading(text.strip(), '=-~^+*#"'.index(below[0]) + 1))
        else:
            entry = _ENTRY_ID.match(text[:_LONGEST_LINE])
            names = frozenset([entry[1] or entry[2]] if entry else ())
            outlined.append(Line(text.strip(), BODY + len(text) - len(text.lstrip()), names))
    return outlined


def _heading(title: str, level: int) -> Line:
    numbered = _HEADING_ID.match(title[:_LONGEST_LINE])
    return Line(title, level, frozenset([numbered[1] if numbered else title]))
