"""One HTTP exchange with a host: its token, proxy and CA, redirects, and what a failure means."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import httpx2

from duscode.actors.drivers.hosts.host import HostDown, HostError, OutcomeUnknown
from duscode.actors.drivers.hosts.remotes import Site
from duscode.actors.drivers.hosts.tokens import Login
from duscode.actors.drivers.network import proxy_for, trusted

_MOST_REDIRECTS = 5
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
LOOK_FIRST = "Look at the host before doing it again."


class Request(NamedTuple):
    method: str
    url: httpx2.URL
    headers: Mapping[str, str]
    body: object = None
    """Sent as JSON."""


class Connection:
    def __init__(self, site: Site, login: Login, environment: Mapping[str, str]) -> None:
        self._site = site
        self._login = login
        self._environment = environment
        self._clients: dict[str | None, httpx2.Client] = {}

    @contextlib.contextmanager
    def exchange(self, request: Request) -> Iterator[httpx2.Response]:
        """The response, not yet read. Only a GET follows redirects, and its token stays behind."""
        method, url, headers, body = request
        origin, signed = _origin(url), {**headers, "authorization": self._login.authorization()}
        try:
            for _ in range(_MOST_REDIRECTS):
                sent = signed if _origin(url) == origin else {}
                with self._client(url).stream(method, url, headers=sent, json=body) as response:
                    if method != "GET" or not response.has_redirect_location:
                        yield response
                        return
                url = url.join(response.headers["location"])
                if url.scheme not in ("https", origin[0]):
                    break
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self._failure(error, method) from None
        fix = "Check its `url` in the `hosts` setting."
        raise HostError(f"{self._site.name} redirects in a circle, or away from https.", fix)

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def _client(self, url: httpx2.URL) -> httpx2.Client:
        proxy = proxy_for(str(url), self._environment)
        if proxy not in self._clients:
            try:
                self._clients[proxy] = httpx2.Client(
                    verify=trusted(self._environment),
                    proxy=proxy,
                    trust_env=False,
                    timeout=httpx2.Timeout(60, connect=10),
                    headers={"user-agent": "duscode"},
                )
            except (OSError, ValueError, ImportError) as error:
                raise HostError(
                    f"The CA file or the proxy cannot be used ({type(error).__name__}).",
                    "Check SSL_CERT_FILE and HTTPS_PROXY.",
                ) from None
        return self._clients[proxy]

    def _failure(self, error: Exception, method: str) -> HostError:
        name, why = self._site.name, self._login.mask(str(error)) or type(error).__name__
        if method != "GET" and not isinstance(error, _NEVER_SENT):
            return OutcomeUnknown(f"{name} did not answer a change ({why}).", LOOK_FIRST)
        if "certificate" in why.lower():
            fix = "If it has a private CA, set SSL_CERT_FILE to a file that holds the CA."
            return HostDown(f"The certificate of {name} is not trusted ({why}).", fix)
        fix = f"Check the network, any VPN or proxy, and that {self._site.url} is up."
        return HostDown(f"{name} cannot be reached ({why}).", fix)


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
