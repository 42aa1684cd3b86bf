"""Which host and repository a git remote names."""

import json
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.git.remotes import ORIGIN
from duscode.actors.drivers.hosts.host import NoHost
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Host as HostSettings
from duscode.protocol.settings_files import in_full
from duscode.protocol.shipping.hosting import HostKind

_PUBLIC = {
    "github.com": HostSettings("github"),
    "gitlab.com": HostSettings("gitlab"),
    "bitbucket.org": HostSettings("bitbucket"),
}
_OTHER_NAMES = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "www.gitlab.com": "gitlab.com",
    "www.bitbucket.org": "bitbucket.org",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}
_HOST = r"(?P<host>\[[\w:.%]+]|[^/:@\[\]\s]+)"
_URL = re.compile(
    rf"(?P<scheme>https?|ssh|git\+ssh|ssh\+git|git)://(?:[^/]*@)?{_HOST}(?::(?P<port>\d*))?"
    r"/(?P<path>.+)",
    re.IGNORECASE,
)
_SCP = re.compile(rf"(?:[^/@]*@)?{_HOST}:(?!//)(?P<path>.+)")
_SITE_URL = re.compile(r"https?://(\[[\da-f:.]+]|[\w-]+(\.[\w-]+)*\.?)(:\d{1,5})?(/[^\s?#]*)?")


class Site(NamedTuple):
    """A host. Its token goes to the origin of `url`, and to the API of a public host."""

    name: str
    kind: HostKind
    url: str
    token_env: str | None = None

    @property
    def address(self) -> str:
        """The name, with any port, under which its token is kept."""
        return _address_in(self.url)


class Remote(NamedTuple):
    site: Site
    path: str
    git_url: str
    """Without any password."""
    follows_parent: bool = True

    def git_url_of(self, path: str) -> str:
        """Where git reaches another repository of this host, by the same way."""
        if path.lower() == self.path.lower():
            return self.git_url
        before, found, after = self.git_url.rpartition(self.path)
        return f"{before}{path}{after}" if found else f"{self.site.url}/{path}.git"


class Address(NamedTuple):
    scheme: str
    host: str
    port: str
    path: str


def parse(url: str) -> Address | None:
    """None for a folder, and for whatever else names no host."""
    if found := _URL.fullmatch(url):
        scheme = "ssh" if "ssh" in found["scheme"].lower() else found["scheme"].lower()
        path = _without_ending(unquote(found["path"]))
        return Address(scheme, found["host"].lower(), found["port"] or "", path)
    if found := _SCP.fullmatch(url):
        return Address("ssh", found["host"], "", _without_ending(found["path"]))
    return None


def site_named(name: str, hosts: Mapping[str, HostSettings]) -> Site | None:
    """The host that the settings, or the public three, know by this name or address."""
    name = _OTHER_NAMES.get(name.lower(), name.lower())
    known = _PUBLIC | {key.lower(): entry for key, entry in hosts.items()}
    by_url = (key for key, entry in known.items() if _address_in(entry.url or "") == name)
    if not (key := name if name in known else next(by_url, "")):
        return None
    entry = known[key]
    url = re.sub(r"^\w+://[^/]*", _lower, (entry.url or f"https://{key}").strip().rstrip("/"))
    if not (_SITE_URL.fullmatch(url) and url.isprintable()):
        raise UsageError(f"The `url` of {key} in `hosts` must look like https://{key}.")
    return Site(key, "gitea" if entry.kind == "forgejo" else entry.kind, url, entry.token_env)


def find_site(name: str, hosts: Mapping[str, HostSettings]) -> Site:
    """The host that a person means by this name or URL."""
    address = parse(f"{name if '://' in name else f'https://{name}'}/a")
    if not address:
        raise UsageError("Name the host as in `github.com` or `git.example.com:3000`.")
    if site := site_named(f"{address.host}:{address.port}", hosts) or site_named(
        address.host, hosts
    ):
        return site
    raise UsageError(str(_unknown(address, hosts)))


def hosts_command(hosts: Mapping[str, HostSettings], name: str, entry: Mapping[str, str]) -> str:
    """The command that adds this entry. It replaces the whole setting, so it repeats the rest."""
    kept = {key: {k: v for k, v in in_full(each).items() if v} for key, each in hosts.items()}
    return f"dus config set hosts {shlex.quote(json.dumps(kept | {name: entry}))} --user"


