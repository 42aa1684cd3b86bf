"""`dus fleet`: certificates, the scheduler, a node, and the status."""

import os
import re
import shutil
import socket
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import asdict

from duscode.actors.drivers.fleet.access import (
    Address,
    NoFleet,
    certificate_in,
    fleet_folder,
    knock,
    require_dask,
)
from duscode.actors.drivers.sandbox import probe
from duscode.cli.terminal import say, show, show_json, table
from duscode.cli.workspace import owners_settings_here
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.places import Places
from duscode.supervisor.load import usable_cores


def _with_dask(action: Callable[[Namespace, Places], None]) -> Callable[[Namespace], int]:
    def command(options: Namespace) -> int:
        try:
            require_dask()
            action(options, Places.of_no_project())
        except NoFleet as error:
            raise DuscodeError(f"This cannot be done, because {error}.") from None
        return 0

    return command


@_with_dask
def init(_: Namespace, places: Places) -> None:
    from duscode.actors.drivers.fleet.certificates import issue, make_authority

    own = certificate_in(places.user_config)
    if own.exists():
        raise UsageError(f"This machine is in a fleet already. To leave it, remove {own.parent}.")
    own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (authority := _authority(places)).exists():
        make_authority(authority)
    issue(authority, socket.gethostname()[:64], own)
    say(f"Made the fleet's certificates in {own.parent}. Next: `dus fleet invite NAME`.")


@_with_dask
def invite(options: Namespace, places: Places) -> None:
    from duscode.actors.drivers.fleet.certificates import issue

    if not re.fullmatch(r"\w[\w.-]{0,62}", options.name, re.ASCII):
        raise UsageError("Name the machine in letters, digits and hyphens: dus fleet invite box1.")
    if not _authority(places).exists():
        raise UsageError("Only the machine that ran `dus fleet init` can invite others.")
    # It holds a key, so it stays out of the current folder, which may be a project.
    path = fleet_folder(places.user_config) / f"{options.name}.invitation.pem"
    if not path.exists():
        issue(_authority(places), options.name, path)
    if options.json:
        show_json({"invitation": str(path)})
    else:
        show([[str(path)]])
    say(
        f"Copy this file to {options.name}, and there run `dus fleet join SCHEDULER --cert FILE`. "
        "Whoever holds it can run code on every member."
    )


@_with_dask
def scheduler(options: Namespace, places: Places) -> None:
    from duscode.actors.drivers.fleet.serving import schedule

    schedule(Address.of(options.address or "0.0.0.0"), _certificate(options, places), say)


@_with_dask
def join(options: Namespace, places: Places) -> None:
    from duscode.actors.drivers.fleet.certificates import member_name
    from duscode.actors.drivers.fleet.serving import join as serve_as_node

    address, certificate = _address(options, "join"), _certificate(options, places)
    slots = options.slots or usable_cores()
    if problem := probe():
        raise UsageError(f"A node runs every job in the sandbox. {problem}")
    most = owners_settings_here().load.max_per_core
    serve_as_node(address, certificate, member_name(certificate), slots, most, say)


@_with_dask
def status(options: Namespace, places: Places) -> None:
    from duscode.actors.drivers.fleet.cluster import look

    address, certificate = _address(options, "status"), _certificate(options, places)
    knock(address, certificate)
    nodes = look(address, certificate)
    if options.json:
        show_json([{**asdict(node), "jobs": len(node.jobs)} for node in nodes])
    elif nodes:
        rows = [
            (n.name, n.platform, *map(str, (len(n.jobs), n.room, n.slots)), n.why_less)
            for n in nodes
        ]
        show(table([("NODE", "PLATFORM", "JOBS", "ROOM", "SLOTS", ""), *rows]))
    else:
        say(f"The scheduler answers, and has no node. Add one with `dus fleet join {address}`.")


def _authority(places: Places) -> Path:
    return fleet_folder(places.user_config) / "authority.pem"


def _address(options: Namespace, action: str) -> Address:
    if text := options.address or owners_settings_here().fleet.scheduler:
        return Address.of(text)
    raise UsageError(
        f"Name the scheduler: `dus fleet {action} HOST`, or for good with "
        "`dus config set fleet.scheduler HOST --user`."
    )


def _certificate(options: Namespace, places: Places) -> Path:
    """An invitation is moved among the settings, where no job can read it."""
    from duscode.actors.drivers.fleet.certificates import member_name

    own = certificate_in(places.user_config)
    given = Path(options.cert) if options.cert and os.path.exists(options.cert) else own
    try:
        member_name(given)
    except (OSError, ValueError):
        raise UsageError(
            f"{options.cert or own} is not a fleet's certificate. Run `dus fleet init` on your own "
            "machine. For another, give it the file of `dus fleet invite NAME`, with --cert."
        ) from None
    if not own.exists() or not given.samefile(own):
        if _authority(places).exists():
            raise UsageError("This machine made the fleet, and needs no --cert.")
        own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.move(given, own)
        own.chmod(0o600)
        say(f"Moved {given} to {own}, where jobs cannot read it.")
    return own
