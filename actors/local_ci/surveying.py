"""Reads the default branch and the open pull requests, in a few requests however many there are."""

import contextlib
import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from duscode.actors.drivers import checking_terms as checking
from duscode.actors.drivers.git import GitError
from duscode.actors.drivers.hosts.host_access import HostAccess
from duscode.actors.local_ci.agenda import LONGEST_BACKLOG
from duscode.actors.local_ci.recovery import hosted_on
from duscode.protocol.bus.addresses import LOCAL_CI_SCOPE
from duscode.protocol.checks import Suite
from duscode.protocol.environment import keys_in, without_keys
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Settings
from duscode.protocol.settings_files import PROJECT_FILE, load_settings
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.shipping.hosting import PullRequest
from duscode.protocol.terms import Author, Terms
from duscode.protocol.wording import one_line

_WATCHED_PULLS = 2
_FEW_PULLS = 20
"""With more, the list takes a good part of a pass's requests, so commits are read in turn."""
_RUNTIMES = {
    ("python3", "--version"): r"python|pytest|\b(uv|poetry|pdm|pip|mypy|ruff)\b",
    ("node", "--version"): r"\b(node|npm|npx|pnpm|yarn)\b",
    ("go", "version"): r"\bgo\b",
    ("rustc", "--version"): r"\bcargo\b",
}
_WITHOUT_A_HINT = (("python3", "--version"), ("node", "--version"))


def ref(name: str) -> str:
    return f"refs/duscode/{LOCAL_CI_SCOPE}/{name}"


class _Method(NamedTuple):
    terms: Terms
    suite: Suite
    platform: str
    runtimes: dict[str, str]


class Surveyor:
    def __init__(self, author: Author) -> None:
        self._author = author
        self._known: tuple[str, Settings, _Method] | None = None

    def survey(self, access: HostAccess, step: ci.Look) -> ci.Survey:
        host, remote = access.host, access.remote
        branch = host.repository().default_branch
        listed = host.open_pull_requests(branch) if step.pull_requests else []
        pulls = [pull for pull in listed if not pull.draft]
        # The host's list can lag behind a push, and git does not.
        tips = remote.tips(remote.target, {branch, *(p.branch for p in pulls if not p.fork)})
        if branch not in tips:
            raise GitError(f"{host.name} has no branch {branch}. Push it.")
        tip = remote.bring(remote.target, branch, tips[branch], ref("base"))
        pulls = [p if p.fork else replace(p, head=tips.get(p.branch, p.head)) for p in pulls]
        # A first look also has the repository to read.
        turn = step.turn if self._known or len(pulls) <= _FEW_PULLS else None
        hosted = () if turn is None else _hosted(access, tip, pulls, turn)
        return ci.Survey(
            branch,
            tip,
            _between(access, step.since, tip),
            tuple(_target(access, pull) for pull in pulls),
            hosted,
            *self._method(access, branch, tip),
            tuple(pull.head for pull in listed if pull.draft),
        )

    def _method(self, access: HostAccess, branch: str, tip: str) -> _Method:
        """From the default branch's tip and the owner's file, and from no checkout."""
        shared = checking.committed_settings(access.git, tip) or {}
        settings = _without_host_token(access, load_settings(access.places, shared=shared).settings)
        known = self._known
        if known and known[:2] == (tip, settings) and not known[2].terms.sandbox_problem:
            return known[2]
        environment = access.environment
        recipe = checking.recipe_at(access.git, tip, settings, environment)
        terms = checking.checking_terms(access.places, settings, environment, recipe, self._author)
        terms = replace(terms, check_slots=1, low_priority=True)
        suite = terms.suite(0).with_also(checking.release_checks_at(access.git, terms, tip))
        if not suite.checks:
            raise UsageError(
                f"{branch} on {access.host.name} has no checks that Dus can find. Name `checks` in "
                f"{PROJECT_FILE} and push that to {branch}, or run `dus config set checks.test "
                "COMMAND`."
            )
        method = _Method(terms, suite, platform.platform(), _runtimes(suite, environment))
        self._known = (tip, settings, method)
        return method


def _without_host_token(access: HostAccess, settings: Settings) -> Settings:
    """No setting hands it to a check."""
    environment, sandbox = access.environment, settings.sandbox
    for name in settings.key_variables:
        if name in environment and name not in keys_in(environment):
            raise UsageError(f"The settings now name {name} as a key, and checks would see it.")
    if not isinstance(sandbox, bool):
        tokens = {host.token_env for host in settings.hosts.values()}
        tokens |= {n for n, value in environment.items() if access.host.mask(value) != value}
        sandbox = replace(sandbox, pass_env=tuple(n for n in sandbox.pass_env if n not in tokens))
    return replace(settings, sandbox=sandbox)


def _between(access: HostAccess, since: str | None, tip: str) -> tuple[str, ...] | None:
    git = access.git
    if since == tip:
        return ()
    if not (since and git.resolve(f"{since}^{{commit}}") and git.is_ancestor(since, tip)):
        return None
    listing = ("rev-list", "--first-parent", "--skip=1", f"-n{LONGEST_BACKLOG}", f"{since}..{tip}")
    return tuple(git.text(*listing, "--").split())


def _target(access: HostAccess, pull: PullRequest) -> ci.Target:
    title, url = one_line(access.mask(pull.title), 100), access.mask(pull.url)
    return ci.Target(pull.head, pull.number, title, url, pull.author, pull.branch, pull.fork)


def _hosted(
    access: HostAccess, tip: str, pulls: Sequence[PullRequest], turn: int
) -> tuple[ci.Hosted, ...]:
    """On the tip, on the pull requests that changed last, and on each of the others in turn."""
    ranked = sorted(pulls, key=lambda pull: (pull.activity, pull.number), reverse=True)
    latest, others = ranked[:_WATCHED_PULLS], ranked[_WATCHED_PULLS:]
    watched = [(tip, None), *((pull.head, pull) for pull in latest)]
    rounds, place = divmod(turn, len(watched) + 1) if len(pulls) > _FEW_PULLS else (turn, None)
    watched += [(others[rounds % len(others)].head, None)] if others else []
    if place is not None:
        watched = [(watched[place][0], None)]
    return tuple(hosted_on(commit, access.host.jobs(commit, pull)) for commit, pull in watched)


def _runtimes(suite: Suite, environment: Mapping[str, str]) -> dict[str, str]:
    """Of the programs on the PATH that the commands appear to use."""
    commands = " ".join([suite.setup or "", *suite.checks.values()])
    used = [asking for asking, hint in _RUNTIMES.items() if re.search(hint, commands)]
    found: dict[str, str] = {}
    for asking in used or _WITHOUT_A_HINT:
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            said = subprocess.check_output(
                asking, env=without_keys(environment), cwd="/", timeout=20
            )
            if version := re.search(rb"\d+(\.\d+)+", said):
                found[asking[0]] = version[0].decode()
    return found
