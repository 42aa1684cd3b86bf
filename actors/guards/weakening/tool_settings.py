"""Reads the direction of a change to the settings of a test runner, linter or coverage tool."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from duscode.actors.guards.change import FileChange, quoted
from duscode.actors.guards.weakening import directions
from duscode.actors.guards.weakening.arguments import NO_OPTIONS, Options, options_of
from duscode.actors.guards.weakening.commands import CommandChanges
from duscode.actors.guards.weakening.documents import Setting, line_of, settings_of
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.protocol.findings import GuardFinding

_TOOLS = (
    "pytest|coverage|codecov|ruff|flake8|pycodestyle|pep8|pylint|mypy|pyright|bandit|codespell"
    "|jest|vitest|mocha|nyc|c8|karma|playwright|eslint|tslint|stylelint|biome|tsconfig|golangci"
    "|xo|oxlint|jshint|tap|clippy|nextest|tarpaulin|deny|audit|pre-commit"
)
_OWN_FILE = re.compile(
    rf"\.?({_TOOLS})(?:rc|[.-]?config|\.conf|rc\.\w++(?=\.)|\.[\w-]+(?=\.json))?(?:\.(?:[cm]?[jt]s|jsonc?|ya?ml|toml|ini))?"
)
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "Cargo.toml")
_SECTION = re.compile(rf"(?:tool:)?({_TOOLS}|ava|ty|lints)(?:Config|[:.-](.*))?")
_IGNORE_FILE = re.compile(r"\.(eslint|stylelint|jshint)ignore")
_CARGO_SWITCHES = (("lib", "test"), ("lib", "doctest"), ("package", "autotests"))
_RUN_TESTS = {"pytest", "coverage", "jest", "vitest", "mocha", "ava", "tap", "playwright"}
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
    def folder(self) -> str:
        return self.change.path.rpartition("/")[0].removeprefix(".config")

    @property
    def key(self) -> object:
        return self.folder, self.tool, self.keys

    @property
    def leaves_out_everywhere(self) -> bool:
        return directions.is_exclusion(self.keys[:1]) and self.keys[0] != "perfileignores"

    @property
    def option(self) -> str:
        """Its name on the command line."""
        name = next(key for key in reversed(self.written) if not key.startswith("#"))
        return "-W" if name == "filterwarnings" else "--" + name.replace("_", "-")


class SettingChanges:
    """The settings of a whole change, so that one which moves is not taken for lost."""

    def __init__(self, changes: Sequence[FileChange]) -> None:
        self._old = [entry for c in changes for entry in _entries(c, c.old_path, c.old)]
        self._new = [entry for c in changes for entry in _entries(c, c.path, c.new)]
        pairing = Pairing(self._old, self._new).drop_equal(lambda entry: (entry.key, entry.value))
        self._lost, self._gained = pairing.old, pairing.new

    @property
    def options(self) -> dict[str, tuple[Options, Options]]:
        """What each tool's top-level settings lose and gain, as a command would say it."""
        lost, gained = _as_options(self._lost), _as_options(self._gained)
        return {tool: (lost[tool], gained[tool]) for tool in {*lost, *gained}}

    @property
    def new_rules(self) -> set[str]:
        """The lint rules that are turned on, or their prefixes."""
        return {rule for e in self._gained if (rule := directions.turned_on(e.keys, e.value))}

    def findings(self, commands: CommandChanges) -> Iterator[GuardFinding]:
        """A tool's first settings take nothing if this change starts to run it.

        Neither do those of a linter that no check runs, if they also turn something on.
        """
        fell, rose = (
            Counter(e.tool for e in side if directions.asks_more(e.keys, e.value))
            for side in (self._lost, self._gained)
        )
        known = {entry.tool for entry in self._old}
        fresh = commands.adopted_tools - known
        replaced = known - {entry.tool for entry in self._new} if fresh else set()
        fresh |= {tool for tool in rose.keys() - known - _RUN_TESTS if not commands.may_run(tool)}
        freed = {(e.folder, e.tool, e.value) for e in self._lost if e.leaves_out_everywhere}
        lost, gained = _by_key(self._lost), _by_key(self._gained)
        enabled = [entry.value for entry in self._gained if directions.is_selection(entry.keys)]
        switched = {(e.tool, e.keys) for e in self._gained if e.value.lower() == "true"}
        had, options = {entry.key for entry in self._old}, functools.cache(commands.options)
        for key in {**lost, **gained}:
            entry = (gained[key] or lost[key])[0]
            if entry.tool in fresh or entry.tool in replaced:
                continue
            if (entry.tool, ("strict",)) in switched and not gained[key]:
                continue  # `strict` has taken the place of its parts.
            has_all = (entry.tool, (*entry.keys[:-1], "enableall")) in switched
            rules, is_new = ["ALL"] if has_all else enabled, key not in had
            given = options(entry.tool) if _is_for_all(entry) else NO_OPTIONS
            before = _unmoved(lost[key], given[1] - given[0])
            after = _unmoved(gained[key], given[0] - given[1])
            if directions.is_exclusion(entry.keys) and not before:
                after = [one for one in after if (entry.folder, entry.tool, one) not in freed]
            is_swap = rose[entry.tool] >= max(fell[entry.tool], 1)
            edit = directions.Edit(
                entry.tool, entry.keys, before, after, is_new, is_swap, rules, given
            )
            if what := directions.weakening(edit):
                name = quoted(".".join(part for part in entry.written if not part.startswith("#")))
                line = line_of(entry.change.new, *entry.written, *after[:1])
                message = f"The {entry.tool} setting {name} {what}."
                yield GuardFinding("weakened_check", entry.change.path, line, message)


def _by_key(entries: Sequence[Entry]) -> dict[object, list[Entry]]:
    found = defaultdict(list)
    for entry in entries:
        found[entry.key].append(entry)
    return found


def _is_for_all(entry: Entry) -> bool:
    """Whether it holds for the whole project, as an option of the command does."""
    return not entry.folder and len(entry.keys) == 1


def _as_options(entries: Sequence[Entry]) -> dict[str, set[tuple[str, str]]]:
    found: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for same in _by_key(list(filter(_is_for_all, entries))).values():
        tool, name, values = same[0].tool, same[0].option, [entry.value for entry in same]
        if name == "--addopts":
            found[tool] |= options_of(directions.WORD.findall(" ".join(values)))
        elif name == "-W":
            found[tool] |= {(name, value) for value in values}
        else:
            found[tool].add((name, re.sub("(?i)^true$", "", ",".join(values))))
        if (tool, name) == ("coverage", "--fail-under"):
            found["pytest"].add(("--cov-fail-under", values[0]))
    return found


def _unmoved(entries: Sequence[Entry], options: Options) -> list[str]:
    """The values of one key, but for those that these options of its commands have too."""
    name = entries[0].option if entries else ""
    moved = {
        one or "true" for option, value in options if option == name for one in value.split(",")
    }
    return [e.value for e in entries if moved.isdisjoint((e.value, e.value.lower()))]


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
