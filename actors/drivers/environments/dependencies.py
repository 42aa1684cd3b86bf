"""Makes a copy able to run the project: by its set-up, or with what the owner has installed."""

import functools
import time
from collections.abc import Callable
from pathlib import Path

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.copies.private import downloads_of, known_private_folder, private_folder
from duscode.actors.drivers.environments import products
from duscode.actors.drivers.environments.holding import Holding
from duscode.actors.drivers.environments.lending import lend
from duscode.actors.drivers.environments.manifests import environment_name
from duscode.actors.drivers.environments.store import Environment, Store
from duscode.actors.drivers.sandbox.caches import forget_results
from duscode.actors.drivers.shell.shell import OnActivity, Ran, Shell
from duscode.actors.drivers.store.folders import hide_from_git, real, remove
from duscode.protocol.errors import DuscodeError
from duscode.protocol.terms import Terms

_INSTALLING = {
    # Commands write no bytecode, so each would otherwise compile the packages again.
    "UV_COMPILE_BYTECODE": "1",
}


def prepare(
    shell: Shell,
    terms: Terms,
    copy: Copy,
    *,
    log: Path,
    on_activity: OnActivity | None = None,
    network: bool = True,
) -> Ran | None:
    """Sets up a copy whose files are checked out. Returns what failed, or None.

    Call it again after the copy was reset or moved, or its manifests changed. The main checkout
    is the owner's, and is left as it is.
    """
    project, folder, recipe = real(terms.places.root), real(copy.path), terms.recipe
    began = time.monotonic()
    try:
        if folder == project:
            return None
        if not recipe.setup:
            lend(project, folder)
            return None
        set_up = functools.partial(
            shell.run,
            recipe.setup,
            log=log,
            timeout=terms.settings.check_timeout_seconds,
            variables=_INSTALLING if recipe.setup_detected else {},
            network=network,
            owners=True,
            on_activity=on_activity,
        )
        if recipe.setup_detected:
            return _install(set_up, terms, copy, on_activity or (lambda _: None))
        return _failed(set_up())
    except (OSError, DuscodeError) as error:
        problem = f"The copy's dependencies could not be put in place: {error}"
        return Ran(None, False, time.monotonic() - began, "", problem)


def forget(copy: Copy) -> None:
    """Call it before a copy is reset, so that `prepare` need not copy its environment again."""
    if private := known_private_folder(copy):
        Holding(copy, private).set_aside()
        forget_results(private / "cache")


def _install(
    set_up: Callable[..., Ran], terms: Terms, copy: Copy, on_activity: OnActivity
) -> Ran | None:
    folder, downloads = real(copy.path), downloads_of(terms.places)
    private = private_folder(terms.places, copy)
    holding, store = Holding(copy, private), Store(terms.places, environment_name(terms, copy))
    if not (environment := store.load()):
        with store.building(lambda: on_activity(None)):
            if not (environment := store.load()):
                holding.drop()
                built = _build(functools.partial(set_up, cache=downloads), store, copy, downloads)
                if isinstance(built, Ran):
                    return built
                environment = built
    if not environment.shared:
        holding.drop()
        _remove_installed(copy)
        if failed := _failed(set_up()):
            return failed
        installed = filter(products.is_installed, products.outline(folder))
        _hide(folder, set(installed) - _tracked(copy))
        return None
    moves = {environment.built_in: str(folder), str(downloads): str(private / "cache")}
    holding.receive(store, environment, moves)
    return None


def _build(
    set_up: Callable[[], Ran], store: Store, copy: Copy, downloads: Path
) -> Environment | Ran:
    folder = real(copy.path)
    _remove_installed(copy)
    before = set(products.outline(folder))
    if failed := _failed(set_up()):
        return failed
    made = set(products.outline(folder)) - before
    if products.built_from_sources(folder, made):
        for name in made:
            remove(folder / name)
        return store.save(Environment(str(folder), shared=False))
    _hide(folder, made)
    return store.take(folder, made, downloads)


def _remove_installed(copy: Copy) -> None:
    """What a worker installed by hand must not become a part of every copy's environment."""
    installed = set(filter(products.is_installed, products.outline(copy.path)))
    for name in installed - _tracked(copy):
        remove(copy.path / name)


def _tracked(copy: Copy) -> set[str]:
    """The folders with the name of installed packages that are in fact files of the project."""
    files = (Path(name) for name in copy.git.paths("ls-files", "-z") if products.in_installed(name))
    return {str(path) for file in files for path in (file, *file.parents)}


def _hide(folder: Path, names: set[str]) -> None:
    """Keeps packages out of a track's change, also where the project does not ignore them."""
    for path in (folder / name for name in names):
        if path.is_dir() and not path.is_symlink():
            hide_from_git(path)


def _failed(ran: Ran) -> Ran | None:
    return None if ran.exit_code == 0 else ran
