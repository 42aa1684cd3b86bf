"""From a project's git remote to the driver for its host."""

import time
from collections.abc import Callable, Mapping

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.hosts.host import Host, NoHost
from duscode.protocol.settings import Settings


def open_host(
    git: Git,
    settings: Settings,
    environment: Mapping[str, str],
    *,
    remote: str = "origin",
    clock: Callable[[], float] = time.time,
    sleep: Callable[[float], None] = time.sleep,
) -> Host:
    """The host of this remote. It makes no request, and raises `NoHost` where there is none.

    `environment` is the owner's, with its keys: tokens, proxies and private CAs come from it.
    """
    raise NoHost("Dus has no driver for this host yet.")
