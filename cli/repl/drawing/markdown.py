"""An agent's Markdown as rows, whole or while it streams."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from rich.markdown import CodeBlock, Heading, Markdown, TableElement
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.theme import Theme

from duscode.cli.repl.drawing import rows
from duscode.cli.terminal import Line, safe

_MOST_CHARACTERS = 200_000
"""Past this a text is shown as it is, since laying out Markdown takes seconds."""
_DEEPEST = 19
"""At this depth of lists or quotes the parser drops the rest of the text, so it is not laid out."""
_TAIL_LINES = 40
_CODE_MARKS = re.compile(
    r"__[a-z][a-z0-9_]{0,40}?__|(?<=/)\*{1,2}(?=/|\.\w)|(?<=\w)\*(?=\w)|(?<=\w)\*\*(?=\d)", re.ASCII
)
"""As in `__init__.py`, `src/**/*.py` and `w*h`, which Markdown would take for emphasis."""
_THEME = Theme(
    {
        "markdown.code": "cyan",
        "markdown.block_quote": "italic",
        "markdown.link": "none",
        "markdown.link_url": "underline",
        "markdown.item.bullet": "dim",
        "markdown.item.number": "dim",
        "markdown.table.border": "dim",
        "markdown.table.header": "bold",
        **{f"markdown.h{level}": "bold" for level in range(1, 7)},
    }
)
_BLOCKS = MarkdownIt().enable("table").disable(["inline", "reference", "html_block"])
rows.console().push_theme(_THEME)


class _Heading(Heading):
    def __rich_console__(self, *_: Any) -> Iterator[Any]:
        self.text.justify = "left"
        yield self.text


class _Code(CodeBlock):
    def __rich_console__(self, *_: Any) -> Iterator[Any]:
        code = Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_light", word_wrap=True)
        yield Padding(code, (0, 0, 0, 2))


class _Table(TableElement):
    def __rich_console__(self, *arguments: Any) -> Iterator[Any]:
        for table in super().__rich_console__(*arguments):
            assert isinstance(table, Table)
            table.show_edge = False
            for column in table.columns:
                column.overflow = "fold"
            yield table


def _keep_code_marks(state: StateInline, silent: bool) -> bool:
    if silent or not (found := _CODE_MARKS.match(state.src, state.pos, state.posMax)):
        return False
    state.pending, state.pos = state.pending + found[0], found.end()
    return True


class _Markdown(Markdown):
    elements: ClassVar = {
        **Markdown.elements,
        "heading_open": _Heading,
        "table_open": _Table,
        "fence": _Code,
        "code_block": _Code,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        # With HTML on, whatever looks like a tag, such as `List<String>`, would not be shown.
        parser = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])
        parser.inline.ruler.before("emphasis", "code_marks", _keep_code_marks)
        # A reference may be defined in a block that has yet to arrive.
        # An image would be shown without its address; as a link it has one.
        self.parsed = parser.disable(["reference", "image"]).parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            token.type = "hardbreak" if token.type == "softbreak" else token.type


def render(text: str, width: int) -> list[Line]:
    """A link is shown with its address, and is never the terminal's own kind of link."""
    text = safe(text.replace("\r\n", "\n"))
    markdown = _Markdown(text) if len(text) <= _MOST_CHARACTERS else None
    if not markdown or any(token.level >= _DEEPEST for token in markdown.parsed):
        return rows.wrap([[text]], width)
    console = rows.console()
    options = console.options.update_width(max(width, 8))
    laid_out = console.render_lines(markdown, options, pad=False)
    found = [rows.from_segments(segments) for segments in laid_out]
    filled = [number for number, row in enumerate(found) if row]
    return found[filled[0] : filled[-1] + 1] if filled else []


def settled(text: str) -> int:
    """How many characters at the start are whole blocks, which no later text can change."""
    lines = text.split("\n")[:-1]
    tokens = _BLOCKS.parse("\n".join(lines).replace("\r", " "))
    starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
    return sum(len(line) + 1 for line in lines[: starts[-1]]) if len(starts) > 1 else 0


def render_end(text: str, width: int) -> list[Line]:
    """The last rows of a block that is still growing, at a cost that does not grow with it."""
    first, *rest = text.split("\n")
    if len(rest) > _TAIL_LINES:
        fence = [first] if first.lstrip().startswith(("```", "~~~")) else []
        text = "\n".join([*fence, *rest[-_TAIL_LINES:]])
    return render(text[-width * _TAIL_LINES * 2 :], width)
