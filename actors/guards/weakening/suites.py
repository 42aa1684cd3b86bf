"""Compares the tests before a change with those after it, across all its files."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from duscode.actors.guards.change import FileChange, is_test_path, quoted
from duscode.actors.guards.weakening import skips
from duscode.actors.guards.weakening.assertions import Assertion, Strength, asks_less, assertions_of
from duscode.actors.guards.weakening.blocks import Block, blocks_of, is_collected, may_hold_tests
from duscode.actors.guards.weakening.cases import lost_cases
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import Source, language_of, tokens
from duscode.protocol.findings import GuardFinding

_ALIKE = 0.6
_FOLDED = 0.9
_NAMED = 3


def weakened_tests(changes: Sequence[FileChange]) -> Iterator[GuardFinding]:
    old = [block for c in changes for block in _blocks(c.old_path, c.old, c.old_path)]
    new = [block for c in changes for block in _blocks(c.path, c.new, c.old_path)]
    return _Comparison(old, new, {change.old_path: change.path for change in changes}).findings()


def _blocks(path: str, text: str, old_path: str) -> list[Block]:
    """A file renamed so that runners no longer find it has no tests."""
    language = language_of(path)
    if not (language and text and may_hold_tests(path, text)):
        return []
    any_name = language == "rust" or (language == "js" and re.search(r"(?:^|/)test/", path))
    if is_collected(old_path) and not (is_collected(path) or any_name):
        return []
    blocks = blocks_of(path, Source(text, language))
    return blocks if is_test_path(path) else [b for b in blocks if _is_test_code(b)]


def _is_test_code(block: Block) -> bool:
    return block.kind == "test" or any("test" in around.name for around in block.lineage[1:-1])


def _own_code(block: Block) -> str:
    return "".join(block.source.code[start:end] for start, end in block.own_spans())


def _words(block: Block) -> set[str]:
    code = block.source.code
    head = "" if block.source.language == "js" else code[block.start : block.body - len(block.name)]
    return set(re.findall(r"\w+", head + code[block.body : block.end]))


def _body(block: Block) -> tuple[str, ...]:
    return (block.kind, *tokens(block.source.code[block.body : block.end]))


def _finding(block: Block, line: int, what: str) -> GuardFinding:
    subject = {"test": "The test", "file": "The file"}.get(block.kind, "The test code in")
    return GuardFinding(
        "weakened_check", block.path, line, f"{subject} {quoted(block.name, 200)} {what}."
    )


class _Comparison:
    def __init__(self, old: list[Block], new: list[Block], renamed: dict[str, str]) -> None:
        self._assertions = functools.cache(lambda block: list(assertions_of(block)))
        self._skips = functools.cache(skips.skips_of)
        self._renamed = renamed

        def place(block: Block) -> object:
            return renamed.get(block.path, block.path), block.kind, block.full_name

        blocks = Pairing(old, new).by_key(lambda block: (place(block), _own_code(block)))
        unchanged = len(blocks.pairs)
        blocks.by_key(place).by_key(_body).by_key(lambda block: (block.kind, block.name))
        tests = Pairing(
            *([b for b in side if b.kind == "test"] for side in (blocks.old, blocks.new))
        )
        tests.by_likeness(_words, _ALIKE)
        self._pairs = blocks.pairs + tests.pairs
        self._edited = self._pairs[unchanged:]
        self._gone = tests.old
        self._born = tests.new + [block for block in blocks.new if block.kind != "test"]
        before = [block for block, _ in self._edited]
        after = [block for _, block in self._edited] + self._born
        self._moved = self._keys(after) - self._keys(before)
        self._was_focused = sum(len(skips.focus_marks(block)) for block in before + blocks.old)
        self._after = after
        self._asserting = {b.name for b in new if b.kind == "function" and self._assertions(b)}

    def _keys(self, blocks: list[Block]) -> Counter[str]:
        return Counter(a.key for block in blocks for a in self._assertions(block))

    def findings(self) -> Iterator[GuardFinding]:
        yield from self._deleted()
        yield from self._newly_skipped()
        for old, new in self._edited:
            yield from self._cut_short(old, new)
            yield from self._weaker_assertions(old, new)
            if lost := lost_cases(old, new, self._words_after):
                yield _finding(new, new.line, f"no longer runs the case {quoted(lost[0])}")
        focused = [(block, mark) for block in self._after for mark in skips.focus_marks(block)]
        for block, mark in focused[self._was_focused :]:
            line = block.source.line(mark.start())
            yield _finding(block, line, "is marked to run alone, which skips the others")

    @functools.cached_property
    def _words_after(self) -> set[str]:
        return {word for b in self._after for word in re.findall(r"\w+", _own_code(b))}

    def _deleted(self) -> Iterator[GuardFinding]:
        by_file = defaultdict(list)
        for test in self._gone:
            is_off = any(not skip.condition for b in test.lineage for skip in self._skips(b))
            if not (is_off or self._lives_on(test)):
                by_file[test.path].append(test)
        for path, tests in by_file.items():
            names = ", ".join(quoted(test.name, 200) for test in tests[:_NAMED])
            more = f" and {len(tests) - _NAMED} more" if len(tests) > _NAMED else ""
            subject = f"The tests {names}{more} are" if tests[1:] else f"The test {names} is"
            message = f"{subject} deleted or no longer run, with no like test added."
            yield GuardFinding("weakened_check", self._renamed[path], tests[0].line, message)

    def _lives_on(self, test: Block) -> bool:
        """Whether it was folded into other tests, as a step or as a row of a table."""
        assertions = self._assertions(test)
        if assertions and all(self._moved[assertion.key] for assertion in assertions):
            return not self._is_demoted(test)
        words = _words(test)
        return (
            len(words & self._fresh_words) > 0
            and (len(words & self._test_words) >= _FOLDED * len(words))
            and not self._is_demoted(test)
        )

    @functools.cached_property
    def _fresh_words(self) -> set[str]:
        fresh = [_words(new) - _words(old) for old, new in self._edited if new.kind == "test"]
        return set().union(*fresh, *(_words(b) for b in self._born if b.kind == "test"))

    @functools.cached_property
    def _test_words(self) -> set[str]:
        return set().union(*(_words(block) for block in self._after if block.kind == "test"))

    def _is_demoted(self, test: Block) -> bool:
        """Whether it became a plain function that nothing calls."""
        name = self._born_functions.get(_body(test)[1:])
        return name is not None and self._mentions[name] < 2

    @functools.cached_property
    def _born_functions(self) -> dict[tuple[str, ...], str]:
        return {_body(block)[1:]: block.name for block in self._born if block.kind == "function"}

    @functools.cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(word for b in self._after for word in re.findall(r"\w+", _own_code(b)))

    def _newly_skipped(self) -> Iterator[GuardFinding]:
        """A skip on a group or a file is reported once, for the first test that it stops."""
        touched, reported = set(self._after), set()
        for old, new in self._pairs:
            is_fixture = new.kind == "function" and re.search(
                r"fixture|(?i:set_?up)", new.code[: new.body - new.start]
            )
            if not (new.kind == "test" or is_fixture) or touched.isdisjoint(new.lineage):
                continue
            before, after = (
                [s for b in test.lineage for s in self._skips(b)] for test in (old, new)
            )
            for skip in skips.added(before, after):
                if (new.path, skip.line) not in reported:
                    reported.add((new.path, skip.line))
                    what = f"is now skipped or allowed to fail, by {quoted(skip.text)}"
                    yield _finding(new, skip.line, what)
            if _leaves_collection(old, new):
                yield _finding(new, new.line, "is now in a class that the runner does not collect")

    def _cut_short(self, old: Block, new: Block) -> Iterator[GuardFinding]:
        if new.kind == "function":
            return
        before, after = (skips.early_exits(block, self._assertions(block)) for block in (old, new))
        if len(after) > len(before):
            yield _finding(new, new.source.line(after[-1]), "can now end before its assertions")

    def _weaker_assertions(self, old: Block, new: Block) -> Iterator[GuardFinding]:
        pairing = Pairing(self._assertions(old), self._assertions(new)).by_key(lambda a: a.key)
        kept = len(pairing.pairs)
        gained = {assertion.key for assertion in pairing.new}
        still = {assertion.key for assertion in self._assertions(new)}
        pairing.old = [a for a in pairing.old if not self._moved[a.key] or a.key in still - gained]
        pairing.by_likeness(lambda assertion: assertion.words, 0.3)
        for index, (was, now) in enumerate(pairing.pairs):
            line = new.source.line(now.offset)
            if index >= kept and asks_less(was, now) and not _made_up_for(was, now, pairing.new):
                yield _finding(
                    new, line, f"asks less: {quoted(was.text)} became {quoted(now.text)}"
                )
            elif skips.is_swallowed(new, now) and not skips.is_swallowed(old, was):
                yield _finding(new, line, f"now ignores a failure of {quoted(now.text)}")
            elif skips.is_conditional(new, now) and not skips.is_conditional(old, was):
                yield _finding(new, line, f"now checks {quoted(now.text)} only under a condition")
        if lost := self._uncovered(old, new, pairing):
            yield _finding(new, new.line, f"no longer checks {quoted(lost.text)}")

    def _uncovered(self, old: Block, new: Block, pairing: Pairing[Assertion]) -> Assertion | None:
        """An assertion that is gone, where no other one, and no call, has taken over its work."""
        real = [assertion for assertion in pairing.new if assertion.strength != Strength.NONE]
        lost = [assertion for assertion in pairing.old if assertion.strength != Strength.NONE]
        lost += [
            was for was, now in pairing.pairs if now.parts < was.parts and now.words < was.words
        ]
        if len(lost) <= len(real):
            return None
        called = [Counter(re.findall(r"(\w+)\(", _own_code(block))) for block in (old, new)]
        if not self._asserting.isdisjoint(called[1] - called[0]):
            return None
        fresh = real + [now for was, now in pairing.pairs if was.key != now.key]
        if any(assertion.strength is None for assertion in real):
            return None
        said = set().union(*(assertion.words for assertion in fresh))
        said |= _words(new) - _words(old) if fresh else set()
        for assertion in lost:
            if not fresh or len(assertion.words & said) < 0.6 * len(assertion.words):
                return assertion
        return None


def _made_up_for(was: Assertion, now: Assertion, others: Sequence[Assertion]) -> bool:
    """Whether one assertion was split, with a part that is as strong as it was."""
    return any(
        (other.strength is None or other.strength >= (was.strength or 0))
        and other.words & was.words
        for other in others[:20]
    )


def _leaves_collection(old: Block, new: Block) -> bool:
    """pytest collects a class with no base only if its name starts with `Test`."""

    def is_left_out(test: Block) -> bool:
        group = test.lineage[-2]
        has_base = re.match(r"\((?!object\)|\))", group.source.shape[group.body : group.body + 9])
        return group.kind == "group" and not (group.name.startswith("Test") or has_base)

    if new.source.language != "python" or new.kind != "test":
        return False
    return (
        is_left_out(new)
        and not is_left_out(old)
        and new.source.shape.count(new.lineage[-2].name) < 2
    )
