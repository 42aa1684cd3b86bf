"""What the four drivers do alike."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, TypeVar
from urllib.parse import quote

from cachetools import LRUCache

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.connection import LOOK_FIRST
from duscode.actors.drivers.hosts.host import (
    HostError,
    LoginExpired,
    OutcomeUnknown,
    RateLimited,
)
from duscode.actors.drivers.hosts.remotes import Remote
from duscode.actors.drivers.hosts.replies import Reply
from duscode.actors.guards.masking import Masker
from duscode.protocol.shipping.hosting import (
    HostKind,
    Job,
    MergeOutcome,
    MergeResult,
    Outage,
    PullRequest,
    Repository,
    Rules,
    User,
)
from duscode.protocol.wording import one_line

T = TypeVar("T")

_ACCESS_SECONDS = 300
_CUT = "\n\n[Cut here: the host takes no more.]"


class Found(NamedTuple):
    repository: Repository
    id: str
    parent: str | None = None
    """The path of the repository that it was forked from."""


class Ci(Protocol):
    """A host's own way to read and restart the jobs of one repository."""

    def jobs(self, commit: str) -> list[Job]: ...

    def log(self, job: Job) -> Iterator[bytes]: ...

    def rerun(self, jobs: Sequence[Job]) -> bool: ...

    def no_runner(self, words: str) -> Outage: ...


class Driver(ABC):
    """See `Host` for the contract of each public method."""

    guards_head: ClassVar[bool] = True
    body_limit: ClassVar[int] = 65_000

    def __init__(self, remote: Remote, api: Api) -> None:
        self._remote = remote
        self._api = api
        self._access = LRUCache[User, tuple[float, bool]](2000)

    @property
    def kind(self) -> HostKind:
        return self._remote.site.kind

    @property
    def name(self) -> str:
        return self._remote.site.name

    @property
    def token_source(self) -> str:
        return self._api.login.source

    def repository(self) -> Repository:
        return self._target.repository

    def source(self) -> Repository:
        return self._source.repository

    def can_write(self, user: User) -> bool:
        if not user.id:
            return False
        now, known = self._api.clock(), self._access.get(user)
        if not known or not 0 <= now - known[0] < _ACCESS_SECONDS:
            known = self._access[user] = (now, self._can_write(user))
        return known[1]

    def open_pull_request(
        self, branch: str, base: str, title: str, body: str, *, draft: bool = False
    ) -> PullRequest:
        if found := self.find_pull_request(branch, base):
            return found
        try:
            return self._open(branch, base, self._line(title, 240), self._text(body), draft)
        except (LoginExpired, RateLimited):
            raise
        except HostError:
            # Each host has its own words for a duplicate, and a failure can hide a success.
            with contextlib.suppress(HostError):
                if found := self.find_pull_request(branch, base):
                    return found
            raise

    def jobs(self, commit: str, pull_request: PullRequest | None = None) -> list[Job]:
        return self._checks.jobs(commit)

    def log(self, job: Job) -> Iterator[bytes]:
        return self._checks.log(job)

    def rerun(self, jobs: Sequence[Job]) -> bool:
        return self._checks.rerun(jobs)

    def no_runner(self, job: Job) -> Outage:
        return self._checks.no_runner(job.words or "Waiting to run")

    def rules(self, branch: str) -> Rules:
        try:
            return self._rules(branch)
        except (LoginExpired, RateLimited):
            raise
        except HostError as error:
            return Rules(unknown=f"The rules of {branch} could not be read. {error}")

    def git_environment(self) -> dict[str, str]:
        return self._api.login.git_environment()

    def mask(self, text: str) -> str:
        return self._api.login.mask(text)

    def close(self) -> None:
        self._api.close()

    @abstractmethod
    def find_pull_request(self, branch: str, base: str) -> PullRequest | None: ...

    @abstractmethod
    def _open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest: ...

    @abstractmethod
    def _find(self, path: str) -> Found: ...

    @abstractmethod
    def _can_write(self, user: User) -> bool: ...

    @abstractmethod
    def _rules(self, branch: str) -> Rules: ...

    @cached_property
    @abstractmethod
    def _checks(self) -> Ci: ...

    @cached_property
    def _source(self) -> Found:
        return self._find(self._remote.path)

    @cached_property
    def _target(self) -> Found:
        parent = self._source.parent
        return self._find(parent) if parent and self._remote.follows_parent else self._source

    def _repository(self, path: str, url: str, default_branch: str, private: bool) -> Repository:
        web = url or f"{self._remote.site.url}/{path}"
        return Repository(path, web, self._remote.git_url_of(path), default_branch, private)

    def _text(self, body: str) -> str:
        """Masked, and cut to the limit."""
        body = Masker().mask(self.mask(body.replace("\0", "")))
        return body if len(body) <= self.body_limit else body[: self.body_limit - len(_CUT)] + _CUT

    def _line(self, text: str, limit: int) -> str:
        return one_line(Masker().mask(self.mask(text)), limit)

    def _await_merge(self, look: Callable[[], MergeOutcome | None]) -> MergeOutcome:
        """For a merge that goes on in the background. It gets about two minutes."""
        why = "it is still at work"
        try:
            for pause in (0.5, 1, 2, 4, *[8] * 14):
                if outcome := look():
                    return outcome
                self._api.sleep(pause)
        except HostError as error:
            why = error.problem
        raise OutcomeUnknown(f"{self.name} took the merge, but gave no result: {why}", LOOK_FIRST)


def api_root(url: str, suffix: str) -> str:
    return url if url.endswith(suffix) else url + suffix


def quoted(name: str) -> str:
    """A branch or a repository's path, as part of a URL."""
    return quote(name, safe="/")


def read_merge(reply: Reply, shape: type[T]) -> T:
    """The answer to a merge that the host accepted, and so may have made."""
    try:
        return reply.read(shape)
    except HostError as error:
        raise OutcomeUnknown(error.problem, LOOK_FIRST) from None


def refusal(words: str, phrases: Mapping[str, MergeResult]) -> MergeOutcome:
    """The result of the first phrase that the host's words hold."""
    found = (result for phrase, result in phrases.items() if phrase in words.lower())
    return MergeOutcome(next(found, "refused"), words)


def standing(verdicts: Iterable[tuple[User, str]], wanted: str) -> Iterator[User]:
    """Those whose last verdict is this one."""
    return (user for user, verdict in dict(verdicts).items() if verdict == wanted)
