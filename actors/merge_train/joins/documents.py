"""Checks on a whole joined file, in the formats that can be parsed here."""

import ast
import json
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from duscode.actors.merge_train.joins.hunks import Refusal, Sides
from duscode.actors.merge_train.joins.rules import one_name_twice
from duscode.protocol.documents import load_toml

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?![\w.+:/-])[^;#]*(;[^#]*)?")
_DEPENDENCIES = re.compile(r"dependenc|requires")
_MANIFEST = re.compile(r".*\.(json|toml)|(.*/)?(go\.mod|requirements(/?[^/]*)\.(txt|in))")


def is_manifest(path: str) -> bool:
    """Whether one key could be added twice here, far enough apart for git to see no conflict."""
    return bool(_MANIFEST.fullmatch(path))


def refuse_broken(path: str, sides: Sides[str], joined: str) -> None:
    """Raises `Refusal` if the join broke the syntax or repeats a key, where neither side did."""
    ours, theirs = repeats(path, sides.ours), repeats(path, sides.theirs)
    if ours is None or theirs is None:
        return
    found = repeats(path, joined)
    if found is None:
        raise Refusal("with both sides' additions the file no longer parses")
    if new := found - ours - theirs:
        raise Refusal(one_name_twice(min(new)))


def repeats(path: str, text: str) -> set[str] | None:
    """The keys that one scope holds more than once, or None if the text does not parse."""
    try:
        return set(_reader(path)(text))
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return None


def _reader(path: str) -> Callable[[str], Iterable[str]]:
    by_suffix = {".json": _json, ".toml": _toml, ".py": _python, ".pyi": _python}
    if reader := by_suffix.get(posixpath.splitext(path)[1]):
        return reader
    if posixpath.basename(path) == "go.mod":
        return lambda text: _twice(re.findall(r"(?m)^(?:require |\t)(\S+) v\S+(?: //.*)?$", text))
    return lambda text: _requirements(text.split("\n") if is_manifest(path) else ())


def _json(text: str) -> list[str]:
    found: list[str] = []
    json.loads(text, object_pairs_hook=lambda pairs: found.extend(_twice(k for k, _ in pairs)))
    return found


def _toml(text: str) -> Iterator[str]:
    def walk(where: str, value: object) -> Iterator[str]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from walk(f"{where}.{key}", inner)
        elif isinstance(value, list) and _DEPENDENCIES.search(where):
            yield from _requirements(item for item in value if isinstance(item, str))

    return walk("", load_toml(text))


def _requirements(lines: Iterable[str]) -> list[str]:
    """One package may be listed once for each environment marker."""
    found = filter(None, map(_REQUIREMENT.match, lines))
    return _twice(re.sub(r"[-_.]+", "-", m[1].lower()) + (m[2] or "").rstrip() for m in found)


def _python(text: str) -> Iterator[str]:
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text.encode(errors="surrogateescape"))
    for node in ast.walk(module):
        if isinstance(node, ast.Module | ast.ClassDef):
            kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
            yield from _twice(n.name for n in node.body if isinstance(n, kinds) and _claims(n))
        elif isinstance(node, ast.Dict):
            yield from _twice(repr(k.value) for k in node.keys if isinstance(k, ast.Constant))


def _claims(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    """Overloads, setters and registered variants share their name on purpose."""
    decorators = " ".join(map(ast.unparse, node.decorator_list))
    return node.name != "_" and not re.search(r"overload|\.(setter|deleter|register)", decorators)


def _twice(keys: Iterable[str]) -> list[str]:
    return [key for key, count in Counter(keys).items() if count > 1]
