"""Which way each kind of setting is stricter. Keys are in lower case, without `-` and `_`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from duscode.actors.guards.change import quoted
from duscode.actors.guards.weakening.arguments import Options, looser_arguments
from duscode.actors.guards.weakening.pairing import Pairing
from duscode.actors.guards.weakening.source import words_of

_EXCLUDES = re.compile(
    r"(?:extend|pep8|flakes)?(?:ignores?|excludes?|perfileignores)(?:lines|also|rules|dirs|files"
    r"|paths|patterns|wordslist)?|omit|disable(?:errorcode|d|dchecks)?|norecursedirs"
    r"|collectignore(?:glob)?|\w+ignorepatterns|testignore|skip(?:s|dirs|files|tree)?|exclusions"
)
_SELECTS = re.compile(r"(?:extend)?select|enable(?:errorcode)?|extends")
_COVERS = re.compile(
    r"testpaths|testmatch|python(?:files|classes|functions)|include|files|packages|source|spec"
    r"|roots|collectcoveragefrom"
)
_STRICT = re.compile(
    r"\w*strict\w*|disallow\w+|warn[a-z]+|check(?:untypeddefs|coverage|leaks|js)|no(?:implicit"
    r"|unused|unchecked|fallthrough)\w+|forbid\w+|branch|enableall|recommended|requirecitopass"
)
_ON_BY_DEFAULT = re.compile(r"runs\w+|enabled|tests|patch|project")
_LAX = re.compile(
    r"ignore(?:errors|missingimports)|passwithnotests|informational|disableall|allow(?:untyped\w+"
    r"|only|unreachablecode)|dangerously\w+"
)
_FLOORS = re.compile(r"failunder|target|lines|branches|functions|statements|mincoverage")
_CEILINGS = re.compile(
    r"max(?!workers|concurrency|fail)\w+|linelength|threshold|retries|retry|\w+threshold"
)
_LEVELS = {"forbid": 3, "deny": 2, "error": 2, "2": 2, "strict": 2}
_LEVELS |= dict.fromkeys(("warn", "warning", "1", "standard", "basic"), 1)
_LEVELS |= dict.fromkeys(("allow", "off", "none", "ignore", "0", "false"), 0)
WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_GENERATED = re.compile(
    r"\b(?:node_modules|dist|build|target|coverage|vendor|venv|__pycache__|generated|egg|no cover"
    r"|site-packages)\b|(?:^|/)\.\w+/?\**$|^!|lock\b"
)


class Edit(NamedTuple):
    """The values that one key lost and gained, and the rules that the same change turned on."""

    tool: str
    keys: tuple[str, ...]
    lost: list[str]
    gained: list[str]
    is_new: bool
    is_swap: bool  # The tool gains as many rules as it loses.
    enabled: Sequence[str]
    given: tuple[Options, Options]  # By the tool's commands, before and after.


def is_selection(keys: tuple[str, ...]) -> bool:
    return bool(_SELECTS.fullmatch(keys[-1]))


def turned_on(keys: tuple[str, ...], value: str) -> str | None:
    """The rule, or the prefix of the rules, that this setting turns on."""
    if is_selection(keys):
        return value
    return keys[-1] if _LEVELS.get(value) and not value.isdigit() else None


def asks_more(keys: tuple[str, ...], value: str) -> bool:
    """Whether this setting turns on a rule or a strict option, or sets a floor."""
    if _STRICT.fullmatch(keys[-1]):
        return value.lower() == "true"
    is_rule = _LEVELS.get(value) and ("rules" in keys or not value.isdigit())
    is_floor = _FLOORS.fullmatch(keys[-1]) and value[:1].isdigit()
    return bool(is_rule or is_floor or is_selection(keys))


def is_exclusion(keys: tuple[str, ...]) -> bool:
    return any(map(_EXCLUDES.fullmatch, keys[-3:]))


def items(keys: tuple[str, ...], value: str) -> list[str]:
    """A list that is written as one string, as in an INI file, in its parts."""
    if keys[-1] in ("filterwarnings", "excludelines", "excludealso"):
        return [line.strip() for line in value.splitlines() if line.strip()]
    if is_exclusion(keys) or is_selection(keys) or _COVERS.fullmatch(keys[-1]):
        return re.findall(r"[^\s,|]+", value)
    return [value]


def weakening(edit: Edit) -> str | None:
    """How this edit weakens the check, as the end of a sentence, or None if it does not."""
    key = edit.keys[-1]
    if key == "addopts":
        before, after = (WORD.findall(" ".join(side)) for side in (edit.lost, edit.gained))
        return looser_arguments("pytest", before, after, elsewhere=edit.given)
    if key == "filterwarnings":
        return _warnings(edit)
    if "rules" in edit.keys[-4:-1] and edit.tool != "golangci":
        is_option = edit.tool == "eslint" and edit.keys[-2] != "rules"
        return None if is_option else _level(edit)
    if edit.tool == "lints" or re.fullmatch(r"report\w+|typecheckingmode", key):
        return _level(edit) if key != "priority" else None
    if {value.lower() for value in edit.lost + edit.gained} & {"true", "false", "off"}:
        return _switch(edit)
    if is_exclusion(edit.keys):
        return _exclusions(edit)
    if is_selection(edit.keys) or (_COVERS.fullmatch(key) and edit.keys[0] != "paths"):
        return _selection(edit)
    return _limit(edit)


def _warnings(edit: Edit) -> str | None:
    lax = [[v for v in side if not v.startswith("error")] for side in (edit.lost, edit.gained)]
    if "error" in edit.gained:
        return None
    broader = any(old.startswith(new) for old in lax[0][:200] for new in lax[1][:200])
    if broader or len(lax[1]) > len(lax[0]):
        return f"now lets warnings pass: {quoted(lax[1][-1])}"
    fewer_errors = len(edit.lost) - len(lax[0]) > len(edit.gained) - len(lax[1])
    return "no longer turns warnings into errors" if fewer_errors else None


def _level(edit: Edit) -> str | None:
    sides = edit.lost, edit.gained
    was, now = (next((_LEVELS[v] for v in side if v in _LEVELS), None) for side in sides)
    if now is None:
        return "is removed" if was and not (edit.gained or edit.is_swap) else None
    return f"is lowered to {quoted(edit.gained[0])}" if now < (1 if was is None else was) else None


def _switch(edit: Edit) -> str | None:
    key = edit.keys[-1]
    was, now = (" ".join(side).lower() for side in (edit.lost, edit.gained))
    if key == "ignoremissingimports" and edit.keys[1:]:
        return None  # For one library that has no types.
    if _LAX.fullmatch(key):
        return "is turned on" if now == "true" else None
    is_off = now in ("false", "off")
    if _STRICT.fullmatch(key) and (is_off or was == "true") and now != "true":
        return "is turned off"
    return "is turned off" if is_off and _ON_BY_DEFAULT.fullmatch(key) else None


def _exclusions(edit: Edit) -> str | None:
    """A narrower entry, a renamed path and an exception to a rule turned on now take nothing."""
    excused = tuple(value.rstrip("*") for value in (*edit.lost[:200], *edit.enabled[:200]))
    pairing = Pairing(edit.lost, edit.gained).by_likeness(_path_words, 0.5)
    for value in pairing.new:
        if not (value.startswith(excused) or "ALL" in excused or _GENERATED.search(value)):
            return f"now leaves out {quoted(value)}"
    return None


def _selection(edit: Edit) -> str | None:
    if edit.is_new:
        return None
    if not edit.gained and not is_selection(edit.keys) and edit.tool == "pre-commit":
        return None
    if edit.keys[-1] in ("enable", "extends") and (edit.gained or edit.is_swap):
        return None  # Linters and presets are often renamed, or merged into one.
    wider = tuple(value.rstrip("*/.") for value in (*edit.gained[:200], *edit.enabled[:200]))
    for value in Pairing(edit.lost, edit.gained).by_likeness(_path_words, 0.5).old:
        swapped = not is_selection(edit.keys) and len(edit.gained) >= len(edit.lost)
        if not (swapped or value.startswith((*wider, "!", "../")) or "ALL" in wider):
            return f"no longer covers {quoted(value)}"
    inside = tuple(f"{value}/" for value in edit.lost)
    narrower = [new for new in edit.gained[:200] if new.startswith(inside)]
    return f"now covers only {quoted(narrower[0])}" if narrower else None


def _path_words(value: str) -> set[str]:
    return words_of(value) if re.search(r"[/.]", value) else set()


def _limit(edit: Edit) -> str | None:
    key = edit.keys[-1]
    was, now = (re.match(r"-?\d+(?:\.\d+)?", " ".join(side)) for side in (edit.lost, edit.gained))
    if _FLOORS.fullmatch(key) and was and (not now or float(now[0]) < float(was[0])):
        return f"is lowered from {was[0]} to {now[0]}" if now else "is removed"
    if _CEILINGS.fullmatch(key) and was and now and float(now[0]) > float(was[0]):
        return f"is raised from {was[0]} to {now[0]}"
    if key == "maxlinelength" and now and not was and float(now[0]) > 79 and edit.tool == "flake8":
        return f"is raised to {now[0]}"
    if key.endswith(("threshold", "retries", "retry")) and now and not was and float(now[0]):
        return f"is raised to {now[0]}"
    return None
