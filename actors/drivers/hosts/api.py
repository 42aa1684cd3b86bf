"""A host's REST API: reads that are conditional, paged and retried, and writes that are not."""

import contextlib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TypeVar

import httpx2
from cachetools import LRUCache

from duscode.actors.drivers.hosts.connection import LOOK_FIRST, Connection, Request
from duscode.actors.drivers.hosts.host import (
    Forbidden,
    HostDown,
    HostError,
    NotFound,
    OutcomeUnknown,
    RateLimited,
)
from duscode.actors.drivers.hosts.remotes import Site
from duscode.actors.drivers.hosts.replies import Reply
from duscode.actors.drivers.hosts.tokens import Login

T = TypeVar("T")
Query = Mapping[str, str | int]

MOST_PAGES = 100
MOST_BYTES = 32 << 20
_TOO_MUCH = "Dus reads no more than that. Shorten it on the host, or finish this step there."
_PAUSES = (0.5, 1.0)
_NEXT_LINK = re.compile(r'<([^>]*)>\s*;\s*rel="?next\b')
_PAGE_SIZES = {"gitea": ("limit", 50), "bitbucket": ("pagelen", 50)}


class Api:
    """Paths are relative to `root`, unless they start with a scheme."""

    def __init__(
        self,
        site: Site,
        environment: Mapping[str, str],
        clock: Callable[[], float],
        sleep: Callable[[float], None],
    ) -> None:
        self.site, self.clock, self.sleep = site, clock, sleep
        self.root = site.url
        self.headers = {"accept": "application/json"}
        self.seconds_between_writes = 0.0
        self.login = Login(site, environment)
        self._connection = Connection(site, self.login, environment)
        self._tagged = LRUCache[str, Reply](16 << 20, lambda reply: len(reply.body) + 2000)
        self._limited_until = self._last_write = 0.0
        self._limits_in_a_row = 0

    def get(self, path: str, shape: type[T], query: Query | None = None) -> T:
        return self.ask(path, query).read(shape)

    def get_if_shown(self, path: str, shape: type[T], query: Query | None = None) -> T | None:
        """None where the host lacks it, or keeps it from this login."""
        reply = self.ask(path, query, allow=(403, 404))
        return reply.read(shape) if reply.ok else None

    def ask(self, path: str, query: Query | None = None, allow: Collection[int] = ()) -> Reply:
        """A GET. A status of 300 or more raises, unless it is one of `allow`."""
        url = self._url(path, query)
        for pause in _PAUSES:
            with contextlib.suppress(HostDown):
                return self._checked(self._conditional(url), url, allow)
            self.sleep(pause)
        return self._checked(self._conditional(url), url, allow)

    def every(self, path: str, item: type[T], query: Query | None = None, key: str = "") -> list[T]:
        """The items of all pages, which lie under `key` where a page is an object."""
        size_name, size = _PAGE_SIZES.get(self.site.kind, ("per_page", 100))
        asked: Query | None = {**(query or {}), size_name: size}
        items: list[T] = []
        before = b""
        # Only an empty page after it shows that a full one was the last.
        for number in range(2, MOST_PAGES + 3):
            reply = self.ask(path, asked)
            page = reply.read(list[item], key)  # type: ignore[valid-type]
            if reply.body == before:
                return items
            if page and number > MOST_PAGES + 1:
                break
            items += page
            total, before = reply.headers.get("x-total-count", ""), reply.body
            # A full page can be unchanged although a new one now follows it.
            more = len(page) == size or (page and total.isdecimal() and len(items) < float(total))
            if link := self._next_link(reply):
                # Only the query is taken, so that a link cannot lead to another origin.
                asked = {**(asked or {}), **httpx2.QueryParams(link.partition("?")[2])}
            elif more and self.site.kind != "bitbucket":
                asked = {**(asked or {}), "page": number}
            else:
                return items
        problem = f"{self.site.name} lists more than {MOST_PAGES} pages at {path}."
        raise HostError(problem, _TOO_MUCH)

    def every_if_shown(
        self, path: str, item: type[T], query: Query | None = None, key: str = ""
    ) -> list[T]:
        with contextlib.suppress(Forbidden, NotFound):
            return self.every(path, item, query, key)
        return []

    def write(self, method: str, path: str, body: object, allow: Collection[int] = ()) -> Reply:
        """Sent once, or twice where the first was turned away for its token."""
        if (wait := self._last_write + self.seconds_between_writes - self.clock()) > 0:
            self.sleep(min(wait, self.seconds_between_writes))
        url, self._last_write = self._url(path), self.clock()
        reply = self._send(Request(method, url, self.headers, body), keep_401=401 in allow)
        if (reply.status >= 500 or reply.status == 408) and reply.status not in allow:
            problem = f"{self.site.name} failed while making a change ({self._said(reply)})."
            raise OutcomeUnknown(problem, LOOK_FIRST)
        return self._checked(reply, url, allow)

    def search(self, path: str, body: object) -> Reply:
        """A POST that changes nothing. The caller judges its status."""
        try:
            return self._send(Request("POST", self._url(path), self.headers, body))
        except OutcomeUnknown:
            raise HostDown(f"{self.site.name} did not answer.", "Try again later.") from None

    def stream(self, path: str) -> Iterator[bytes]:
        """A download of any size, or nothing where there is none."""
        url = self._url(path)
        with self._exchange(Request("GET", url, self.headers | {"accept": "*/*"})) as response:
            if response.is_success:
                yield from response.iter_bytes(1 << 16)
            else:
                self._checked(self._read(response), url, allow=(404, 410))

    def words(self, reply: Reply) -> str:
        return self.login.mask(reply.words)

    def close(self) -> None:
        self._connection.close()

    def _url(self, path: str, query: Query | None = None) -> httpx2.URL:
        try:
            url = httpx2.URL(self.root + path if path.startswith("/") else path)
        except httpx2.InvalidURL as error:
            fix = "Check the remote, and the host's `url` in the `hosts` setting."
            raise HostError(
                f"The address of {self.site.name} is not valid ({error}).", fix
            ) from None
        return url.copy_merge_params(query) if query else url

    def _next_link(self, reply: Reply) -> str:
        if self.site.kind == "bitbucket":
            return str(reply.read(dict[str, object]).get("next", ""))
        if found := _NEXT_LINK.search(reply.headers.get("link", "")):
            return found[1]
        return f"?page={page}" if (page := reply.headers.get("x-next-page")) else ""

    def _conditional(self, url: httpx2.URL) -> Reply:
        held = self._tagged.get(str(url))
        unless = {"if-none-match": held.headers["etag"]} if held else {}
        reply = self._send(Request("GET", url, self.headers | unless))
        if held and reply.status == 304:
            return held
        if reply.status == 200 and "etag" in reply.headers:
            with contextlib.suppress(ValueError):  # It is larger than the whole cache.
                self._tagged[str(url)] = reply
        return reply

    def _send(self, request: Request, *, keep_401: bool = False) -> Reply:
        with self._exchange(request, keep_401=keep_401) as response:
            return self._read(response)

    @contextlib.contextmanager
    def _exchange(self, request: Request, *, keep_401: bool = False) -> Iterator[httpx2.Response]:
        if self.clock() < self._limited_until:
            raise self._rate_limited()
        for first in (True, False):
            with self._connection.exchange(request) as got:
                if got.status_code != 401 or keep_401:
                    yield got
                    return
            if not (first and self.login.renew()):
                raise self.login.expired()

    def _read(self, response: httpx2.Response) -> Reply:
        body = bytearray()
        for piece in response.iter_bytes():
            body += piece
            if len(body) > MOST_BYTES:
                problem = f"sent more than {MOST_BYTES >> 20} MB for {response.url.path}."
                raise HostError(f"{self.site.name} {problem}", _TOO_MUCH)
        reply = Reply(response.status_code, response.headers, bytes(body))
        if reply.limited:
            now, backoff = self.clock(), 60 << min(self._limits_in_a_row, 4)
            self._limited_until = min(
                max(reply.limited_until(now) or now + backoff, now + 1), now + 3660
            )
            self._limits_in_a_row += 1
            raise self._rate_limited()
        self._limits_in_a_row = 0
        return reply

    def _rate_limited(self) -> RateLimited:
        fix = f"It takes more in {self._limited_until - self.clock():.0f} s."
        problem = f"{self.site.name} has had too many requests from this login."
        return RateLimited(problem, fix, self._limited_until)

    def _said(self, reply: Reply) -> str:
        return f"{reply.status} {self.words(reply)}".strip()

    def _checked(self, reply: Reply, url: httpx2.URL, allow: Collection[int]) -> Reply:
        if reply.ok or reply.status in allow:
            return reply
        name, said = self.site.name, self._said(reply)
        token = f"the token from {self.login.source}"
        if reply.status >= 500:
            raise HostDown(f"{name} is failing ({said}).", "Try again when it has recovered.")
        if reply.status == 403:
            fix = f"Give {token} and its account access to this repository."
            raise Forbidden(f"{name} forbids {url.path} ({said}).", fix)
        if reply.status == 404:
            fix = f"Check the remote, and that {token} may see this repository."
            raise NotFound(f"{name} does not show {url.path} ({said}).", fix)
        raise HostError(f"{name} refused {url.path} ({said}).")
