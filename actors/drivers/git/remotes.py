"""Git's side of a host: reading a branch's tip, fetching it, and a push that cannot force."""

import re
from collections.abc import Collection

from duscode.actors.drivers.copies.registry import registry_lock
from duscode.actors.drivers.git import Git, GitError, Output
from duscode.actors.drivers.hosts.host import Host, HostDown, HostError, LoginExpired
from duscode.protocol.places import Places
from duscode.protocol.wording import one_line

ORIGIN = "origin"
_ENDINGS = (0, 1, 128)
_NO_LOGIN = re.compile(
    r"Authentication failed|could not read (Username|Password)|Permission denied \(|error: 401"
)
_UNREACHABLE = re.compile(
    r"Could not resolve|Failed to connect|Connection (refused|reset|timed out|closed)|error: 5\d\d"
    r"|Empty reply|unexpected disconnect|early EOF|Network is unreachable|Operation timed out"
)


class PushRejected(HostError):
    """The host, or one of its hooks, refused the push. `fix` holds git's own output."""


class Remote:
    """Tips come from git, since a host's API can name a stale one. Raises `HostError`."""

    def __init__(self, places: Places, host: Host) -> None:
        self._places = places
        self._git = Git(places.git_dir)
        self._host = host

    @property
    def target(self) -> str:
        """Where pull requests go: `origin`, or the repository that it is a fork of."""
        repository = self._host.repository()
        return ORIGIN if repository.path == self._host.source().path else repository.git_url

    def tips(self, where: str, branches: Collection[str]) -> dict[str, str]:
        """Of those branches that exist there."""
        refs = {f"refs/heads/{branch}": branch for branch in branches}
        listing = self._run("ls-remote", "--", where, *refs).out.decode(errors="replace")
        rows = (row.split("\t") for row in listing.split("\n") if row)
        return {refs[ref]: commit for commit, ref in rows if ref in refs}

    def bring(self, where: str, branch: str, tip: str, ref: str) -> str:
        """Keep the branch's tip here under `ref`. Returns it, or a newer one if it has moved."""
        git = self._git
        if git.resolve(ref) == tip:
            return tip
        if git.resolve(f"{tip}^{{commit}}"):
            git.set_ref(ref, tip)
            return tip
        return self.fetch(where, f"refs/heads/{branch}", ref)

    def fetch(self, where: str, theirs: str, ref: str) -> str:
        """Keep one of their refs here under `ref`. Returns its commit."""
        flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        with registry_lock(self._places):
            self._git.clear_lock(ref)
            self._run("fetch", *flags, "--", where, f"+{theirs}:{ref}")
        return self._git.text("rev-parse", ref)

    def push(self, commit: str, branch: str) -> None:
        """A fast-forward of one feature branch. The caller has run the owner's hooks."""
        if branch in (self._host.source().default_branch, self._host.repository().default_branch):
            raise PushRejected(f"{branch} is a default branch, which Dus never pushes.")
        flags = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no")
        self._run("push", *flags, "--", ORIGIN, f"{commit}:refs/heads/{branch}")

    def _run(self, *arguments: str) -> Output:
        host = self._host
        output = self._git.run(*arguments, allow=_ENDINGS, env=host.git_environment())
        if not output.code:
            return output
        words = host.mask(f"{output.error}\n{output.out.decode(errors='replace')}").strip()
        if _NO_LOGIN.search(words):
            fix = "Renew your token or your SSH key, and see that `git fetch` works."
            raise LoginExpired(f"{host.name} refuses git's login: {one_line(words)}", fix)
        if _UNREACHABLE.search(words):
            fix = "See to your connection, or wait for the host."
            raise HostDown(f"git cannot reach {host.name}: {one_line(words)}", fix)
        if arguments[0] == "push":
            raise PushRejected(f"{host.name} rejected the push.", words)
        raise GitError(f"git {arguments[0]} failed: {one_line(words, 600)}")
