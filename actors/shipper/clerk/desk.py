"""What the clerk works with: one branch, its repository and its host."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.host_text import scrubber
from duscode.actors.drivers.hosts.host import Host
from duscode.actors.drivers.hosts.opening import open_host
from duscode.actors.drivers.inspection import Inspector
from duscode.actors.drivers.remotes import Remote
from duscode.actors.guards.masking import Masker
from duscode.protocol.environment import keys_in
from duscode.protocol.runs import Run
from duscode.protocol.terms import Terms


class Desk:
    def __init__(
        self,
        run: Run,
        terms: Terms,
        environment: Mapping[str, str],
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        assert run.branch
        self.run = run
        self.branch = run.branch
        self.terms = terms
        self.environment = environment
        self.git = Git(terms.places.git_dir)
        self.folder = terms.places.run_folder(run.id) / "shipping"
        self.sleep = sleep
        self._clock = clock
        self._keys = list(keys_in(environment).values())
        self._masker = Masker(self._keys)
        self._host: Host | None = None

    @property
    def host(self) -> Host:
        self._host = self._host or open_host(
            self.git, self.terms.settings, self.environment, clock=self._clock, sleep=self.sleep
        )
        return self._host

    @cached_property
    def remote(self) -> Remote:
        return Remote(self.terms.places, self.host)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(Path(self.terms.places.user_cache), self._keys)

    @cached_property
    def scrub(self) -> Callable[[str], str]:
        """For all text that goes to the host."""
        return scrubber(self.inspector, self.mask)

    def mask(self, text: str) -> str:
        """For all text that comes from the host, or goes to the journal."""
        return self._masker.mask(self._host.mask(text) if self._host else text)

    def ref(self, name: str) -> str:
        """Keeps a commit from being pruned. No track has such a name."""
        return f"refs/duscode/{self.run.id}/_shipping/{name}"
