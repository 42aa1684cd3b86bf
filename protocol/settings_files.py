"""Reads and writes the settings files: the user's, the project's, and the user's for a project."""

import copy
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from duscode.protocol.documents import convert, read_document
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places
from duscode.protocol.settings import OWNER_ONLY_KEYS, Settings

Document = dict[str, Any]
PROJECT_FILE = ".duscode/config.json"
URL_KEYS = ("notify.urls", "feedback.sendTo")
"""Their values are keys."""
_REPLACED_WHOLE = ("checks", "quickChecks", "releaseChecks")


class Loaded(NamedTuple):
    settings: Settings
    notes: list[str]
    """One for each key that was ignored."""
    document: Document
    """The keys that some file sets."""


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
        _take(rest, key)
    return rest


def load_settings(
    places: Places, checkout: Path | None = None, shared: Document | None = None
) -> Loaded:
    """The project's file lies over the user's, and the user's private settings over both.

    `shared` stands in for the project's file.
    """
    user = _read(user_file(places))
    private = _private_section(user, places, user_file(places))
    user.pop("projects", None)
    shared_file = project_file(checkout or places.root)
    shared = project_document(places, checkout) if shared is None else copy.deepcopy(shared)
    notes = [
        f"{shared_file} sets `{key}`, which is ignored: a project's file cannot widen what Dus "
        f"may do. To use it here, run `dus config set {key} VALUE`."
        for key in OWNER_ONLY_KEYS
        if _take(shared, key) is not None
    ]
    convert(user, Settings, user_file(places))
    convert(shared, Settings, shared_file)
    convert(private, Settings, f"{user_file(places)}, under `projects`")
    merged = _lay_over(_lay_over(user, shared), private)
    return Loaded(convert(merged, Settings, "The settings"), notes, merged)


def owners_settings(places: Places) -> Settings:
    """With no project's file."""
    return load_settings(places, shared={}).settings


def load_project_settings(checkout: Path) -> Settings:
    """The project's own file and no other."""
    return convert(_read(project_file(checkout)), Settings, project_file(checkout))


def write_private(places: Places, key: str, value: object) -> Path:
    """Set a key for this user in this project. None takes it out."""
    return write_setting(user_file(places), key, value, section=places)


def write_setting(path: Path, key: str, value: object, section: Places | None = None) -> Path:
    """Nothing is written unless the result is valid. None takes the key out."""
    from filelock import FileLock  # Slow to import, and only writers need it.

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    with FileLock(lock):
        document = _read(path)
        settings = _private_section(document, section, path) if section else document
        _take(settings, key)
        if value is not None:
            _put(settings, key, value)
            convert({k: v for k, v in settings.items() if k != "projects"}, Settings, key)
        draft = path.with_name(f".{path.name}.new")
        text = json.dumps({"version": 1, **document}, indent=2, ensure_ascii=False)
        draft.touch(0o600)
        draft.write_text(text + "\n", encoding="utf-8")
        mode = path.stat().st_mode if path.exists() else 0o644
        os.chmod(draft, mode & 0o700 if _holds_keys(document) else mode)
        draft.replace(path)
        lock.unlink(missing_ok=True)
    return path


def flattened(document: Document, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def in_full(value: object) -> Any:
    """Settings as a document, defaults included."""
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.fields(value)
        return {field.encode_name: in_full(getattr(value, field.name)) for field in fields}
    if isinstance(value, dict):
        return {key: in_full(inner) for key, inner in value.items()}
    return value


def _holds_keys(document: Document) -> bool:
    return any(key.endswith(URL_KEYS) for key, _ in flattened(document))


def _read(path: Path) -> Document:
    return read_document(path) if path.exists() else {}


def _private_section(user: Document, places: Places, path: Path) -> Document:
    projects = user.setdefault("projects", {})
    if not isinstance(projects, dict) or not all(isinstance(p, dict) for p in projects.values()):
        raise UsageError(f"{path}: `projects` must map each project's path to its settings.")
    here = (name for name in projects if os.path.realpath(os.path.expanduser(name)) == places.root)
    section: Document = projects.setdefault(next(here, places.root), {})
    return section


def _lay_over(below: Document, above: Document) -> Document:
    merged = dict(below)
    for key, value in above.items():
        both = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _lay_over(below[key], value) if both and key not in _REPLACED_WHOLE else value
    return merged


def _take(document: Document, key: str) -> object:
    first, _, rest = key.partition(".")
    if not rest:
        return document.pop(first, None)
    inner = document.get(first)
    taken = _take(inner, rest) if isinstance(inner, dict) else None
    if taken is not None and not inner:
        del document[first]
    return taken


def _put(document: Document, key: str, value: object) -> None:
    *sections, name = key.split(".")
    for section in sections:
        if not isinstance(document.get(section), dict):
            document[section] = {}
        document = document[section]
    document[name] = value
