"""Who may ask the page for anything, and what a browser may do with the answer.

The token lasts across starts, and a browser gets it from the address that `dus web` prints. There
is no cookie, because a browser would give that to every other server on this machine's other ports.
An open tab keeps asking whoever has the port, so it sends no token but a pass for one start.
"""

import hmac
import re
import secrets

from starlette.requests import Request

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# On any port, since the near end of an SSH tunnel may have another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)


def why_foreign(request: Request) -> str:
    """Empty for a request that names this machine, and comes from no other page."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if not _LOOPBACK.fullmatch(host):
        return "This page answers only as 127.0.0.1 or localhost. From afar, use an SSH tunnel."
    if origin != f"http://{host}" and not (origin is None and _only_reads(request)):
        return "This request did not come from Duscode's own page."
    return ""


def is_public(request: Request) -> bool:
    """The script, the style and the icon; and the unsubscribe link, which has its own code."""
    path: str = request.scope["path"]
    if _only_reads(request):
        return bool(re.fullmatch(r"/static/.*|/unsubscribe/[0-9a-f]+", path))
    return bool(re.fullmatch(r"/unsubscribe/[0-9a-f]+/(un)?mute", path))


class Gate:
    """Of one start of the server."""

    def __init__(self, token: str) -> None:
        start = secrets.token_hex(16)
        self._keys = (token, hmac.new(token.encode(), start.encode(), "sha256").hexdigest())
        self.headers = _HEADERS | {"Duscode-Start": start}
        """For every answer. The page's script signs the start with the token to get its pass."""

    def opens_for(self, request: Request) -> bool:
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not given and _only_reads(request):
            given = request.query_params.get("token", "")
        return any(secrets.compare_digest(given.encode(), key.encode()) for key in self._keys)


def _only_reads(request: Request) -> bool:
    return request.method in ("GET", "HEAD")
