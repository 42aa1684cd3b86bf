"""From a project's git remote to the driver for its host."""

import contextlib
import time
from collections.abc import Callable, Mapping

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.bitbucket.driver import Bitbucket
from duscode.actors.drivers.hosts.gitea.driver import Gitea
from duscode.actors.drivers.hosts.github.driver import GitHub
from duscode.actors.drivers.hosts.gitlab.driver import GitLab
from duscode.actors.drivers.hosts.host import Host
from duscode.actors.drivers.hosts.remotes import Remote, Site, find_remote
from duscode.protocol.settings import Settings
from duscode.protocol.shipping.hosting import HostKind

DRIVERS: dict[HostKind, Callable[[Remote, Api], Host]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "bitbucket": Bitbucket,
    "gitea": Gitea,
}


def open_host(
    git: Git,
    settings: Settings,
    environment: Mapping[str, str],
    *,
    clock: Callable[[], float] = time.time,
    sleep: Callable[[float], None] = time.sleep,
) -> Host:
    """The host of `origin`. It makes no request, and raises `NoHost` where there is none.

    `environment` is the owner's, with its keys: tokens, proxies and private CAs come from it.
    """
    found = find_remote(git, settings.hosts, environment)
    return DRIVERS[found.site.kind](found, Api(found.site, environment, clock, sleep))


def try_token(site: Site, token: str, environment: Mapping[str, str]) -> None:
    """Raises `LoginExpired` if the host rejects it, and another `HostError` if it cannot say."""
    lent = {**environment, "DUS_TRIED_TOKEN": token}
    api = Api(site._replace(token_env="DUS_TRIED_TOKEN"), lent, time.time, time.sleep)
    with contextlib.closing(DRIVERS[site.kind](Remote(site, "", ""), api)):
        api.ask("/user", allow=(403,))  # The token of an app or a repository has no account.
