"""Where keys are kept on a developer's machine."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_IN_HOME = """
    .ssh .gnupg .password-store .pki .netrc .authinfo .authinfo.gpg .git-credentials .pgpass .my.cnf
    .mylogin.cnf .env .envrc .secrets .Xauthority .aws .azure .oci .kube .docker .boto .s3cfg
    .vault-token .terraformrc .terraform.d/credentials.tfrc.json .pulumi/credentials.json .fly
    .netlify .wrangler .databrickscfg .kaggle .1password .pypirc .gem/credentials
    .cargo/credentials .cargo/credentials.toml .m2/settings.xml .m2/settings-security.xml
    .gradle/gradle.properties .composer/auth.json .huggingface .cache/huggingface/token
    .cache/huggingface/stored_tokens .claude .claude.json .codex .gemini .qwen .copilot .cursor
    .continue .aider.conf.yml .bashrc .bash_profile .profile .zshrc .zshenv .zprofile
    .bash_history .zsh_history .python_history .psql_history .mysql_history .node_repl_history
    .mozilla .thunderbird Library/Keychains Library/Cookies Library/Safari
"""
_IN_CONFIG = """
    gh hub glab-cli tea git/credentials gcloud doctl hcloud heroku rclone op sops age containers
    configstore github-copilot opencode goose claude anthropic openai pypoetry/auth.toml
    composer/auth.json environment.d fish google-chrome chromium BraveSoftware microsoft-edge Code
"""
_IN_DATA = """
    keyrings kwalletd python_keyring opencode/auth.json uv/credentials com.vercel.cli fish atuin
"""
_NAMING_VARIABLES = """
    SSH_AUTH_SOCK XDG_RUNTIME_DIR XAUTHORITY GNUPGHOME PASSWORD_STORE_DIR NETRC PGPASSFILE
    KUBECONFIG DOCKER_CONFIG AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE
    AZURE_CONFIG_DIR GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG GH_CONFIG_DIR GLAB_CONFIG_DIR
    CLAUDE_CONFIG_DIR CODEX_HOME CREDENTIALS_DIRECTORY
"""
SESSION_VARIABLES = (
    *("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS"),
    *("XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY", "TMUX", "GIT_ASKPASS", "SSH_ASKPASS"),
)
"""These lead to the owner's desktop session and its agents."""

_MIXED_IN_HOME = (".npmrc", ".yarnrc", ".yarnrc.yml", ".gitconfig", ".pip/pip.conf")
_MIXED_IN_CONFIG = ("git/config", "pip/pip.conf", "uv/uv.toml", "pnpm/rc")
_KEY_LINE = re.compile(
    rb"^[^\n=]*?(?:token|password|_auth|authident|extraheader)[\"']?[ \t]*[=: ].*\n?",
    re.IGNORECASE | re.MULTILINE,
)
_URL_LOGIN = re.compile(rb"(https?://)[^/@\s]+@")


def home_of(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def user_folder(environment: Mapping[str, str], variable: str, default: str) -> Path:
    """The folder that the variable names, or else the default beneath the home folder."""
    value = environment.get(variable, "")
    return Path(value) if os.path.isabs(value) else home_of(environment) / default


def key_paths(environment: Mapping[str, str]) -> Iterator[str]:
    """The files and folders here that hold keys, logins or an agent's socket."""
    home = home_of(environment)
    places = {
        (home, _IN_HOME),
        (home / ".config", _IN_CONFIG),
        (home / ".local/share", _IN_DATA),
        (home / "Library/Application Support", _IN_CONFIG),
        (user_folder(environment, "XDG_CONFIG_HOME", ".config"), _IN_CONFIG),
        (user_folder(environment, "XDG_DATA_HOME", ".local/share"), _IN_DATA),
        (user_folder(environment, "CARGO_HOME", ".cargo"), "credentials credentials.toml"),
    }
    present = ((str(folder), names) for folder, names in places if os.path.exists(folder))
    paths = [f"{folder}/{name}" for folder, names in present for name in names.split()]
    for variable in _NAMING_VARIABLES.split():
        paths += filter(os.path.isabs, environment.get(variable, "").split(":"))
    # Most are absent, and unlike `os.path.exists` this raises no exception to say so.
    return (path for path in paths if os.access(path, os.F_OK))


def mixed_files(environment: Mapping[str, str]) -> list[Path]:
    """Files whose settings commands need, such as a registry's address, and that may hold a key."""
    config = user_folder(environment, "XDG_CONFIG_HOME", ".config")
    files = [home_of(environment) / name for name in _MIXED_IN_HOME]
    return files + [config / name for name in _MIXED_IN_CONFIG]


def without_logins(settings: bytes) -> bytes:
    return _URL_LOGIN.sub(rb"\1", _KEY_LINE.sub(b"", settings))
