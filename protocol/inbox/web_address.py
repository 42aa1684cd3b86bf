"""Where a project's `dus web` listens, so that a reminder can link to it before it runs."""

import contextlib
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from duscode.protocol.places import Places

LOOPBACK = "127.0.0.1"
# Below the ports that copies are given, and those that the system hands out.
_USUAL_PORTS = range(18_000, 20_000)


class WebAddress(Struct, frozen=True):
    port: int
    token: str = ""
    """That of the server which last ran. It opens nothing once that server has ended."""
    version: Literal[1] = 1

    def link(self, path: str) -> str:
        """It holds no key."""
        return f"http://{LOOPBACK}:{self.port}{path}"


def address_file(places: Places) -> Path:
    """In the state folder, which no sandbox shows."""
    return places.state / "web.json"


def web_address(places: Places) -> WebAddress:
    """The last one used, or else a port that follows from the project."""
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(address_file(places).read_bytes(), type=WebAddress)
    return WebAddress(_USUAL_PORTS[int(places.id, 16) % len(_USUAL_PORTS)])
