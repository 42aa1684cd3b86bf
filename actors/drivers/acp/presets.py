"""How each known agent is started, where its login lies, and how it is made to ask first."""

import json
import os
import shlex
import shutil
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import AgentSettings, Settings


class Preset(Struct, frozen=True):
    """A path may start with `~`, or with one of the variables in `FOLDERS`."""

    title: str
    command: tuple[str, ...]
    install: str = "Install it, or correct its command under `agents` in your settings."
    sign_in: str = "Sign in to it"
    companion: str = ""
    """A program whose presence shows that the owner has this agent, though not its adapter."""
    login: tuple[str, ...] = ()
    """What it may write: its login, and the sessions that it keeps beside it."""
    settings: tuple[str, ...] = ()
    """What it may only read. A change there would run code when the owner next uses it."""
    blanks: dict[str, str] = {}
    """Settings files that are made if they are missing, since the agent is not to make them."""
    login_variables: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    password_variable: str = ""
    """Guards a port that it opens."""
    asking_mode: str = ""
    """The session mode in which it asks before it changes anything."""
    unasking_mode: str = ""
    """Turns off a sandbox of its own, which may not start inside Duscode's. For Auto mode."""
    session_options: dict[str, Any] = {}


FOLDERS = {
    "$CLAUDE_CONFIG_DIR": ".claude",
    "$CODEX_HOME": ".codex",
    "$XDG_CONFIG_HOME": ".config",
    "$XDG_DATA_HOME": ".local/share",
    "$XDG_STATE_HOME": ".local/state",
}
"""Each with its default, beneath the home folder."""


def _inside(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


PRESETS = {
    "claude": Preset(
        "Claude Code",
        ("claude-agent-acp",),
        "Run `npm install -g @agentclientprotocol/claude-agent-acp`.",
        "Run `claude` and sign in",
        companion="claude",
        login=("$CLAUDE_CONFIG_DIR",),
        settings=(
            "~/.claude.json",
            *_inside("$CLAUDE_CONFIG_DIR", "settings.json .claude.json CLAUDE.md rules local"),
            *_inside("$CLAUDE_CONFIG_DIR", "hooks plugins commands agents skills"),
        ),
        blanks={"$CLAUDE_CONFIG_DIR/settings.json": "{}\n"},
        login_variables=("CLAUDE_CODE_OAUTH_TOKEN",),
        variables={"DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        asking_mode="default",
        # A copy's own settings could allow commands, and a worker can write them.
        session_options={"claudeCode": {"options": {"settingSources": ["user"]}}},
    ),
    "codex": Preset(
        "Codex",
        ("codex-acp",),
        "Run `npm install -g @agentclientprotocol/codex-acp`.",
        "Run `codex login`",
        companion="codex",
        login=("$CODEX_HOME",),
        settings=_inside("$CODEX_HOME", "config.toml hooks.json AGENTS.md rules plugins packages"),
        blanks={"$CODEX_HOME/config.toml": ""},
        variables={"INITIAL_AGENT_MODE": "read-only", "NO_BROWSER": "1"},
        asking_mode="read-only",
        unasking_mode="agent-full-access",
    ),
    "gemini": Preset(
        "Gemini CLI",
        ("gemini", "--acp"),
        "Run `npm install -g @google/gemini-cli`.",
        "Run `gemini` and sign in",
        login=("~/.gemini",),
        settings=_inside("~/.gemini", "settings.json GEMINI.md extensions commands policies"),
        blanks={"~/.gemini/settings.json": "{}\n"},
        # It starts no MCP server in a folder that it does not trust.
        variables={"NO_BROWSER": "1", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        asking_mode="default",
    ),
    "opencode": Preset(
        "opencode",
        ("opencode", "acp"),
        "Run `npm install -g opencode-ai`.",
        "Run `opencode auth login`",
        login=(
            "$XDG_DATA_HOME/opencode",
            "$XDG_DATA_HOME/opencode/auth.json",
            "$XDG_STATE_HOME/opencode",
        ),
        settings=("$XDG_CONFIG_HOME/opencode", "$XDG_DATA_HOME/opencode/bin"),
        blanks={"$XDG_CONFIG_HOME/opencode/.gitignore": "node_modules\n"},
        variables={
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_PERMISSION": json.dumps(
                # Its subagents' requests for permission do not reach an ACP client.
                {"edit": "ask", "bash": "ask", "webfetch": "ask", "task": "deny"}
            ),
        },
        password_variable="OPENCODE_SERVER_PASSWORD",
    ),
}


def agent_names(settings: Settings) -> list[str]:
    return [*(PRESETS | settings.agents)]


def preset_for(name: str, settings: Settings) -> Preset:
    """A known agent, with what the owner's settings add. Raises `UsageError` for any other name."""
    if (own := settings.agents.get(name)) is None:
        if name in PRESETS:
            return PRESETS[name]
        known = ["built-in", *agent_names(settings)]
        raise UsageError(
            f"The engine `{name}` is not known.{suggest(name, known)} Use one of "
            f"{', '.join(known)}, or give its ACP command: `dus config set agents.{name} COMMAND`."
        )
    own = own if isinstance(own, AgentSettings) else AgentSettings(own)
    command = words_of(own.command, f"agents.{name}")
    by_program = {preset.command[0]: preset for preset in PRESETS.values()}
    known_as = PRESETS.get(name) or by_program.get(os.path.basename(command[0]))
    preset = known_as or Preset(name, command)
    return replace(preset, command=command, login=(*preset.login, *own.login))


def words_of(command: str | tuple[str, ...], setting: str) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(command)) if isinstance(command, str) else command
    except ValueError as error:
        raise UsageError(f"`{setting}` is not a command: {error}. Correct it.") from None
    if not words:
        raise UsageError(f"`{setting}` is empty. Give the command that starts it.")
    return words


def find_program(name: str, environment: Mapping[str, str]) -> str | None:
    """Relative paths are passed over: they would lead into a copy."""
    path = ":".join(filter(os.path.isabs, environment.get("PATH", os.defpath).split(":")))
    found = shutil.which(os.path.expanduser(name), path=path)
    return found if found and os.path.isabs(found) else None