def find_remote(
    git: Git, hosts: Mapping[str, HostSettings], environment: Mapping[str, str]
) -> Remote:
    """Raises `NoHost`, with the fix, unless `origin` lies on a known host."""

    def said(*words: str) -> str:
        own = {n: environment[n] for n in ("HOME", "XDG_CONFIG_HOME") if n in environment}
        return git.run(*words, allow=(0, 1, 2), env=own).out.decode(errors="replace").strip()

    if not (rewritten := said("remote", "get-url", "--", ORIGIN)):
        fix = f"Add one with `git remote add {ORIGIN} URL`."
        raise NoHost(f"This project has no remote named {ORIGIN}.", fix)
    rows = [row.partition("\n")[::2] for row in said("config", "-z", "--list").split("\0")]
    config = dict(rows)
    written = next((value for key, value in rows if key == f"remote.{ORIGIN}.url"), "").strip()
    ssh = environment.get("GIT_SSH_COMMAND") or config.get("core.sshcommand") or "ssh"
    addresses = {url: address for url in (rewritten, written) if (address := parse(url))}
    for url, address in addresses.items():
        for name in _names(address, ssh, environment):
            if site := site_named(name, hosts):
                # `gh repo set-default` leaves this mark on a fork that takes its own pull requests.
                stays = config.get(f"remote.{ORIGIN}.gh-resolved") == "base"
                return Remote(site, _path(site, address), without_password(url), not stays)
    raise _unknown(next(iter(addresses.values()), None), hosts)


def without_password(url: str) -> str:
    """Over https the user's name goes too, since it can be a token."""
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url, flags=re.IGNORECASE)
    return re.sub(r"^([\w+]+://[^/:]*):[^/]*@", r"\1@", url)


def _address_in(url: str) -> str:
    return url.strip().partition("://")[2].partition("/")[0].lower()


def _lower(found: re.Match[str]) -> str:
    return found[0].lower()


def _without_ending(path: str) -> str:
    return path.strip("/").removesuffix(".git")


def _names(address: Address, ssh: str, environment: Mapping[str, str]) -> Iterator[str]:
    if address.port and address.scheme != "ssh":
        yield f"{address.host}:{address.port}"
    yield address.host
    if address.scheme == "ssh" and (real := _behind_alias(address.host, ssh, environment)):
        yield real


def _behind_alias(alias: str, ssh: str, environment: Mapping[str, str]) -> str | None:
    """`ssh -G` prints the settings for a name, and connects to nothing."""
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", f'{ssh} "$@"', "ssh", "-G", "--", alias],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except subprocess.TimeoutExpired:
        return None
    found = re.search(rb"^hostname (\S+)", done.stdout, re.MULTILINE)
    return found[1].decode(errors="replace") if found else None


def _path(site: Site, address: Address) -> str:
    folder = "" if address.scheme == "ssh" else site.url.partition(site.address)[2].strip("/")
    parts = address.path.removeprefix(f"{folder}/").split("/")
    if len(parts) < 2 or {"", ".", ".."} & {*parts}:
        raise NoHost(
            f"The remote's path, {address.path}, names no repository on {site.name}.",
            "It should look like OWNER/NAME: change it with `git remote set-url`.",
        )
    return "/".join(parts if site.kind == "gitlab" else parts[-2:])


def _unknown(address: Address | None, hosts: Mapping[str, HostSettings]) -> NoHost:
    if not address:
        fix = f"Point it at one with `git remote set-url {ORIGIN} URL`."
        return NoHost(f"The remote {ORIGIN} is not on a git host.", fix)
    web = address.scheme.startswith("http")
    name = f"{address.host}:{address.port}" if web and address.port else address.host
    url = f"{address.scheme if web else 'https'}://{name}"
    command = hosts_command(hosts, name, {"kind": "KIND", "url": url})
    return NoHost(
        f"Dus does not know what kind of host {name} is.",
        f"Say so with `{command}`. KIND is github, gitlab, bitbucket, gitea or forgejo.",
    )
