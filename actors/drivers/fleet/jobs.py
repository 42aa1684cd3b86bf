"""Sends a job to the fleet, where the job and the project allow it."""

import contextlib
import importlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from duscode.actors.drivers.environments.lending import lendable
from duscode.actors.drivers.fleet import wire
from duscode.actors.drivers.fleet.access import (
    Address,
    NoFleet,
    certificate_in,
    knock,
    require_dask,
)
from duscode.actors.drivers.fleet.nodes import Node, Watcher
from duscode.actors.drivers.git import Git, GitError
from duscode.actors.drivers.output import Output
from duscode.actors.drivers.workplace import Workplace
from duscode.actors.guards.masking import Masker
from duscode.protocol.errors import UsageError
from duscode.protocol.fleet import FleetRoom
from duscode.protocol.settings import Settings
from duscode.protocol.terms import Terms

T = TypeVar("T")
_PAUSE_SECONDS = 15
"""After a scheduler was silent, so that not every job waits for it."""


def warm_up() -> None:
    with contextlib.suppress(NoFleet):
        require_dask()
        importlib.import_module("duscode.actors.drivers.fleet.cluster")


class Fleet:
    """`log_for` names the file here for each of a job's logs. `show` gets its latest line."""

    def __init__(
        self,
        terms: Terms,
        masker: Masker,
        log_for: Callable[[str], Path],
        show: Callable[[str | None], None],
        counted: Callable[[FleetRoom], None] = lambda _: None,
    ) -> None:
        self._terms, self._masker, self._log_for = terms, masker, log_for
        self._show, self._counted = show, counted
        self._git = Git(terms.places.git_dir)
        self._outputs: dict[str, Output] = {}

    def run(
        self,
        work: Callable[[Workplace, bytes], T],
        arguments: object,
        kind: type[T],
        commits: tuple[str, ...],
        overlay: wire.Overlay,
    ) -> tuple[T, Node]:
        """`work` runs on a node, in a copy of the first commit. Raises `NoFleet` if it cannot."""
        self._require_portable(commits[0])
        address, certificate = self._way_in()
        from duscode.actors.drivers.fleet import cluster

        shallow = self._git.git_dir / "shallow"
        order = wire.Order(
            f"{work.__module__}:{work.__name__}",
            wire.encode(arguments),
            _for_a_node(self._terms),
            commits,
            overlay,
            shallow.read_bytes() if shallow.exists() else b"",
        )
        watcher = Watcher(self._logged, self._placed, self._lost, self._counted, self._waits)
        try:
            result, node = cluster.run(address, certificate, order, self._git, watcher)
        except GitError as error:
            raise NoFleet(f"its history could not be packed: {error}") from None
        finally:
            self._close_logs()
        return msgspec.msgpack.decode(result, type=kind), node

    def _require_portable(self, commit: str) -> None:
        terms, rules = self._terms, self._terms.settings.sandbox_rules
        if rules and (rules.ports or rules.sockets or rules.pass_env):
            raise NoFleet("`sandbox` lets in a service or a key that only this machine has")
        if not terms.recipe.setup and lendable(Path(terms.places.root)):
            raise NoFleet("the checks use what is installed in your checkout: set `setup`")
        large = self._git.read(commit, ".gitattributes") or b""
        if b"filter=lfs" in large or self._git.read(commit, ".gitmodules"):
            raise NoFleet("submodules and Git LFS files do not travel to the fleet")

    def _way_in(self) -> tuple[Address, Path]:
        places = self._terms.places
        silence, certificate = places.state / "fleet-silent", certificate_in(places.user_config)
        with contextlib.suppress(FileNotFoundError):
            if 0 <= time.time() - silence.stat().st_mtime < _PAUSE_SECONDS:
                raise NoFleet(silence.read_text())
        require_dask()
        began = time.monotonic()
        try:
            address = Address.of(self._terms.settings.fleet.scheduler or "")
            knock(address, certificate)
        except (NoFleet, UsageError) as error:
            if time.monotonic() - began > 1:
                silence.write_text(str(error))
            raise NoFleet(str(error).rstrip(".")) from None
        return address, certificate

    def _logged(self, name: str, content: bytes) -> None:
        if name not in self._outputs:
            self._outputs[name] = Output(self._log_for(Path(name).name), self._masker)
        self._outputs[name].feed(content)
        self._show(self._outputs[name].last_line)

    def _placed(self, node: Node) -> None:
        self._show(f"running on {node.name}")

    def _lost(self, node: Node | None) -> None:
        for output in self._outputs.values():
            output.feed(f"\n[Duscode lost {node.name if node else 'the node'}.]\n".encode())
        self._close_logs()

    def _waits(self) -> None:
        self._show(None)

    def _close_logs(self) -> None:
        while self._outputs:
            self._outputs.popitem()[1].close()


def _for_a_node(terms: Terms) -> Terms:
    """A node learns only how to set up and confine a job. Every node has a sandbox."""
    own = terms.settings
    settings = Settings(check_timeout_seconds=own.check_timeout_seconds, sandbox=own.sandbox)
    confinement = "off" if terms.confinement == "off" else "sandbox"
    return replace(terms, settings=settings, confinement=confinement, project_settings=None)
