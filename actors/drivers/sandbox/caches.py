"""Each copy's private cache, and how packages that are already on the machine stay usable."""

import contextlib
import functools
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from duscode.actors.drivers.sandbox.keys import user_folder
from duscode.actors.drivers.store.folders import make_folder, real, remove


class _Cache(NamedTuple):
    variable: str
    folder: str
    """Its place in a private cache."""
    owners: str = ""
    """Its usual place beneath the home folder."""
    lent: tuple[str, ...] = ()
    """Globs for the downloads that a private cache links to."""
    needed_with: str = ""
    """The file of the project without which this cache is not needed."""
    copied: tuple[str, ...] = ()
    """Globs for files that the tool updates in place, so that a link would not do."""


_CARGO_LENT = ("bin", "config.toml", "registry/cache/*/*.crate", "git/db/*", "git/checkouts/*/*")
_CARGO_INDEX = ("registry/index/*/config.json", "registry/index/*/.cache/**/*")
_CACHES = (
    _Cache("XDG_CACHE_HOME", ".", ".cache", ("ms-playwright/*-*", "Cypress/*", "puppeteer/*/*")),
    _Cache("XDG_STATE_HOME", "state"),
    _Cache("UV_CACHE_DIR", "uv"),
    _Cache("UV_PYTHON_INSTALL_DIR", "uv-python", ".local/share/uv/python", ("*python-*", "pypy-*")),
    _Cache("PIP_CACHE_DIR", "pip"),
    _Cache("POETRY_CACHE_DIR", "poetry"),
    _Cache("npm_config_cache", "npm"),
    _Cache("npm_config_devdir", "node-gyp"),
    _Cache("PNPM_HOME", "pnpm-home", ".local/share/pnpm", (".tools/*/*",)),
    # Left to itself, pnpm makes a store in the copy, which it takes for a disk of its own.
    _Cache("npm_config_store_dir", "pnpm", needed_with="pnpm-lock.yaml"),
    _Cache("pnpm_config_store_dir", "pnpm"),
    _Cache("YARN_CACHE_FOLDER", "yarn"),
    # Nothing is lent: Plug'n'Play finds no dependency of a package whose archive is a link.
    _Cache("YARN_GLOBAL_FOLDER", "yarn-global"),
    _Cache("COREPACK_HOME", "corepack", ".cache/node/corepack", ("v1/*/*", "lastKnownGood.json")),
    _Cache("BUN_INSTALL_CACHE_DIR", "bun"),
    _Cache("GOCACHE", "go-build"),
    _Cache("GOPATH", "go"),
    _Cache("GOMODCACHE", "go-modules"),
    _Cache("CARGO_HOME", "cargo", ".cargo", _CARGO_LENT, "Cargo.toml", _CARGO_INDEX),
    _Cache("CCACHE_DIR", "ccache"),
)
_BROWSERS = {pattern.partition("/")[0] for pattern in _CACHES[0].lent}
# Downloads, and results that are filed under a digest of all that went into them.
_LASTING = {each.folder for each in _CACHES} - {".", "state", "go"} | _BROWSERS
# uv takes a wheel that it built from a folder for fresh until that folder's manifest changes.
_BUILT_FROM_FOLDERS = ("uv/sdists-*/path", "uv/sdists-*/editable")
_GO_PROXY_DEFAULT = "https://proxy.golang.org,direct"


def cache_variables(
    cache: Path, downloads: Path, copy: Path, environment: Mapping[str, str]
) -> dict[str, str]:
    """Points the usual tools at `cache`. Go looks in the caches that it can read first."""
    needed = _needed((each for each in _CACHES if not each.lent), copy)
    needed += (each for each in _CACHES if each.lent)
    variables = {each.variable: os.path.normpath(f"{cache}/{each.folder}") for each in needed}
    go_path = user_folder(environment, "GOPATH", "go")
    owners = Path(environment.get("GOMODCACHE") or go_path / "pkg/mod")
    stores = (folder / "cache/download" for folder in (downloads / "go-modules", owners))
    if proxies := [store.as_uri() for store in stores if store.is_absolute() and store.is_dir()]:
        variables["GOPROXY"] = ",".join([*proxies, _go_proxy(environment)])
    return variables


def _go_proxy(environment: Mapping[str, str]) -> str:
    file = user_folder(environment, "XDG_CONFIG_HOME", ".config") / "go/env"
    lines = file.read_text().splitlines() if file.is_file() else []
    saved = (line.removeprefix("GOPROXY=") for line in lines if line.startswith("GOPROXY="))
    return environment.get("GOPROXY") or next(saved, _GO_PROXY_DEFAULT)


def lend_downloads(cache: Path, downloads: Path, copy: Path, owners: Mapping[str, str]) -> None:
    """Links what the owner and the shared builds have downloaded into `cache`, to be read there."""
    cache.mkdir(parents=True, exist_ok=True)
    for each in _needed((each for each in _CACHES if each.lent), copy):
        usual = filter(os.path.isdir, [user_folder(owners, each.variable, each.owners)])
        stores = {*filter(os.path.isdir, [downloads / each.folder]), *map(real, usual)}
        for store in sorted(store for store in stores if store != cache / each.folder):
            for patterns, put in ((each.lent, _link), (each.copied, _copy_if_newer)):
                for source in (path for pattern in patterns for path in store.glob(pattern)):
                    put(source, cache, each.folder / source.relative_to(store))


def forget_results(cache: Path) -> None:
    """Removes what a command may have left there that depends on the copy's files."""
    stale = [path for path in cache.glob("*") if path.name not in _LASTING]
    stale += (path for pattern in _BUILT_FROM_FOLDERS for path in cache.glob(pattern))
    for path in stale:
        if real(path.parent) == path.parent:
            remove(path)


def _needed(caches: Iterable[_Cache], copy: Path) -> list[_Cache]:
    folders = [f"{copy}/{name}" for name in (".", *os.listdir(copy))]

    @functools.cache
    def has(file: str) -> bool:
        return not file or any(os.access(f"{folder}/{file}", os.F_OK) for folder in folders)

    return [each for each in caches if has(each.needed_with)]


def _link(source: Path, cache: Path, relative: Path) -> None:
    if not os.path.lexists(cache / relative) and make_folder(cache, relative.parent):
        with contextlib.suppress(FileExistsError):
            (cache / relative).symlink_to(source)


def _copy_if_newer(source: Path, cache: Path, relative: Path) -> None:
    target = cache / relative
    # A link in the shared downloads could lead to a file that commands must not read.
    if not source.is_file() or real(source) != source:
        return
    stale = not target.is_file() or target.stat().st_mtime < source.stat().st_mtime
    if stale and make_folder(cache, relative.parent):
        remove(target)
        shutil.copy2(source, target)
