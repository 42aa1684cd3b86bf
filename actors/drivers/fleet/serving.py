"""The fleet's two long-running programs: the scheduler, and a node."""

import asyncio
import contextlib
import logging
import os
import platform
import signal
import warnings
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import dask.config
from distributed import Scheduler, Worker, WorkerPlugin

from duscode.actors.drivers.fleet import link, wire
from duscode.actors.drivers.fleet.access import Address, NoFleet, Refused, knock
from duscode.actors.drivers.fleet.cluster import security
from duscode.supervisor.load import LoadWatch

_RETRY_SECONDS = 2
_CONFIG = {
    "distributed.scheduler.allowed-failures": 0,  # The owner makes each new attempt.
    "distributed.scheduler.work-stealing": False,  # The owner moves a job that waits.
    "distributed.scheduler.worker-ttl": f"{2 * wire.LEASE_SECONDS}s",
    # Dask always opens an HTTP port, with no TLS. It stays on the loopback, and serves nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}
_NO_PAGE = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
Say = Callable[[str], None]


class _Attempts(WorkerPlugin):
    """An attempt ends as soon as its owner or the scheduler hangs up. The lease covers silence."""

    def transition(self, key: object, start: str, finish: str, **_: object) -> None:
        if finish == "executing":
            link.begin(str(key))
        elif start == "executing":
            link.end(str(key))

    def teardown(self, worker: Worker) -> None:
        link.end_all()


def schedule(address: Address, certificate: Path, say: Say) -> None:
    async def serve() -> None:
        where = {"host": address.host, "port": address.port, "protocol": "tls"}
        async with Scheduler(security=security(certificate), **where, **_NO_PAGE) as scheduler:  # type: ignore[arg-type]
            say(f"The scheduler listens on {address}.")
            await scheduler.finished()

    try:
        _until_ended(serve())
    except RuntimeError as error:
        raise NoFleet(f"nothing can listen on {address} ({error.__cause__ or error})") from None


def join(
    address: Address, certificate: Path, name: str, slots: int, max_per_core: float, say: Say
) -> None:
    """Joins again whenever the scheduler returns. Raises `Refused` if it is not let in."""
    load, system = LoadWatch(Path.home()), f"{platform.system()} {platform.machine()}"

    def own_facts(_: object) -> dict[str, object]:
        strain = load.strain(max_per_core)
        room, why = (int(slots * strain.share), strain.reason) if strain else (slots, "")
        return {"version": wire.VERSION, "platform": system, "room": room, "why": why}

    async def work() -> None:
        options: dict[str, Any] = {"metrics": {"duscode": own_facts}, "memory_limit": 0, **_NO_PAGE}
        # A node that comes back must not collide with what the scheduler still lists of it.
        options |= {"name": f"{name}#{os.urandom(4).hex()}", "death_timeout": wire.LEASE_SECONDS}
        options |= {"nthreads": slots, "plugins": (_Attempts(),)}
        async with Worker(str(address), security=security(certificate), **options) as worker:
            say(f"{name} has joined {address}, with room for {slots} at a time.")
            await worker.finished()

    async def stay() -> None:
        said: str | None = None
        while True:
            try:
                await asyncio.to_thread(knock, address, certificate)
                await work()
                said = ""
            except (NoFleet, OSError, RuntimeError) as error:
                # Later on, a scheduler that is just ending looks the same as one that refuses.
                if isinstance(error, Refused) and said is None:
                    raise
                if said != (said := f"Waiting, because {error}."):
                    say(said)
            await asyncio.sleep(_RETRY_SECONDS)

    _until_ended(stay())


def _until_ended(program: Coroutine[Any, Any, None]) -> None:
    async def main() -> None:
        task = asyncio.create_task(program)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    for name in ("distributed", "tornado"):
        logging.getLogger(name).setLevel(logging.DEBUG if "DUS_DEBUG" in os.environ else 100)
    warnings.filterwarnings("ignore", "Couldn't detect a suitable IP")  # With no default route.
    with dask.config.set(_CONFIG):
        asyncio.run(main())
