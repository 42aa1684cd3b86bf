"""How a member reaches the fleet: the scheduler's address, and its own certificate."""

import importlib.util
import re
import socket
import ssl
from pathlib import Path
from typing import NamedTuple

from duscode.protocol.errors import DuscodeError, UsageError

PORT = 8786
_CONNECT_SECONDS = 3
_ADDRESS = re.compile(r"(?:tls://)?(?:\[([0-9a-f:]+)\]|([\w.-]+))(?::(\d{1,5}))?/?", re.I)


class NoFleet(DuscodeError):
    """The fleet cannot take this job. The message completes "because …"."""


class Refused(NoFleet):
    """One side does not accept the other's certificate, so trying again would not help."""


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, text: str) -> "Address":
        found = _ADDRESS.fullmatch(text.strip())
        if not found or int(found[3] or 0) > 65535:
            raise UsageError(
                f"`{text}` is not a scheduler's address. Write it as HOST, HOST:PORT or "
                "tls://HOST:PORT. A fleet always uses TLS."
            )
        return cls(found[1] or found[2], int(found[3] or PORT))

    def __str__(self) -> str:
        return f"tls://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def fleet_folder(user_config: str) -> Path:
    return Path(user_config, "fleet")


def certificate_in(user_config: str) -> Path:
    """This machine's key and certificate, and the authority's certificate, in one file."""
    return fleet_folder(user_config) / "member.pem"


def require_dask() -> None:
    if not all(map(importlib.util.find_spec, ("distributed", "cryptography"))):
        raise NoFleet("Dask is not installed: install Duscode again with its extra, as `.[fleet]`")


def knock(address: Address, certificate: Path) -> None:
    """Raises `NoFleet` with the cause, where Dask would only try again until its time is up."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False  # Any holder of the authority's signature is a member.
    try:
        context.load_verify_locations(certificate)
        context.load_cert_chain(certificate)
    except OSError as error:
        cause = "is missing" if isinstance(error, FileNotFoundError) else "cannot be read"
        raise Refused(f"the certificate {certificate} {cause}: see `dus fleet --help`") from None
    try:
        with (
            socket.create_connection(address, _CONNECT_SECONDS) as plain,
            context.wrap_socket(plain) as secure,
        ):
            # With TLS 1.3 a refusal comes only in place of the scheduler's greeting.
            if not secure.recv(1):
                raise ssl.SSLEOFError
    except (ssl.SSLError, ConnectionResetError) as error:
        detail = getattr(error, "verify_message", "") or "the connection was closed"
        raise Refused(
            f"{address} and this machine do not accept each other's certificate ({detail}): "
            "make a new one with `dus fleet invite`, where `dus fleet init` was run"
        ) from None
    except OSError as error:
        raise NoFleet(
            f"the fleet at {address} does not answer ({error.strerror or error})"
        ) from None
