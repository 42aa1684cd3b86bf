"""`dus config`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from duscode.actors.drivers.notifications.channels import Channel
from duscode.cli.terminal import Line, say, show, show_json, table
from duscode.cli.workspace import Workspace
from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places
from duscode.protocol.settings import OWNER_ONLY_KEYS, Lead, Sandbox, Settings
from duscode.protocol.settings_files import (
    URL_KEYS,
    flattened,
    in_full,
    load_settings,
    project_file,
    user_file,
    write_private,
    write_setting,
)

_TEXT_KEYS = (
    "checks.",
    "quickChecks.",
    "releaseChecks.",
    "setup",
    "defaultBranch",
    "envFile",
    "worktrees.root",
)


def config(options: Namespace) -> int:
    if options.action in ("login", "logout"):
        from duscode.cli.commands.login import login, logout  # Slow to import.

        if options.value is not None or options.project:
            raise UsageError(
                f"`dus config {options.action}` takes only a host. A token is typed at the prompt "
                "or piped in, which keeps it out of your shell's history."
            )
        return (login if options.action == "login" else logout)(options.key)
    if options.action != "list" and not options.key:
        raise UsageError(f"Name a key, as in `dus config {options.action} workers.maxConcurrent`.")
    if (options.action == "set") != (options.value is not None):
        raise UsageError("Only `set` takes a value, as in `dus config set mode auto`.")
    if options.action in ("set", "unset"):
        say(f"Saved in {_write(options)}.")
        if options.key.startswith("notify"):
            from duscode.cli.client.channels import tell_inbox

            tell_inbox()
        if options.key.startswith("localCi") and not options.user:
            from duscode.cli.client.local_ci import rouse

            rouse(Workspace())
        return 0
    values, origins = _in_effect(Workspace())
    if options.action == "get":
        value = _lookup(values, options.key)
        show([[value]]) if isinstance(value, str) and not options.json else show_json(value)
    elif options.json:
        show_json(values)
    else:
        rows: list[Line] = [
            [key, (origins.get(key, "default"), "dim"), json.dumps(value, ensure_ascii=False)]
            for key, value in flattened(values)
        ]
        show(table(rows))
    return 0


def _in_effect(workspace: Workspace) -> tuple[dict[str, Any], dict[str, str]]:
    """The values, and for each key that is not at its default, where its value comes from."""
    values: dict[str, Any] = in_full(workspace.settings)
    document = load_settings(workspace.places, workspace.project.checkout).document
    origins = {key: "set" for key, _ in flattened(document)}
    if workspace.admission.git.resolve("HEAD"):
        recipe = workspace.admission.recipe("HEAD")
        found = {"checks": recipe.checks, "setup": recipe.setup}
        found = {key: value for key, value in found.items() if values[key] is None and value}
        origins |= {key: "detected" for key, _ in flattened(found)}
        values |= found
    values["mode"] = values["mode"] or "ask"
    values["lead"] = in_full(Lead()) if values["lead"] is True else values["lead"]
    values["notify"]["urls"] = [f"{Channel(url).scheme}://…" for url in values["notify"]["urls"]]
    address = values["feedback"]["sendTo"]
    values["feedback"]["sendTo"] = address and f"{Channel(address).scheme}://…"
    return values, origins


def _lookup(values: Any, key: str) -> Any:
    for part in key.split("."):
        if not isinstance(values, dict) or part not in values:
            known = dict(flattened(in_full(Settings(lead=Lead(), sandbox=Sandbox()))))
            hint = suggest(key, known) or " `dus config` lists them."
            raise UsageError(f"`{key}` is not a setting in effect.{hint}")
        values = values[part]
    return values


def _write(options: Namespace) -> Path:
    key, value = options.key, _parsed(options.key, options.value)
    if key in URL_KEYS and value is not None:
        from duscode.cli.client.channels import usable  # Slow to import.

        value = usable(key, value)
    if options.user:
        return write_setting(user_file(Places.of(Path(), Path())), key, value)
    workspace = Workspace()
    if not options.project:
        return write_private(workspace.places, key, value)
    keys = [name for name, _ in flattened({key: value})] if value is not None else []
    if any(f"{name}.".startswith(f"{own}.") for name in keys for own in OWNER_ONLY_KEYS):
        raise UsageError(f"A project's file cannot set `{key}`. Leave out --project.")
    return write_setting(project_file(workspace.project.checkout), key, value)


def _parsed(key: str, text: str | None) -> object:
    """A command stays text even where it reads as JSON, as `true` does."""
    if text is None or key.startswith(_TEXT_KEYS):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text
