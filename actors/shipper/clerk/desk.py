"""What the clerk works with: one branch, its repository and its host."""

import time
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

from duscode.actors.drivers.checking_terms import release_checks_at
from duscode.actors.drivers.host_access import HostAccess
from duscode.protocol.runs import Run
from duscode.protocol.terms import Terms


class Desk(HostAccess):
    def __init__(
        self,
        run: Run,
        terms: Terms,
        environment: Mapping[str, str],
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        assert run.branch
        super().__init__(terms.places, terms.settings, environment, clock, sleep)
        self.run = run
        self.branch = run.branch
        self.terms = terms
        self.folder = terms.places.run_folder(run.id) / "shipping"
        self.release_checks = lru_cache(1)(partial(release_checks_at, self.git, terms))
        """By the base's tip."""

    def ref(self, name: str) -> str:
        """Keeps a commit from being pruned. No track has such a name."""
        return f"refs/duscode/{self.run.id}/_shipping/{name}"
