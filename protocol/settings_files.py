"""Reads and writes the settings files: the user's, the project's, and the user's for a project."""

import copy
import functools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from duscode.protocol.documents import convert, read_document
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places
from duscode.protocol.settings import OWNER_ONLY_KEYS, PATTERNS_IN_WORDS, Settings

Document = dict[str, Any]
Layer = Literal["user", "project", "private"]
PROJECT_FILE = ".duscode/config.json"
URL_KEYS = ("notify.urls", "feedback.sendTo")
"""Their values are keys."""
REPLACED_WHOLE = ("checks", "quickChecks", "releaseChecks")


class Loaded(NamedTuple):
    settings: Settings
    notes: list[str]
    """One for each key that was ignored."""
    layers: dict[Layer, Document]
    """What each file sets, lowest first."""


def user_file(places: Places) -> Path:
    return Path(places.user_config, "config.json")


def project_file(checkout: Path | str) -> Path:
    return Path(checkout, PROJECT_FILE)


def project_document(places: Places, checkout: Path | None) -> Document:
    """A worktree with no file of its own takes the main checkout's."""
    own = project_file(checkout or places.root)
    return _read(own if own.exists() else project_file(places.root))


def without_owner_only(document: Document) -> Document:
    rest = copy.deepcopy(document)
    for key in OWNER_ONLY_KEYS:
        _take(rest, key.split("."))
    return rest


def load_settings(
    places: Places, checkout: Path | None = None, shared: Document | None = None
) -> Loaded:
    """The project's file lies over the user's, and the user's private settings over both.

    `shared` stands in for the project's file.
    """
    user = _read(user_file(places))
    private = _private_section(user, places, user_file(places))
    del user["projects"]
    shared_file = project_file(checkout or places.root)
    shared = project_document(places, checkout) if shared is None else copy.deepcopy(shared)
    notes = [
        f"{shared_file} sets `{key}`, which is ignored: a project's file cannot widen what Dus "
        f"may do. To use it here, run `dus config set {key} VALUE`."
        for key in OWNER_ONLY_KEYS
        if _take(shared, key.split(".")) is not None
    ]
    _as_settings(user, user_file(places))
    _as_settings(shared, shared_file)
    layers: dict[Layer, Document] = {"user": user, "project": shared, "private": private}
    merged = functools.reduce(_lay_over, layers.values())
    # Only the private layer is left to be at fault. It may amend an entry of the user's.
    settings = _as_settings(merged, f"{user_file(places)}, under `projects`")
    return Loaded(settings, notes, layers)


def owners_settings(places: Places) -> Settings:
    """With no project's file."""
    return load_settings(places, shared={}).settings


def load_project_settings(checkout: Path) -> Settings:
    """The project's own file and no other."""
    return _as_settings(_read(project_file(checkout)), project_file(checkout))


def write_private(places: Places, key: str, value: object) -> bool:
    """Set a key for this user in this project, as `write_setting` does."""
    return write_setting(user_file(places), key, value, section=places)


def write_setting(path: Path, key: str, value: object, section: Places | None = None) -> bool:
    """None takes the key out. Nothing is written unless the result is valid.

    False if there was nothing to take out.
    """
    from filelock import FileLock  # Slow to import, and only writers need them.

    from duscode.protocol.settings_keys import find_key

    parts = found.path if (found := find_key(key)) else key.split(".")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with FileLock(lock):
        try:
            document = _read(path)
            settings = _private_section(document, section, path) if section else document
            was_valid = _problem_in(document, settings, path) is None
            if value is not None:
                _put(settings, parts, value)
            elif _take(settings, parts) is None:
                return False
            # A file with several faults is mended by taking out one key after another.
            if (value is not None or was_valid) and (why := _problem_in(document, settings, path)):
                raise UsageError(f"`{key}` was not changed. {why}")
            _replace(path, document)
        finally:
            lock.unlink(missing_ok=True)  # It would show in the project's `git status`.
    return True


def flattened(document: Document, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def in_full(value: object) -> Any:
    """Settings as a document, defaults included, with whole numbers as people write them."""
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.fields(value)
        return {field.encode_name: in_full(getattr(value, field.name)) for field in fields}
    if isinstance(value, dict):
        return {key: in_full(inner) for key, inner in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_settings(document: Document, source: object) -> Settings:
    try:
        return convert(document, Settings, source)
    except UsageError as error:
        problem = str(error)
    for pattern, words in PATTERNS_IN_WORDS.items():
        problem = problem.replace(f"`str` matching regex {pattern!r}", words)
    raise UsageError(problem)


def _problem_in(document: Document, section: Document, path: Path) -> UsageError | None:
    everywhere = {key: value for key, value in document.items() if key != "projects"}
    try:
        _as_settings(everywhere if section is document else _lay_over(everywhere, section), path)
    except UsageError as problem:
        return problem
    return None


def _replace(path: Path, document: Document) -> None:
    """Whole or not at all. A file that holds keys becomes readable by its owner alone."""
    holds_keys = any(key.endswith(URL_KEYS) for key, _ in flattened(document))
    mode = path.stat().st_mode if path.exists() else 0o644
    text = json.dumps({"version": 1, **document}, indent=2, ensure_ascii=False)
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.touch(0o600)
        draft.write_text(text + "\n", encoding="utf-8")
        draft.chmod(mode & 0o700 if holds_keys else mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read(path: Path) -> Document:
    """A link that leads nowhere is an error: the settings that the owner meant are not there."""
    return read_document(path) if os.path.lexists(path) else {}


def _private_section(user: Document, places: Places, path: Path) -> Document:
    projects = user.setdefault("projects", {})
    if not isinstance(projects, dict) or not all(
        isinstance(section, dict) and name.startswith(("/", "~")) and "\0" not in name
        for name, section in projects.items()
    ):
        raise UsageError(f"{path}: `projects` must map each project's full path to its settings.")
    here = (name for name in projects if os.path.realpath(os.path.expanduser(name)) == places.root)
    section: Document = projects.setdefault(next(here, places.root), {})
    return section


def _lay_over(below: Document, above: Document) -> Document:
    merged = dict(below)
    for key, value in above.items():
        both = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _lay_over(below[key], value) if both and key not in REPLACED_WHOLE else value
    return merged


def _take(document: Document, parts: Sequence[str]) -> object:
    first, *rest = parts
    if not rest:
        return document.pop(first, None)
    inner = document.get(first)
    taken = _take(inner, rest) if isinstance(inner, dict) else None
    if taken is not None and not inner:
        del document[first]
    return taken


def _put(document: Document, parts: Sequence[str], value: object) -> None:
    *sections, name = parts
    for section in sections:
        if not isinstance(document.get(section), dict):
            document[section] = {}
        document = document[section]
    document[name] = value
