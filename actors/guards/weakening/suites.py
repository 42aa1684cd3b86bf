"""Matches the tests before a change with those after it, across all its files."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening.assertions import assertions_of
from duscode.actors.guards.weakening.blocks import (
    Block,
    blocks_of,
    is_among_tests,
    is_collected,
    may_hold_tests,
)
from duscode.actors.guards.weakening.control_flow import early_exits
from duscode.actors.guards.weakening.pairing import Pairing, likeness
from duscode.actors.guards.weakening.skips import Skip, skips_of
from duscode.actors.guards.weakening.source import NAME, Source, language_of
from duscode.protocol.findings import GuardFinding

_ALIKE = 0.6
_ALIKE_TITLES = 0.8
_IN_PLACE = 0.4


class Suites:
    """The test code of a change. Only blocks whose text differs are ever read closely."""

    def __init__(self, changes: Sequence[FileChange]) -> None:
        self.assertions = functools.cache(lambda block: list(assertions_of(block)))
        self.skips = functools.cache(skips_of)
        self.renamed = {change.old_path: change.path for change in changes}
        sources = (change.path for change in changes if language_of(change.path))
        self.changes_product = not all(map(is_among_tests, sources))
        old = [block for c in changes for block in _blocks(c.old_path, c.old, c.old_path)]
        new = [block for c in changes for block in _blocks(c.path, c.new, c.old_path)]
        blocks = Pairing(old, new).by_key(lambda block: (self._place(block), block.own_code))
        unchanged = len(blocks.pairs)
        blocks.by_key(self._place).by_key(lambda block: (block.kind, block.body_tokens))
        blocks.by_key(lambda block: (block.kind, block.name))
        tests = Pairing(_tests(blocks.old), _tests(blocks.new))
        tests.by_likeness(lambda test: test.words, _ALIKE).by_likeness(_title_words, _ALIKE_TITLES)
        self._pair_in_place(tests)
        self.pairs = blocks.pairs + tests.pairs
        self.edited = self.pairs[unchanged:]
        self.gone = tests.old + [block for block in blocks.old if block.kind != "test"]
        self.born = tests.new + [block for block in blocks.new if block.kind != "test"]
        self.before = [block for block, _ in self.edited] + self.gone
        self.after = [block for _, block in self.edited] + self.born

    def _place(self, block: Block) -> object:
        return self.renamed.get(block.path, block.path), block.kind, block.full_name

    def _pair_in_place(self, tests: Pairing[Block]) -> None:
        """A test that stands where another stood, and is somewhat like it, has replaced it."""
        spots = {}
        for parent in {test.lineage[-2] for test in tests.old + tests.new}:
            names = ["", *(child.name for child in parent.children), ""]
            for index, child in enumerate(parent.children):
                spots[child] = self._place(parent), names[index], names[index + 2]
        pairing = Pairing(tests.old, tests.new).by_key(spots.get)
        alike = (pair for pair in pairing.pairs if likeness(*(t.words for t in pair)) >= _IN_PLACE)
        pair_of = {test: pair for pair in alike for test in pair}
        tests.by_key(lambda test: pair_of.get(test, test))

    def exits(self, block: Block) -> list[int]:
        return early_exits(block, self.assertions(block))

    def skips_over(self, block: Block) -> list[Skip]:
        """With those of the blocks around it. A function has only its own."""
        around = [block] if block.kind == "function" else block.lineage
        return [skip for one in around for skip in self.skips(one)]

    def is_off(self, block: Block) -> bool:
        """Whether it can never fail, and so has nothing to lose."""
        return any(skip.is_total for around in block.lineage for skip in self.skips(around))

    @functools.cached_property
    def running(self) -> list[tuple[Block, Block]]:
        """The edited blocks that could fail before."""
        return [(old, new) for old, new in self.edited if not self.is_off(old)]

    @functools.cached_property
    def arrived(self) -> set[str]:
        """The keys of the assertions that stand somewhere they did not stand before."""
        had = Counter((new, one.key) for old, new in self.edited for one in self.assertions(old))
        has = Counter((new, one.key) for new in self.after for one in self.assertions(new))
        return {key for _, key in has - had}

    @functools.cached_property
    def mentions(self) -> Counter[str]:
        """How often each name occurs in the blocks that are new or edited."""
        return Counter(word for b in self.after for word in NAME.findall(b.own_code))

    @functools.cached_property
    def new_functions(self) -> dict[str, Block]:
        return {block.name: block for block in self.born if block.kind == "function"}

    @functools.cached_property
    def functions(self) -> list[Block]:
        """All that stand beside the tests after the change."""
        return [b for b in (*self.born, *(new for _, new in self.pairs)) if b.kind == "function"]

    @functools.cached_property
    def asserting_functions(self) -> set[str]:
        return {block.name for block in self.functions if self.assertions(block)}


def finding(block: Block, line: int, what: str) -> GuardFinding:
    subject = {"test": "The test", "file": "The file"}.get(block.kind, "The test code in")
    message = f"{subject} {quoted(block.name, 200)} {what}."
    return GuardFinding("weakened_check", block.path, line, message)


def _blocks(path: str, text: str, old_path: str) -> list[Block]:
    """A file renamed so that runners no longer find it has no tests."""
    language = language_of(path)
    if not (language and text and may_hold_tests(path, text)):
        return []
    any_name = language == "rust" or (language == "js" and re.search(r"(?:^|/)test/", path))
    if is_collected(old_path) and not (is_collected(path) or any_name):
        return []
    blocks = blocks_of(path, Source(text, language))
    return blocks if is_among_tests(path) else [block for block in blocks if _is_test_code(block)]


def _is_test_code(block: Block) -> bool:
    groups = (around for around in block.lineage if around.kind == "group")
    return block.kind == "test" or any("test" in group.name for group in groups)


def _tests(blocks: Iterable[Block]) -> list[Block]:
    return [block for block in blocks if block.kind == "test"]


def _title_words(test: Block) -> set[str]:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", test.name)
    return {word.lower() for word in words} - {"test", "should"}
