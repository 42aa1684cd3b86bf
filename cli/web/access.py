"""Who may ask the page for anything, and what a browser may do with the answer.

The token travels in a header, and in the one address that `dus web` prints. There is no cookie,
because a browser would give that to every other server on this machine's other ports.
"""

import re
import secrets

from starlette.requests import Request

HEADERS = {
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


def has_token(request: Request, token: str) -> bool:
    given = request.headers.get("authorization", "").removeprefix("Bearer ")
    if not given and _only_reads(request):
        given = request.query_params.get("token", "")
    return secrets.compare_digest(given.encode(), token.encode())


def _only_reads(request: Request) -> bool:
    return request.method in ("GET", "HEAD")
