"""Notices the moment from which a message may have arrived. Apprise has no hook for it.

Until then, which covers the connection, TLS and an SMTP login, another try cannot be a duplicate.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

_watchers: list[Callable[[], None]] = []


@contextlib.contextmanager
def watching(on_leaving: Callable[[], None]) -> Iterator[None]:
    """Calls that before an HTTP request or an email's text is written, on the thread that does."""
    _watchers.append(on_leaving)
    try:
        yield
    finally:
        _watchers.remove(on_leaving)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_watchers and event in ("http.client.send", "smtplib.send")):
        return
    words = bytes(arguments[1][:8]).upper() if isinstance(arguments[1], bytes) else b""
    if words == b"DATA\r\n" if event == "smtplib.send" else words != b"CONNECT ":
        _watchers[-1]()


sys.addaudithook(_audit)
