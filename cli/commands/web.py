"""`dus web`."""

import contextlib
import os
import secrets
import socket
from argparse import Namespace

import msgspec
import uvicorn
from filelock import Timeout

from duscode.actors.drivers.store.locks import locked
from duscode.actors.drivers.store.records import write_whole
from duscode.cli.terminal import say, show_json
from duscode.cli.web.site import Site
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.web_address import LOOPBACK, WebAddress, address_file, web_address


def web(options: Namespace) -> int:
    """One server for each project."""
    workspace = Workspace()
    places = workspace.places
    os.makedirs(places.user_state, mode=0o700, exist_ok=True)
    lock = locked(address_file(places).with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if options.new_token:
            raise UsageError("`dus web` is running. End it first, then try again.") from None
        _announce(web_address(places), options)
        say("It is running already, in another process.")
        return 0
    last = web_address(places)
    with _listen(last.port if options.port is None else options.port) as listener:
        port = listener.getsockname()[1]
        # Whoever has the old port now could get a pass from a tab that is still open there.
        kept = "" if options.new_token or port != last.port else last.token
        address = WebAddress(port, kept or secrets.token_urlsafe(24))
        write_whole(address_file(places), msgspec.json.encode(address), mode=0o600)
        _announce(address, options)
        tunnel = f"ssh -N -L {port}:{LOOPBACK}:{port} {socket.gethostname()}"
        say(f"Whoever has that address can answer your cards. From another machine: {tunnel}")
        say("Ctrl-C closes the page, and stops no work.")
        _serve(Site(workspace.project, address.token), listener)
    return 0


def _serve(site: Site, listener: socket.socket) -> None:
    config = uvicorn.Config(
        site.app,
        access_log=False,  # It would hold the token.
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise UsageError(f"Port {port} cannot be used: {why}. Name another with --port.") from None


def _announce(address: WebAddress, options: Namespace) -> None:
    url = address.link(f"/?token={address.token}")
    if options.json:
        show_json({"url": url, "port": address.port}, indent=0)
    else:
        print(url, flush=True)
