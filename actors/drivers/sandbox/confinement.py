"""The sandbox of one copy: its bounds, its environment, and the back end that enforces them."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.copies.private import downloads_of, private_folder
from duscode.actors.drivers.environments.lending import is_lent, lendable
from duscode.actors.drivers.sandbox import bubblewrap, caches, hints, keys, named, seatbelt
from duscode.actors.drivers.sandbox.bounds import Access, Bounds, access_to, lineage
from duscode.actors.drivers.sandbox.guest import Guest
from duscode.actors.drivers.sandbox.mounts import RUN, TMP, mounts_for, shows
from duscode.actors.drivers.sandbox.named import links_to
from duscode.actors.drivers.sandbox.overlay import Draft
from duscode.actors.drivers.sandbox.rules import (
    copy_rules,
    own_folders,
    setting_path,
    standing_rules,
)
from duscode.actors.drivers.shell.launch import Launch
from duscode.actors.drivers.shell.slots import PORTS_EACH, Slot
from duscode.actors.drivers.store.folders import make_folder, real
from duscode.protocol.environment import without_keys
from duscode.protocol.settings import Sandbox
from duscode.protocol.terms import Terms

_NEVER_WHOLE = (TMP, RUN, Path("/"))
_TMPDIR = "dus.tmp"
"""Not `/tmp` itself: a project below `/tmp/pytest-of-USER` makes that very name read-only there."""
_OFFLINE = {
    "UV_NO_SYNC": "1",
    "CARGO_NET_OFFLINE": "true",
    "NO_UPDATE_NOTIFIER": "1",
    "pnpm_config_verify_deps_before_run": "false",
}
"""Tools that would ask a registry before they run anything."""


class Confinement:
    def __init__(
        self, terms: Terms, copy: Copy, environment: Mapping[str, str], slot: Slot
    ) -> None:
        self.covers_project = sys.platform != "darwin"
        """Whether the main checkout's path leads to the copy's files."""
        self._terms, self._slot, self._owners = terms, slot, environment
        self._allowed = terms.settings.sandbox_rules or Sandbox()
        self._copy, self._git_dir = real(copy.path), real(copy.git_dir)
        self._project = real(terms.places.root)
        withheld = (self._copy / name for name in copy.withheld)
        self._withheld = {real(path): Access.HIDDEN for path in withheld}
        self._cache = private_folder(terms.places, copy) / "cache"
        self._downloads = downloads_of(terms.places)
        self._stocked: set[Path] = set()
        self._latest: Bounds | None = None

    def launch(
        self,
        program: Sequence[str],
        held: contextlib.ExitStack,
        *,
        named: Iterable[Path],
        network: bool,
        cache: Path | None,
        guest: Guest | None = None,
        draft: Draft | None = None,
    ) -> Launch:
        """The program in the sandbox, where it may also read the `named` paths."""
        self._stock(cache)
        make_folder(self._slot.tmp, _TMPDIR)
        bounds = replace(self._bounds(named, network, cache or self._cache), draft=draft)
        if guest:
            links = {**bounds.links, **links_to([*guest.write, *guest.read])}
            bounds = replace(bounds, rules=guest.let_in(bounds.rules, self._copy), links=links)
        self._latest = bounds
        if sys.platform == "darwin":
            ports = range(self._slot.port_base, self._slot.port_base + PORTS_EACH)
            return seatbelt.launch(program, bounds, held, own_ports=ports)
        path = ":".join(each.get("PATH", os.defpath) for each in (self._owners, os.environ))
        return bubblewrap.launch(program, bounds, held, path=path)

    def environment(
        self, plain: Mapping[str, str], network: bool, cache: Path | None
    ) -> dict[str, str]:
        """A command's environment, changed to fit the sandbox."""
        own = caches.cache_variables(
            cache or self._cache, self._downloads, self._copy, self._owners
        )
        own |= {} if network or self._allowed.network else _OFFLINE
        own |= {"TMPDIR": str(TMP / _TMPDIR)} if self.covers_project else {}
        dropped = {*map(str.upper, own), *keys.SESSION_VARIABLES} - {*self._allowed.pass_env}
        return {name: plain[name] for name in plain if name.upper() not in dropped} | own

    def named_by(self, values: Iterable[str]) -> list[Path]:
        return [path for value in values for path in named.paths_in_value(value)]

    def explain(self, command: str, output: str, network: bool) -> tuple[str, str]:
        """For a failed command: the rule that seems to be the cause, and the blocked service."""
        network, ports = network or self._allowed.network, self._allowed.ports
        return hints.explain(command, output, network=network, ports=ports, is_hidden=self._hides)

    def _hides(self, path: Path) -> bool:
        """Whether the latest command could not see a path that a setting could show it."""
        if self._latest is None or self._is_duscodes(path := real(path)):
            return False
        if not self.covers_project:
            return path.is_socket() or access_to(path, self._latest.rules) is Access.HIDDEN
        return not self._in_copy(path) and not shows(path, mounts_for(self._latest))

    def _is_duscodes(self, path: Path) -> bool:
        return any(map(path.is_relative_to, own_folders(self._terms.places)))

    def _stock(self, cache: Path | None) -> None:
        if cache:
            # What this command downloads is lent to the copy before its next one.
            self._stocked.discard(self._cache)
        if (cache := cache or self._cache) not in self._stocked:
            caches.lend_downloads(cache, self._downloads, self._copy, self._owners)
            self._stocked.add(cache)

    def _bounds(self, paths: Iterable[Path], network: bool, cache: Path) -> Bounds:
        network = network or self._allowed.network
        wanted = [Path("/etc/resolv.conf")] if network else []
        for path in dict.fromkeys(paths):
            if not real(path).is_relative_to(RUN):
                wanted += self._with_neighbours(path)
        shown = (*self._toolchains_to_show, *self._to_show(wanted))
        rules = self._standing | {path: Access.READ for path in shown if not self._in_copy(path)}
        rules |= {self._downloads: Access.READ, cache: Access.WRITE, self._git_dir: Access.READ}
        sockets = self._given(self._allowed.sockets)
        live = filter(os.path.exists, map(real, sockets))
        return Bounds(
            copy=self._copy,
            project=self._project,
            tmp=self._slot.tmp,
            rules=rules | self._withheld | copy_rules(self._copy),
            links=self._toolchain_links | named.links_to([*wanted, *sockets]),
            stand_ins=self._stand_ins,
            ports=self._allowed.ports,
            sockets=tuple(socket for socket in live if not self._is_duscodes(socket)),
            network=network,
        )

    def _with_neighbours(self, path: Path) -> Iterator[Path]:
        """A script is seldom alone, so a file brings its folder."""
        if os.path.isfile(path) or os.path.isdir(path):
            yield from named.with_installation(path)
        if os.path.isfile(path):
            yield from named.with_installation(path.parent)

    def _to_show(self, paths: Iterable[Path]) -> list[Path]:
        """Those that no rule hides, so that they would be out of sight only by accident."""
        rules = {self._project: Access.READ, **self._standing, self._copy: Access.WRITE}
        found = dict.fromkeys(map(real, paths)).keys() - _NEVER_WHOLE
        return sorted(path for path in found if access_to(path, rules) is Access.READ)

    def _in_copy(self, path: Path) -> bool:
        """Whether this is a path of the main checkout that the copy has as well."""
        if self._project not in lineage(path):
            return False
        own = self._copy / path.relative_to(self._project)
        return os.path.lexists(own) and not is_lent(own)

    def _given(self, values: Iterable[str]) -> list[Path]:
        return [setting_path(value, self._terms, self._owners) for value in values]

    @functools.cached_property
    def _standing(self) -> dict[Path, Access]:
        return standing_rules(self._terms, self._owners)

    @functools.cached_property
    def _toolchains(self) -> list[Path]:
        paths = [*named.toolchain_paths(without_keys(self._owners))]
        for name in lendable(self._project):
            paths += named.with_installation(self._project / name)
        if self._allowed.ports:
            paths.append(Path(sys.base_prefix))
        return list(dict.fromkeys(paths))

    @functools.cached_property
    def _toolchain_links(self) -> dict[Path, str]:
        opened = self._given((*self._allowed.read, *self._allowed.write))
        return named.links_to([*self._toolchains, *opened])

    @functools.cached_property
    def _toolchains_to_show(self) -> list[Path]:
        return self._to_show(self._toolchains)

    @functools.cached_property
    def _stand_ins(self) -> dict[Path, Path]:
        stand_ins: dict[Path, Path] = {}
        files = [*keys.mixed_files(self._owners), Path(self._terms.places.git_dir, "config")]
        opened = set(map(real, self._given(self._allowed.read)))
        for file in {real(file) for file in files if os.path.isfile(file)} - opened:
            if (clean := keys.without_logins(content := file.read_bytes())) != content:
                stand_ins[file] = self._slot.folder / f"settings-{len(stand_ins)}"
                stand_ins[file].write_bytes(clean)
        return stand_ins
