"""Finds the tests of a source file, with the groups around them and the functions beside them."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from duscode.actors.guards.change import is_test_path
from duscode.actors.guards.weakening.source import Source, tokens, words_of

Kind = Literal["file", "group", "test", "function"]

_DEEPEST = 30
_MOST_ON_A_LINE = 20  # Each match is read to the end of its line, and minified lines are long.
_PYTHON = re.compile(r"^([ \t]*+)(?:(@)|(?:async )?(def|class) (\w+)|(?=[^\s)\]}]))", re.MULTILINE)
_JS = re.compile(
    r"(?<![\w.$])(?P<callee>[\w$]++(?>(?:\.\w++)*))\)?\s*+\("
    r"|(?:\bfunction\s+|\b(?=\w++ = ))(?P<function>\w++)(?: = (?:async )?(?:function)?)?\s*+\("
)
_JS_RUNNER = re.compile(
    r"(?:(?:Deno|t|tap|QUnit)\.(?=test))?[xf]?(?:it|test|tape|specify|describe|context|suite)"
    r"(?:[A-Z]\w*)?(?:\.(?!replace|match|split|push|set|get)\w+)*"
)
_JS_EXPORTED = re.compile(r'\bexports\[("_*+")\] = function ?\(test\) ?\{')  # As nodeunit has them.
_JS_BODY = re.compile(r"(?::[^{\n]{,200}|\s{,200}+(?:=> *+)?)\{")
_TITLE = re.compile(r'\(\s*+("_*+"|[\w.]++)\s*+(.)')
_JS_GROUP = re.compile(r"(?i:describe|suite)|^[xf]?context")
_GO = re.compile(
    r"^func (?:\([^)\n]*\) )?(\w+)[^\n]*\{|\b(?:\w+\.Run|[XPF]?(?:It|Describe|Context))(\()(?=\")",
    re.MULTILINE,
)
_RUST = re.compile(
    r"#\[|\b(fn|mod) (\$?\w+)[^{};]{,400}+([{;])|[;{}]"
    r"|\b(?!assert)\w++!(?:(\()| (\{))\s*+(?:name: )?([a-z]\w*+),"
)
_RUST_TEST = re.compile(r"#\[(?:\w+::)*(?:\w*_)?(?:rs)?test(?:_case)?\b|#\[(?:quickcheck|bench)")
_FIXTURE = re.compile(r"(?<!use)fixture")
_PYTHON_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$")


@dataclass(eq=False)
class Block:
    """A span of a source. Its head, from `start` to `body`, holds its decorators and its name."""

    path: str
    source: Source
    kind: Kind
    name: str
    start: int
    body: int
    end: int
    parent: "Block | None" = None
    children: "list[Block]" = field(default_factory=list)

    @functools.cached_property
    def lineage(self) -> "list[Block]":
        """The file, the groups around this block, and the block itself."""
        return [*(self.parent.lineage if self.parent else ()), self]

    @functools.cached_property
    def full_name(self) -> tuple[str, ...]:
        return (*self.parent.full_name, self.name) if self.parent else ()

    @property
    def head(self) -> str:
        return self.source.code[self.start : self.body]

    @functools.cached_property
    def own_code(self) -> str:
        return "".join(self.source.code[start:end] for start, end in self.own_spans)

    @functools.cached_property
    def body_tokens(self) -> tuple[str, ...]:
        return tuple(tokens(self.source.code[self.body : self.end]))

    @functools.cached_property
    def words(self) -> set[str]:
        """Of its decorators and its body, but not of its name."""
        decorators = self.head.removesuffix(self.name) if self.source.language != "js" else ""
        return words_of(decorators + self.source.code[self.body : self.end])

    @property
    def line(self) -> int:
        return self.source.line(self.body)

    @functools.cached_property
    def own_spans(self) -> list[tuple[int, int]]:
        """The parts of this block that lie in none of its children."""
        edges = [self.start, *(e for c in self.children for e in (c.start, c.end)), self.end]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def find(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """Matches in this block's own code, outside strings and comments."""
        shape = self.source.shape
        found: list[re.Match[str]] = []
        for start, end in self.own_spans:
            found += pattern.finditer(shape, start, end)
        if len(found) <= _MOST_ON_A_LINE:
            return found
        behind = zip(found, found[_MOST_ON_A_LINE:], strict=False)
        later = (one for first, one in behind if shape.find("\n", first.start(), one.start()) >= 0)
        return [*found[:_MOST_ON_A_LINE], *later]

    def count(self, pattern: re.Pattern[str]) -> int:
        return len(self.find(pattern))

    def has_more(self, pattern: re.Pattern[str], other: "Block") -> bool:
        return bool(found := self.find(pattern)) and len(found) > other.count(pattern)


def is_collected(path: str) -> bool:
    """Whether runners find this file by its name alone."""
    return bool(_PYTHON_FILE.search(path) or re.search(r"[._](?:test|spec)\.\w+$|__tests__/", path))


def is_among_tests(path: str) -> bool:
    """Also in a folder such as `browser_tests`."""
    return is_test_path(path) or bool(re.search(r"[-_]tests?/|(?:^|/)tests?[-_]", path))


