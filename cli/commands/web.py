"""`dus web`."""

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
    """One server for each project, with a new token at each start."""
    workspace = Workspace()
    places = workspace.places
    os.makedirs(places.user_state, mode=0o700, exist_ok=True)
    lock = locked(address_file(places).with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _announce(web_address(places), options)
        say("It is running already, in another process.")
        return 0
    with _listen(web_address(places).port if options.port is None else options.port) as listener:
        address = WebAddress(listener.getsockname()[1], secrets.token_urlsafe(24))
        write_whole(address_file(places), msgspec.json.encode(address), mode=0o600)
        app = Site(workspace.project, address.token).app
        # An access log would hold the token.
        config = uvicorn.Config(
            app,
            access_log=False,
            log_level="error",
            lifespan="off",
            ws="none",
            workers=1,  # Or it reads WEB_CONCURRENCY, which is meant for the owner's own servers.
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        _announce(address, options)
        tunnel = f"ssh -N -L {address.port}:{LOOPBACK}:{address.port} {socket.gethostname()}"
        say("Whoever has the page's address can answer your cards.")
        say(f"From another machine: {tunnel}")
        say("Ctrl-C closes the page, and stops no work.")
        try:
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:
            return 0
    return 0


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
