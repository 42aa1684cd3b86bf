"""A file's text, with what it takes to write it back as it was."""

import codecs
import itertools
import re
from dataclasses import dataclass
from functools import cached_property

from duscode.actors.agent.tools.tool import ToolError

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


@dataclass(frozen=True)
class TextFile:
    text: str = ""
    """With its own line ends."""
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def of(cls, content: bytes) -> "TextFile":
        """What is not Unicode is taken as Latin-1, which gives every byte back unchanged."""
        mark = next(mark for mark in _MARKS if content.startswith(mark))
        try:
            file = cls(content[len(mark) :].decode(_MARKS[mark]), _MARKS[mark], mark)
        except UnicodeDecodeError:
            file = cls(content.decode("latin-1"), "latin-1")
        if "\0" in file.text:
            raise ToolError("This is a binary file, and file tools handle only text.")
        return file

    @cached_property
    def plain(self) -> str:
        """The text as a model sees it."""
        return self.text.replace("\r\n", "\n")

    def with_own_line_ends(self, text: str) -> str:
        if "\n" not in self.text:
            return text
        mostly_crlf = self.text.count("\r\n") * 2 > self.text.count("\n")
        return text.replace("\r\n", "\n").replace("\n", "\r\n" if mostly_crlf else "\n")

    def replaced(self, old: str, new: str) -> str:
        """The text with `new` for each `old` in its plain form. Other lines keep their own ends."""
        ends = iter(re.findall(r"\r?\n", self.text))
        kept, ends_in_old = [], old.count("\n")
        for piece in self.plain.split(old):
            kept.append(re.sub("\n", lambda _: next(ends), piece))
            next(itertools.islice(ends, ends_in_old, ends_in_old), None)
        return self.with_own_line_ends(new).join(kept)

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = ascii(text[error.start])
            raise ToolError(
                f"The file's encoding ({self.encoding}) cannot hold {character}. Use an escape."
            ) from None


def lines_of(text: str) -> list[str]:
    """Split as git and compilers do: a form feed or U+2028 starts no line."""
    return text.removesuffix("\n").split("\n") if text else []
