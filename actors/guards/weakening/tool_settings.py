"""Reads the direction of a change to the settings of a test runner, linter or coverage tool."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening import directions
from duscode.actors.guards.weakening.documents import Setting, line_of, settings_of
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.protocol.findings import GuardFinding

_TOOLS = (
    "pytest|coverage|codecov|ruff|flake8|pycodestyle|pep8|pylint|mypy|pyright|bandit|codespell"
    "|jest|vitest|mocha|nyc|c8|karma|playwright|eslint|tslint|stylelint|biome|tsconfig|golangci"
    "|xo|oxlint|jshint|tap|clippy|nextest|tarpaulin|deny|audit|pre-commit"
)
_OWN_FILE = re.compile(
    rf"\.?({_TOOLS})(?:rc|[.-]?config|\.conf|\.[\w-]+(?=\.json))?(?:\.(?:[cm]?[jt]s|jsonc?|ya?ml|toml|ini))?"
)
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
_SECTION = re.compile(rf"(?:tool:)?({_TOOLS}|ava|ty|lints)(?:Config|[:.-](.*))?")
_IGNORE_FILE = re.compile(r"\.(eslint|stylelint|jshint)ignore")
_CARGO_SWITCHES = (("lib", "test"), ("lib", "doctest"), ("package", "autotests"))
_BUNDLING = frozenset(("webpack", "build", "deps", "optimizeDeps", "transform", "resolve"))
_GROUPING = ("lint", "inioptions", "compileroptions", "module.exports", "run", "report", "test")


class Entry(NamedTuple):
    """One value of one tool, named the same whichever file holds it."""

    tool: str
    keys: tuple[str, ...]
    value: str
    change: FileChange
    written: tuple[str, ...]

    @property
    def key(self) -> object:
        return self.change.path.rpartition("/")[0].removeprefix(".config"), self.tool, self.keys


def weakened_settings(changes: Sequence[FileChange], adopted: Set[str]) -> Iterator[GuardFinding]:
    """`adopted` are the tools that this change starts to run: their first settings take nothing."""
    old = [entry for change in changes for entry in _entries(change, change.old_path, change.old)]
    new = [entry for change in changes for entry in _entries(change, change.path, change.new)]
    fresh = set(adopted) - {entry.tool for entry in old}
    replaced = {entry.tool for entry in old if fresh} - {entry.tool for entry in new}
    pairing = Pairing(old, new).drop_equal(lambda entry: (entry.key, entry.value))
    lost: dict[object, list[Entry]] = defaultdict(list)
    gained: dict[object, list[Entry]] = defaultdict(list)
    for side, entries in ((lost, pairing.old), (gained, pairing.new)):
        for entry in entries:
            side[entry.key].append(entry)
    enabled = [entry.value for entry in pairing.new if directions.is_selection(entry.keys)]
    strict = {e.tool for e in pairing.new if (e.keys, e.value.lower()) == (("strict",), "true")}
    had = {entry.key for entry in old}
    for key in {**lost, **gained}:
        entry = (gained[key] or lost[key])[0]
        if entry.tool in fresh or entry.tool in replaced:
            continue
        if entry.tool in strict and not gained[key]:
            continue  # `strict` has taken the place of its parts.
        before, after = ([one.value for one in side[key]] for side in (lost, gained))
        edit = directions.Edit(entry.tool, entry.keys, before, after, key not in had, enabled)
        if what := directions.weakening(edit):
            name = quoted(".".join(part for part in entry.written if not part.startswith("#")))
            line = line_of(entry.change.new, *entry.written, *after[:1])
            message = f"The {entry.tool} setting {name} {what}."
            yield GuardFinding("weakened_check", entry.change.path, line, message)


def _entries(change: FileChange, path: str, text: str) -> Iterator[Entry]:
    found = _tool_settings(path, text) if text else ()
    settings = [setting for setting in found if _BUNDLING.isdisjoint(setting[1])]
    targets = defaultdict(list)
    for _, keys, setting in settings:
        if keys[-1:] in (("module",), ("files",)) and "overrides" in keys:
            targets[setting.keys[:-1]].append(setting.value)
    for tool, keys, setting in settings:
        plain = tuple(k for k in map(_plain, keys) if k not in _GROUPING and not k.startswith("#"))
        inner = len(keys) - keys.index("overrides") - 2 if "overrides" in keys else None
        scopes = None if inner is None else targets.get(setting.keys[: len(setting.keys) - inner])
        if scopes and keys[-1] in ("module", "files"):
            continue
        for place in [(scope, *plain[1:]) for scope in scopes[:200]] if scopes else [plain]:
            for value in directions.items(place, setting.value) if place else ():
                yield Entry(tool, place, value, change, setting.keys)


def _plain(key: str) -> str:
    """Tools take `fail-under`, `fail_under` and `failUnder` for the same thing."""
    return re.sub("[-_]", "", key).lower() if re.fullmatch(r"[\w-]+", key) else key


def _tool_settings(path: str, text: str) -> Iterator[tuple[str, tuple[str, ...], Setting]]:
    """Each setting with its tool, and its keys without the tool's own section."""
    name = path.rpartition("/")[2]
    if own := _IGNORE_FILE.fullmatch(name):
        for line in re.findall(r"^[^#\s].*", text, re.MULTILINE):
            yield own[1], ("ignore",), Setting(("ignore",), line)
    elif name == "conftest.py" and "collect_ignore" in text:
        for setting in settings_of(path, text):
            if setting.keys[-1:] in (("collect_ignore",), ("collect_ignore_glob",)):
                yield "pytest", setting.keys[-1:], setting
    elif name.startswith("vite.config."):
        yield from (("vitest", s.keys, s) for s in settings_of(path, text) if "test" in s.keys)
    elif (own := _OWN_FILE.fullmatch(name)) or name in _SHARED_FILES:
        for setting in settings_of(path, text):
            keys = setting.keys[setting.keys[:1] in (("tool",), ("workspace",)) :]
            section = _SECTION.fullmatch(keys[0]) if keys else None
            if section and not (own and own[1] != section[1]):
                yield section[1], (*filter(None, section.groups()[1:]), *keys[1:]), setting
            elif own:
                yield own[1], keys, setting
            elif name == "Cargo.toml" and keys in _CARGO_SWITCHES:
                yield "cargo", ("runs" + keys[-1],), setting
