"""`dus config list`, `get`, `set` and `unset`."""

import json
from argparse import Namespace
from functools import reduce
from pathlib import Path
from typing import Any

from msgspec import inspect

from duscode.actors.drivers.notifications.channels import Channel
from duscode.cli.terminal import Line, say, show, show_json, table
from duscode.cli.workspace import Workspace, workspace_if_any
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places
from duscode.protocol.project import require_own_files
from duscode.protocol.settings import Lead, Sandbox, Settings
from duscode.protocol.settings_files import (
    REPLACED_WHOLE,
    URL_KEYS,
    Document,
    Layer,
    flattened,
    in_full,
    load_settings,
    project_file,
    user_file,
    write_setting,
)
from duscode.protocol.settings_keys import Key, every_key, find_key, is_owner_only
from duscode.protocol.wording import listed

_MOST_HINTS = 4
_WHERE: dict[Layer, tuple[str, str]] = {
    "user": ("in your file for all projects", " --user"),
    "project": ("in the project's file", " --project"),
    "private": ("for you in this project", ""),
}
"""In words, and as the flag that changes it."""


def listing(options: Namespace) -> int:
    values, origins = _shown(options)
    if options.json:
        show_json(values)
        return 0
    rows: list[Line] = [
        [key, (origins.get(key, "default"), "dim"), json.dumps(value, ensure_ascii=False)]
        for key, value in flattened(values)
    ]
    show(table(rows) or [["That file sets nothing."]])
    return 0


def get(options: Namespace) -> int:
    path, (values, _) = _known(options.key).path, _shown(options)
    if not (options.user or options.project) and len(path) > 1:
        switched = {"lead": Lead(), "sandbox": Sandbox()}
        values |= {k: in_full(v) for k, v in switched.items() if isinstance(values[k], bool)}
    try:
        value = reduce(lambda group, name: group[name], path, values)
    except (KeyError, TypeError):
        raise UsageError(f"`{options.key}` is not set. `dus config` lists what is.") from None
    show([[value]]) if isinstance(value, str) and not options.json else show_json(value)
    return 0


def change(options: Namespace) -> int:
    key: str = options.key
    value = None if options.value is None else _value_of(_known(key), options.value)
    layer = _layer(options)
    workspace = workspace_if_any() if options.user else Workspace()
    if workspace and layer == "project":
        require_own_files(workspace.project)
    checks = _checks_in_effect(workspace) if key.startswith("checks.") and value else []
    path, changed = _write(workspace, layer, key, value)
    if not changed:
        _known(key)
    say(f"Saved in {path}." if changed else f"`{key}` is not set {_WHERE[layer][0]}.")
    if not workspace:
        return 0
    workspace.reload_settings()
    if checks and (gone := set(checks).difference(_checks_in_effect(workspace))):
        say(f"`checks` is replaced whole, so this no longer runs: {listed(sorted(gone))}.")
    _tell_what_overrules(workspace, layer, key, was_set=value is not None)
    _tell_the_actors(workspace, key)
    return 0


def _layer(options: Namespace) -> Layer:
    if options.user and options.project:  # One before the action, and one after it.
        raise UsageError("Give --user or --project, not both.")
    return "user" if options.user else "project" if options.project else "private"


def _known(key: str) -> Key:
    if found := find_key(key):
        return found
    names = [str(each) for each in every_key()]
    holding = [f"`{name}`" for name in names if key.casefold() in name.casefold()]
    hint = f" Did you mean {' or '.join(holding)}?" if 0 < len(holding) <= _MOST_HINTS else ""
    hint = hint or suggest(key, names) or " `dus config` lists them."
    raise UsageError(f"`{key}` is not a setting.{hint}")


def _shown(options: Namespace) -> tuple[Document, dict[str, str]]:
    """The values, and for each key that is not at its default, where its value comes from."""
    workspace = Workspace() if options.project else workspace_if_any()
    if workspace:
        settings = workspace.settings
        layers = load_settings(workspace.places, workspace.project.checkout).layers
    else:
        settings, _, layers = load_settings(Places.of_no_project(), shared={})
    if (layer := _layer(options)) != "private":
        values = layers[layer]
        return _without_urls(values), {key: layer for key, _ in flattened(values)}
    origins: dict[str, str] = {key: name for name in layers for key, _ in flattened(layers[name])}
    detected = _detected(workspace) if workspace else {}
    origins |= {key: "detected" for key, _ in flattened(detected)}
    return _without_urls(_spelled_out(settings) | detected), origins


