"""Reads the README and the pages under docs/, for the tests that keep them true."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


class Page:
    def __init__(self, path):
        self.path = path
        self._tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        self._inline = [child for token in self._tokens for child in token.children or ()]

    def blocks(self, *languages):
        """The text of each fenced block that is marked with exactly one of these."""
        fences = (token for token in self._tokens if token.type == "fence")
        return [fence.content for fence in fences if fence.info.strip() in languages]

    @property
    def code(self):
        """Each piece of inline code."""
        return [token.content for token in self._inline if token.type == "code_inline"]

    @property
    def links(self):
        """Those that stay within the repository."""
        targets = (token.attrs.get("href") or token.attrs.get("src") for token in self._inline)
        return [unquote(link) for link in targets if link and not re.match(r"\w+:", link)]

    @property
    def anchors(self):
        """As GitHub makes them from the headings."""
        seen, anchors = Counter(), set()
        for opening, heading in zip(self._tokens, self._tokens[1:], strict=False):
            if opening.type == "heading_open":
                text = "".join(child.content for child in heading.children)
                name = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
                anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
                seen[name] += 1
        return anchors


@cache
def page(path):
    return Page(path)


def pages():
    return [page(path) for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))]
