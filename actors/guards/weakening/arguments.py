"""Says whether a check's new arguments make it ask less than its old ones."""

import re
from collections.abc import Sequence, Set

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening.source import words_of

_LAX = re.compile(
    r"-(?!-no-|-skip-covered)(?:[\w-]*-)?(?:Z\w+-)?"
    r"(?:deselect|ignore|exclude|skip|omit|allow|suppress|re-?run|retr[yi])[\w-]*"
    r"|--(?:disable(?:-error-code)?|exit-zero|pass[wW-]+ith-?[nN]o-?[tT]ests|collect-only|co|lf"
    r"|no-(?:verify|run|cov|check|strict|warn|lint)[\w-]*|last-failed|test(?:Path|Name)\w+|f?grep"
    r"|invert|only[cC]hanged|update-?[sS]napshots?|snapshot-update|if-present|dry-run|cap-lints"
    r"|issues-exit-code|continue-on-collection-errors|no[cC]heck|disable-(?:pytest-)?warnings"
    r"|only-new-issues|new-from-rev)|SKIP\w*|PYTEST_ADDOPTS"
)
_LAX_FOR = {
    "pytest": ("-k", "-m"),
    "go test": ("-run", "-skip", "-short"),
    "cargo test": ("--lib", "--bins", "--doc", "--test", "--tests", "-p", "--package"),
    "clippy": ("-A",),
    "ruff": ("--fix", "--select"),
    "jest": ("-t", "-u"),
    "vitest": ("-t", "-u"),
    "mocha": ("-g",),
    "make": ("-i", "-n"),
}
_STRICT = re.compile(
    r"-race|-W ?error.*|-D ?\S+|--deny.*|--(?:strict[\w-]*|check(?:-leaks|-coverage)?|all-features"
    r"|all-targets|all-files|workspace|all|doctest-modules|exit-non-zero-on-fix|forbid-only"
    r"|throw-deprecation|100|cov|tests|examples|benches|pedantic|locked"
    r"|fail-on[\w-]*|warnings-as-errors)|-W|-Z\w+-(?:strict|\S*check)\S*"
)
_FLOORS = ("--cov-fail-under", "--fail-under", "--fail-under-lines", "--lines", "--branches")
_CEILINGS = ("--max-warnings", "--max-line-length", "--max-complexity")
_TAKES_VALUE = re.compile(
    r"-[kmWDApt]|-run|-skip|-tags|--(?:deselect|ignore.*|exclude|skip|disable|deny|allow|f?grep"
    r"|.*fail-under.*|max-.*|lines|branches|extend-.*|features|select|enable|reporter|require"
    r"|config.*|package|cov-report|cov|test|cfg|target)|-[cnorR]"
    r"|-[\w-]*(?:path|file|dir|mode|timeout|format)"
)
_LISTS = ("--features", "-tags", "--select", "--enable")
_SAME = {"--all": "--workspace", "--deny": "-D", "--coverage": "--cov"}

Options = Set[tuple[str, str]]  # Names and values.
NO_OPTIONS: tuple[Options, Options] = frozenset(), frozenset()


def looser_arguments(
    tool: str,
    old: Sequence[str],
    new: Sequence[str],
    *,
    elsewhere: tuple[Options, Options] = NO_OPTIONS,
) -> str | None:
    """How `new` asks less, as the end of a sentence, or None if it does not.

    `elsewhere` are the options that the tool is given in another place, before and after.
    """
    (old_own, old_targets), (new_own, new_targets) = _read(old), _read(new)
    old_options, new_options = _joined(old_own, elsewhere[0]), _joined(new_own, elsewhere[1])
    before, after = dict(sorted(old_options)), dict(sorted(new_options))
    for name, value in sorted(new_own - old_options):
        is_lax = _LAX.fullmatch(name) or name in _LAX_FOR.get(tool, ())
        is_lax = is_lax or (name == "-W" and value.startswith(("ignore", "default")))
        fewer = name in before and words_of(value) < words_of(before[name]) and name != "-run"
        if is_lax and not fewer:
            return f"gains {quoted(f'{name} {value}')}"
    if tool == "pytest" and "--strict-markers" in after:
        old_own.discard(("--strict", ""))  # Its former name.
    for name, value in sorted(old_own - new_options):
        if _STRICT.fullmatch(f"{name} {value}".strip()) and name not in _LAX_FOR.get(tool, ()):
            return f"loses {quoted(f'{name} {value}')}"
        if name in _LISTS and not _is_still_listed(value, name, new_options):
            return f"narrows {quoted(f'{name} {value}')}"
        if name in _FLOORS + _CEILINGS and re.fullmatch(r"\d+(?:\.\d+)?", value):
            now = re.match(r"\d+(?:\.\d+)?", after.get(name, ""))
            if not now or (float(now[0]) < float(value)) == (name in _FLOORS):
                return f"eases {quoted(f'{name} {value}')}"
    return _narrower(old_targets, new_targets)


def options_of(words: Sequence[str]) -> Options:
    return _read(words)[0]


def _joined(own: Options, others: Options) -> Options:
    """An option given in both places has the value that is given here."""
    names = {name for name, _ in own} - {"-W"}
    return own | {option for option in others if option[0] not in names}


def _is_still_listed(value: str, name: str, options: Options) -> bool:
    """True also if the list gained something, as when an item is renamed."""
    now = words_of(" ".join(other for option, other in options if option == name))
    return ("--all-features", "") in options or not now < words_of(value)


def _read(words: Sequence[str]) -> tuple[set[tuple[str, str]], set[str]]:
    """The options with their values, and the paths."""
    options, targets, rest = set(), set(), [word.strip("\"'") for word in reversed(words)]
    while rest:
        word = rest.pop()
        if joined := re.fullmatch(r"(-[WDA])(\w\w.*)", word):
            options.add((joined[1], joined[2]))
        elif word.startswith("-") or re.match(r"\w+=", word):
            name, has_value, value = word.partition("=")
            if not has_value and _TAKES_VALUE.fullmatch(name) and rest and rest[-1][:1] != "-":
                value = rest.pop()
            options.add((_SAME.get(name, name), "" if name == "--cov" else value.strip("\"'")))
            if name.endswith("FLAGS"):
                rest += reversed(value.strip("\"'").split())
        elif re.fullmatch(r"[\w./*:\[\]-]+", word):
            targets.add(word.removeprefix("./").removesuffix("...").strip("/."))
    return options, targets


def _narrower(old: set[str], new: set[str]) -> str | None:
    lost, gained = old - new, sorted(new - old)
    if "" in new or not new:
        return None
    for target in gained[:200]:
        within = target.startswith(tuple(f"{path}{sign}" for path in lost for sign in ("/", "::")))
        if within or "" in lost or (not old and re.search(r"/.*\.\w+$|::|^test_", target)):
            return f"now covers only {quoted(target)}"
    return f"no longer covers {quoted(min(lost))}" if lost and not gained else None
