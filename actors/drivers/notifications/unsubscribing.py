"""The code in an unsubscribe link. It names one channel, and only that channel is sent it."""

import hmac
import secrets
from collections.abc import Iterable
from pathlib import Path

from duscode.actors.drivers.notifications.channels import Channel, by_id
from duscode.actors.drivers.store.locks import locked
from duscode.actors.drivers.store.records import write_whole
from duscode.protocol.places import Places


def code_for(places: Places, channel: Channel) -> str:
    with locked((seed := _seed(places)).with_suffix(".lock")):
        if not seed.exists():
            write_whole(seed, secrets.token_bytes(32), mode=0o600)
    return _code(seed, channel)


def channel_for(places: Places, urls: Iterable[str], code: str) -> Channel | None:
    """Only reads."""
    channels = by_id(urls).values() if (seed := _seed(places)).exists() else ()
    named = (c for c in channels if hmac.compare_digest(_code(seed, c).encode(), code.encode()))
    return next(named, None)


def _code(seed: Path, channel: Channel) -> str:
    return hmac.digest(seed.read_bytes(), channel.id.encode(), "sha256")[:12].hex()


def _seed(places: Places) -> Path:
    return Path(places.user_state, "unsubscribe.seed")
