"""Starts an agent in the sandbox, with the network and its own login, and with no API key."""

import contextlib
import secrets
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

from duscode.actors.drivers.acp.presets import FOLDERS, Preset, find_program
from duscode.actors.drivers.models.endpoints import VENDORS
from duscode.actors.drivers.sandbox.guest import Guest
from duscode.actors.drivers.sandbox.keys import user_folder
from duscode.actors.drivers.sandbox.rules import setting_path
from duscode.actors.drivers.shell.shell import Job, Shell
from duscode.protocol.terms import Terms

_OTHER_MODEL_KEYS = ("ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "OPENCODE_API_KEY")


def launch(
    preset: Preset,
    shell: Shell,
    terms: Terms,
    environment: Mapping[str, str],
    *,
    log: Path,
    tools: Path,
    changes_copy: bool,
) -> tuple[Job, socket.socket]:
    """`tools` is the folder with the socket on which it is offered Duscode's tools."""
    login, settings = (
        tuple(_path(value, terms, environment) for value in values)
        for values in (preset.login, preset.settings)
    )
    for path in (*login, *settings):
        # It would make these at its first start, but cannot from inside the sandbox.
        if not path.suffix and not path.exists() and set(login).isdisjoint(path.parents):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in preset.blanks.items():
        with contextlib.suppress(OSError), _path(name, terms, environment).open("x") as file:
            file.write(content)
    guest = Guest((*login, tools), (*settings, Path(sys.base_prefix)), changes_copy)
    program = find_program(preset.command[0], environment) or preset.command[0]
    # `sandbox.passEnv` may let a model's key through for tests, and the agent would bill it.
    unset = [word for name in _model_keys(terms) for word in ("-u", name)]
    command = ["env", *unset, program, *preset.command[1:]]
    return shell.connect(command, log=log, variables=_variables(preset, environment), guest=guest)


def _path(value: str, terms: Terms, environment: Mapping[str, str]) -> Path:
    first, _, rest = value.partition("/")
    if first in FOLDERS:
        return user_folder(environment, first[1:], FOLDERS[first]) / rest
    return setting_path(value, terms, environment)


def _model_keys(terms: Terms) -> list[str]:
    own = [provider.key_env for provider in terms.settings.providers.values() if provider.key_env]
    vendors = [name for vendor in VENDORS.values() for name in vendor.key_variables]
    return [*vendors, *_OTHER_MODEL_KEYS, *own]


def _variables(preset: Preset, environment: Mapping[str, str]) -> dict[str, str]:
    login = {name: environment[name] for name in preset.login_variables if name in environment}
    password = {preset.password_variable: secrets.token_hex()} if preset.password_variable else {}
    return preset.variables | login | password
