"""One attempt at a job, on a node: the history, a clean copy, the sandbox, and the logs."""

import contextlib
import os
import pkgutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from duscode.actors.drivers.copies.pool import clean_copy
from duscode.actors.drivers.fleet import overlays, packs, wire
from duscode.actors.drivers.fleet.link import Abandoned, Link, attend
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.shell.job import Killed
from duscode.actors.drivers.shell.shell import Shell
from duscode.actors.drivers.shell.workplace import Workplace
from duscode.actors.drivers.store.locks import locked
from duscode.protocol.errors import DuscodeError
from duscode.protocol.places import Places

_LOOK_SECONDS = 0.1
_PIECE_BYTES = 2**20


def serve(attempt: str) -> None:
    """The Dask task. It holds a slot, and runs nothing until the attempt's owner gives the order.

    So a task that Dask starts again, after a node died, cannot run a job twice.
    """
    attend(attempt, _answer)


def _answer(link: Link) -> None:
    order = link.hear()
    assert isinstance(order, wire.Order)
    try:
        done = wire.Done(wire.encode(_carry_out(order, link)))
    except (DuscodeError, Killed, OSError) as error:
        done = wire.Done(problem=str(error))
    link.say(done)


def _carry_out(order: wire.Order, link: Link) -> object:
    for path in order.paths:
        if not os.path.exists(path):
            raise DuscodeError(f"it has no {path.decode(errors='replace')}")
    places = _cache_with_history(order, link)
    terms = replace(order.terms, places=places)
    with (
        clean_copy(places, order.commits[0]) as copy,
        tempfile.TemporaryDirectory(dir=places.data) as logs,
        Shell(terms, copy, os.environ) as shell,
        _attended(link, shell, Path(logs)),
    ):
        here = Workplace(
            terms,
            copy,
            shell,
            os.environ,
            Path(logs),
            lambda: overlays.apply(copy.path, order.overlay),
        )
        here.restore()
        return pkgutil.resolve_name(order.work)(here, order.arguments)


def _cache_with_history(order: wire.Order, link: Link) -> Places:
    """The project's repository on this node. Its checkout stays empty."""
    root = Path(Places.of_no_project().user_data + "-fleet", order.terms.places.name)
    git = Git(root / ".git")
    with locked(root.with_name(f"{root.name}.lock")):
        if not (git.git_dir / "objects" / "pack").is_dir():
            git.git_dir.mkdir(parents=True, exist_ok=True)
            root.parent.chmod(0o700)
            hashing = "sha256" if len(order.commits[0]) == 64 else "sha1"
            Git(git.git_dir, root).run("init", "-q", "--template=", f"--object-format={hashing}")
        if len(held := packs.held(git, order.history)) < len(order.history):
            packs.end_history_at(git, order.shallow)
            link.say(wire.Wants((*packs.tips(git), *held)))
            packs.receive(git, _pack(link), order.commits)
        packs.set_refs(git, order.refs)
    return Places.of(root, git.git_dir)


def _pack(link: Link) -> Iterator[bytes]:
    while isinstance(piece := link.hear(), wire.Piece) and piece.content:
        yield piece.content


@contextlib.contextmanager
def _attended(link: Link, shell: Shell, logs: Path) -> Iterator[None]:
    """Streams the logs, and ends the commands once the owner has cancelled or gone."""
    finished, sent = threading.Event(), dict[Path, int]()

    def send_logs() -> None:
        for log in sorted(logs.glob("*.log")):
            with log.open("rb") as file:
                file.seek(sent.get(log, 0))
                while content := file.read(_PIECE_BYTES):
                    link.say(wire.Logged(log.name, content))
                sent[log] = file.tell()

    def watch() -> None:
        with contextlib.suppress(Abandoned):
            while not finished.wait(_LOOK_SECONDS) and link.is_live:
                send_logs()
        if not link.is_live:
            shell.close()

    attendant = threading.Thread(target=watch, daemon=True)
    attendant.start()
    try:
        yield
    finally:
        finished.set()
        attendant.join()
    send_logs()