def may_hold_tests(path: str, text: str) -> bool:
    if re.search(r"(?:^|/)(?:fixtures|testdata)/", path) and not is_collected(path):
        return False
    if path.endswith(".rs"):
        return is_test_path(path) or "test" in text
    if path.endswith(".py") and "\nimport pytest\n" in text and "\ndef test_" in text:
        return True
    is_go = path.endswith(".go")
    return path.endswith(("_test.go", "_tests.go")) if is_go else is_among_tests(path)


def blocks_of(path: str, source: Source) -> list[Block]:
    """The file's block, then the others in order. A function inside a function is part of it."""
    reader = {"python": _python, "js": _js, "go": _go, "rust": _rust}[source.language]
    blocks = [Block(path, source, "file", path, 0, 0, len(source.text))]
    around = blocks[:]
    for span in reader(source):
        block = Block(path, source, *span)
        while len(around) > 1 and block.start >= around[-1].end:
            around.pop()
        parent = around[-1]
        inner = parent.kind in ("test", "function")
        nests = block.kind != "function" and source.language in ("js", "go")
        is_macro = source.language == "rust" and source.shape.startswith(",", block.body)
        if is_macro and not (is_test_path(path) or parent.name.startswith("test")):
            continue
        if (not inner or nests) and len(around) < _DEEPEST:
            block.parent, block.end = parent, min(block.end, parent.end)
            parent.children.append(block)
            blocks.append(block)
            around.append(block)
    return blocks


_Span = tuple[Kind, str, int, int, int]


def _python(source: Source) -> list[_Span]:
    spans: list[_Span] = []
    unfinished: list[tuple[int, int]] = []
    decorated = None
    for found in _PYTHON.finditer(source.shape):
        indent = len(found[1])
        while unfinished and unfinished[-1][0] >= indent:
            index = unfinished.pop()[1]
            spans[index] = (*spans[index][:4], found.start())
        if found[2] and decorated is None:
            decorated = found.start()
        elif name := found[4]:
            start, decorated = found.start() if decorated is None else decorated, None
            kind: Kind = "test" if name.startswith(("test", "runTest")) else "function"
            if _FIXTURE.search(source.shape, start, found.start()):
                kind = "function"
            unfinished.append((indent, len(spans)))
            kind = "group" if found[3] == "class" else kind
            spans.append((kind, name, start, found.end(), len(source.text)))
    return spans


def _js(source: Source) -> list[_Span]:
    spans = list(_js_calls(source))
    for found in _JS_EXPORTED.finditer(source.shape):
        name = source.code[found.start(1) + 1 : found.end(1) - 1]
        spans.append(("test", name, found.start(), found.end(1), source.closing(found.end() - 1)))
    return sorted(spans, key=lambda span: span[2])


def _js_calls(source: Source) -> Iterator[_Span]:
    shape = source.shape
    for found in _JS.finditer(shape):
        opening = found.end() - 1
        if found["function"]:
            if body := _JS_BODY.match(shape, source.closing(opening)):
                end = source.closing(body.end() - 1)
                yield "function", found["function"], found.start(), opening, end
            continue
        if not (_JS_RUNNER.fullmatch(found["callee"]) or found["callee"] in source.skip_names):
            continue
        if shape.startswith("(", source.closing(opening)):  # As in `test.each(table)(name, ...)`.
            opening = source.closing(opening)
        if title := _TITLE.match(shape, opening):
            name = source.code[title.start(1) : title.end(1)].strip("\"'`")
            kind: Kind = "group" if _JS_GROUP.search(found["callee"]) else "test"
            if title[1].startswith('"') or title[2] == ",":
                yield kind, name, found.start(), title.end(1), source.closing(opening)


def _go(source: Source) -> Iterator[_Span]:
    for found in _GO.finditer(source.shape):
        end = source.closing(found.end() - 1)
        if name := found[1]:
            is_test = re.match(r"(?:Test(?!Main$)|Fuzz|Example|Benchmark)(?![a-z])", name)
            yield "test" if is_test else "function", name, found.start(), found.end(1), end
        elif title := _TITLE.match(source.shape, found.start(2)):
            name = source.code[title.start(1) + 1 : title.end(1) - 1]
            yield "test", name, found.start(), title.end(1), end


def _rust(source: Source) -> Iterator[_Span]:
    attributes = None
    for found in _RUST.finditer(source.shape):
        if found[0] == "#[":
            attributes = found.start() if attributes is None else attributes
            continue
        start, attributes = found.start() if attributes is None else attributes, None
        if found[6]:  # A macro that is given the name of the test that it defines.
            opening = max(found.start(4), found.start(5))
            yield "test", found[6], start, found.end(6), source.closing(opening)
        elif found[1] and (found[3] == "{" or found[1] == "mod"):
            end = source.closing(found.end() - 1)
            is_test = _RUST_TEST.search(source.shape, start, found.start())
            kind: Kind = "group" if found[1] == "mod" else "test" if is_test else "function"
            yield kind, found[2], start, found.end(2), end