def _spelled_out(settings: Settings) -> Document:
    lead = Lead() if settings.lead is True else settings.lead
    return {**in_full(settings), "mode": settings.mode or "ask", "lead": in_full(lead)}


def _detected(workspace: Workspace) -> Document:
    if not workspace.admission.git.resolve("HEAD"):
        return {}
    recipe = workspace.admission.recipe("HEAD")
    found = {"checks": recipe.checks, "setup": recipe.setup}
    return {k: v for k, v in found.items() if v and getattr(workspace.settings, k) is None}


def _without_urls(values: Document) -> Document:
    """They are keys, so only their kinds are shown."""

    def hidden(value: Any) -> Any:
        return f"{Channel(value).scheme}://…" if isinstance(value, str) else [*map(hidden, value)]

    for group, name in (key.split(".") for key in URL_KEYS):
        if value := values.get(group, {}).get(name):
            values[group][name] = hidden(value)
    return values


def _value_of(key: Key, text: str) -> object:
    """By the key's type: `true` may be a command, and one item may stand for a list."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    lists = [kind for kind in key.kinds if isinstance(kind, inspect.VarTupleType)]
    as_text = value if isinstance(value, str | None) else text
    if key.takes(inspect.StrType):
        value = value if (lists or key.is_group) and isinstance(value, list | dict) else as_text
    elif lists and not isinstance(value, list | None):
        value = [as_text if isinstance(lists[0].item_type, inspect.StrType) else value]
    try:
        json.dumps([key.path, value], ensure_ascii=False).encode()
    except UnicodeError:
        raise UsageError(f"`{key}` was not changed, since that is not UTF-8 text.") from None
    if str(key) in URL_KEYS and value is not None:
        from duscode.cli.client.channels import require_usable  # Slow to import.

        require_usable(str(key), value)
    return value


def _write(workspace: Workspace | None, layer: Layer, key: str, value: object) -> tuple[Path, bool]:
    if layer == "project" and workspace:
        keys = [name for name, _ in flattened({key: value})] if value is not None else []
        if any(map(is_owner_only, keys)):
            raise UsageError(f"A project's file cannot set `{key}`. Leave out --project.")
        path = project_file(workspace.project.checkout)
    else:
        path = user_file(workspace.places if workspace else Places.of_no_project())
    section = workspace.places if workspace and layer == "private" else None
    return path, write_setting(path, key, value, section)


def _checks_in_effect(workspace: Workspace | None) -> list[str]:
    if not workspace:
        return []
    if workspace.settings.checks:
        return list(workspace.settings.checks)
    found = _detected(workspace)
    return [*found.get("checks", ()), *(["the detected set-up"] if "setup" in found else [])]


def _tell_what_overrules(workspace: Workspace, layer: Layer, key: str, *, was_set: bool) -> None:
    """After `set`, a file that lies over this one; after `unset`, any other that has the key."""
    try:
        layers = load_settings(workspace.places, workspace.project.checkout).layers
    except UsageError as error:
        say(f"The settings still have a fault. {error}")
        return
    order, group = list(layers), key.partition(".")[0]
    key = group if was_set and group in REPLACED_WHOLE else key
    for other in reversed(order[order.index(layer) + 1 :] if was_set else order):
        if any(f"{name}.".startswith(f"{key}.") for name, _ in flattened(layers[other])):
            where, flag = _WHERE[other]
            undo = f"`dus config unset {key}{flag}` takes that out"
            say(f"`{key}` is also set {where}, which is in effect. {undo}.")
            return


def _tell_the_actors(workspace: Workspace, key: str) -> None:
    if key.startswith("notify"):
        from duscode.cli.client.channels import tell_inbox

        tell_inbox()
    if key.startswith("localCi"):
        from duscode.cli.client.local_ci import rouse

        rouse(workspace)
