"""`dus config login` and `logout`: a host's token in the system keyring."""

import getpass
import os
import re
import sys
from argparse import Namespace
from collections.abc import Mapping

from duscode.actors.drivers.hosts import tokens
from duscode.actors.drivers.hosts.host import HostError, LoginExpired
from duscode.actors.drivers.hosts.opening import try_token
from duscode.actors.drivers.hosts.remotes import Site, find_remote, find_site, hosts_command
from duscode.cli.terminal import say
from duscode.cli.workspace import Workspace, owners_settings_here
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.settings import Host

_MOST_CHARACTERS = 4096
_TOKEN_PAGES = {
    "github": "{url}/settings/tokens, with the scopes repo and workflow",
    "gitlab": "{url}/-/user_settings/personal_access_tokens, with the scope api",
    "bitbucket": "https://id.atlassian.com/manage-profile/security/api-tokens, with scopes",
    "gitea": "{url}/user/settings/applications: write repository and issue, read user",
}


def login(options: Namespace) -> int:
    hosts, environment = owners_settings_here().hosts, os.environ
    site = _site(options.host, hosts)
    if site.token_env:
        raise UsageError(
            f"{site.name} takes its token from ${site.token_env} alone. Set that variable, "
            "or take `tokenEnv` out of the `hosts` setting and log in again."
        )
    if not tokens.has_keyring(environment):
        raise _no_keyring(site, hosts)
    token = _asked(site) if os.isatty(0) else _piped(site)
    if not tokens.is_token(token) or len(token) > _MOST_CHARACTERS:
        raise UsageError(f"That is empty, or not a token. Make one at {_token_page(site)}.")
    try:
        try_token(site, token, environment)
    except LoginExpired:
        hint = " An API token needs your Atlassian email too." if site.kind == "bitbucket" else ""
        raise DuscodeError(
            f"{site.name} rejects this token, so it was not saved.{hint} "
            f"Make one at {_token_page(site)}."
        ) from None
    except HostError as error:
        say(f"The token could not be tried. {error}")
    if not tokens.save_token(site, token, environment):
        raise _no_keyring(site, hosts)
    say(f"Saved the token for {site.name} in the system keyring.")
    if variable := next(filter(environment.get, tokens.usual_variables(site, environment)), None):
        say(f"${variable} is used instead for as long as it is set.")
    return 0


def logout(options: Namespace) -> int:
    site = _site(options.host, owners_settings_here().hosts)
    if tokens.forget_token(site, os.environ):
        say(f"Removed the token for {site.name} from the keyring. It is still valid on the host.")
    else:
        say(f"No unlocked keyring holds a token of Dus's for {site.name}.")
    return 0


def _site(name: str | None, hosts: Mapping[str, Host]) -> Site:
    if name:
        return find_site(name, hosts)
    return find_remote(Workspace().admission.git, hosts, os.environ).site


def _no_keyring(site: Site, hosts: Mapping[str, Host]) -> DuscodeError:
    # A usual name, such as GITHUB_TOKEN, would go to the public host too.
    variable = "TOKEN_" + re.sub(r"[^A-Z0-9]", "_", site.name.upper())
    entry = {"kind": site.kind, "url": site.url, "tokenEnv": variable}
    token = "EMAIL:API_TOKEN" if site.kind == "bitbucket" else "the token"
    tool = tokens.TOOLS.get(site.kind)
    put = f"Run `{tool} auth login --hostname {site.address}`. Or put" if tool else "Put"
    return DuscodeError(
        "This machine has no unlocked keyring, and Dus writes no token to its own files. "
        f"{put} {token} in {variable}, and run `{hosts_command(hosts, site.name, entry)}`."
    )


def _token_page(site: Site) -> str:
    return _TOKEN_PAGES[site.kind].format(url=site.url)


def _asked(site: Site) -> str:
    say(f"Make a token at {_token_page(site)}.")
    email = ""
    if site.kind == "bitbucket":
        say("Your Atlassian email (none for a repository's access token):")
        email = sys.stdin.readline().strip()
    try:
        token = getpass.getpass(f"Token for {site.name} (not shown): ").strip()
    except EOFError:
        return ""
    return f"{email}:{token}" if email and token else token


def _piped(site: Site) -> str:
    """Bitbucket's email comes before the token, with a colon or on a line of its own."""
    text = sys.stdin.buffer.read(_MOST_CHARACTERS * 2).decode("utf-8-sig", "replace").strip()
    return re.sub(r"^([^\s:]+@[^\s:]+)\s+", r"\1:", text) if site.kind == "bitbucket" else text
