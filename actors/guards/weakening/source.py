"""Reads source code just far enough to tell code from comments and strings.

No parser is used, so a file in any version of its language, or with a syntax error, is still read.
"""

import bisect
import functools
import re
from collections import Counter
from typing import Literal

Language = Literal["python", "js", "go", "rust"]

_LANGUAGES: dict[str, Language] = {"py": "python", "go": "go", "rs": "rust"}
_LANGUAGES |= dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "js")

# A literal that is never closed ends with its line or its file, which keeps the scan linear.
_DOUBLE = r'"(?>(?:[^"\\\n]++|\\.)*)"?'
_SINGLE = r"'(?>(?:[^'\\\n]++|\\.)*)'?"
_SLASHES = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_LITERALS = {
    "python": r'#[^\n]*|"""(?>(?:[^"\\]++|\\.|"(?!""))*)(?:""")?'
    + rf"|'''(?>(?:[^'\\]++|\\.|'(?!''))*)(?:''')?|{_DOUBLE}|{_SINGLE}",
    "js": rf"{_SLASHES}|{_DOUBLE}|{_SINGLE}|`(?>(?:[^`\\]++|\\.)*)`?"
    + r"|/(?:(?<=[(,=:!]/)|(?<=[(,=:!&|] /))(?>(?:[^/\\\n\[]|\\.|\[[^\]\n]{,80}\]){1,300})/",
    "go": rf"{_SLASHES}|{_DOUBLE}|{_SINGLE}|`[^`]*+`?",
    "rust": _SLASHES
    + r'|r(?<!\wr)(#*+)".*?(?:"\1|\Z)|"(?>(?:[^"\\]++|\\.)*)"?'
    + r"|'(?:[^'\\\n]|\\.[^'\n]{,8})'",
}
_SKIP_NAMES = {
    "python": re.compile(r"^(\w++) = [\w.]*(?:skip|xfail)", re.MULTILINE),
    "js": re.compile(
        r"\b(?:const|let|var) (\w++) =[^;{]{,200}?[?:]\s*+(?:\w++\.skip|x(?:it|test|describe))\b"
    ),
}
_CONSTANT = re.compile(r"^(?:(?:const|let|var) )?(\w++) = ", re.MULTILINE)
NAME = re.compile(r"(?<![\w.])\w+")
_BRACKET = re.compile(r"([(\[{)\]}])")
_STOP = re.compile(r"[(\[{)\]};\n]")
_GOES_ON = re.compile(r"(?<=\\)\n|\n\s{,200}+\.")
STRING = re.compile(r'"_*+"')  # As it stands in a shape.
WORD = re.compile(r"\w+")
_TOKEN = re.compile(r"\w+|[=!<>]=+|[^\s\w,;]")


def language_of(path: str) -> Language | None:
    return _LANGUAGES.get(path.rpartition(".")[2])


def tokens(text: str) -> list[str]:
    """Words and signs, the same however a formatter spaces, quotes and punctuates them."""
    return _TOKEN.findall(text.replace("'", '"'))


def words_of(text: str) -> set[str]:
    return set(WORD.findall(text))


def growth(sign: re.Pattern[str], old: str, new: str) -> int:
    return len(sign.findall(new)) - len(sign.findall(old))


@functools.lru_cache(64)
def outline(code: str) -> str:
    """With `_` for all that stands in brackets."""
    pieces, depth = _BRACKET.split(code), 0
    for index in range(1, len(pieces), 2):
        opens = pieces[index] in "([{"
        depth += 1 if opens else -1
        if depth != opens:
            pieces[index] = "_"
        if depth:
            pieces[index + 1] = "_" * len(pieces[index + 1])
    return "".join(pieces)


class Source:
    """Two views of a file with the same offsets.

    `code` has its comments blanked. `shape` also has the inside of each string filled with `_`.
    """

    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language = text, language
        code: list[str] = []
        shape: list[str] = []
        position = 0
        for found in re.finditer(_LITERALS[language], text, re.DOTALL):
            between, literal = text[position : found.start()], found[0]
            if literal.startswith(("#", "//", "/*")):
                literal = filler = " " * len(literal)
            else:
                filler = f'"{"_" * (len(literal) - 2)}"'[: len(literal)]
            code += (between, literal)
            shape += (between, filler)
            position = found.end()
        self.code = "".join(code) + text[position:]
        self.shape = "".join(shape) + text[position:]

    def line(self, offset: int) -> int:
        return bisect.bisect_left(self._line_ends, offset) + 1

    def closing(self, opening: int) -> int:
        """The offset just past the bracket that closes the one at `opening`."""
        return self._partners.get(opening, opening) + 1

    def statement_end(self, start: int) -> int:
        """Where the expression from `start` ends, past its brackets and chained calls."""
        position = start
        while found := _STOP.search(self.shape, position):
            if found[0] in "([{":
                position = self.closing(found.start())
            elif found[0] == "\n" and _GOES_ON.match(self.shape, found.start()):
                position = found.end()
            else:
                return found.start()
        return len(self.shape)

    @functools.cached_property
    def skip_names(self) -> set[str]:
        """The names that this file gives to skip marks."""
        pattern = _SKIP_NAMES.get(self.language)
        return set(pattern.findall(self.shape)) if pattern else set()

    @functools.cached_property
    def constants(self) -> dict[str, str]:
        """The text of what is given to each name at the top level."""
        starts = {found[1]: found.end() for found in _CONSTANT.finditer(self.shape)}
        return {name: self.code[at : self.statement_end(at)][:400] for name, at in starts.items()}

    @functools.cached_property
    def names(self) -> Counter[str]:
        return Counter(WORD.findall(self.shape))

    @functools.cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    @functools.cached_property
    def _partners(self) -> dict[int, int]:
        partners, open_ones = {}, []
        for found in _BRACKET.finditer(self.shape):
            if found[0] in "([{":
                open_ones.append(found.start())
            elif open_ones:
                partners[open_ones.pop()] = found.start()
        return partners
