"""The places that the settings send messages to."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from duscode.protocol.settings import Settings

_PASSWORD = re.compile(r"(?<=://)([^:/@]*):[^?]*(?=@)|(?<=[?&])pass(?:word)?=[^&]*")
_EMAIL = re.compile(
    r"mail|smtp|sendgrid|sendpulse|sparkpost|postmark|resend|brevo|pingram|sequenzy"
    r"|onesignal|deltachat|^(ses|o365|azure|acs)$"
)
"""Apprise's services that can deliver by email."""
_TITLES = {"slack": "Slack", "workflow": "Teams", "workflows": "Teams"}
_WEBHOOKS = {r"//hooks\.slack\.com/": "Slack", r"/workflows/[\w-]+/triggers/": "Teams"}


@dataclass(frozen=True)
class Channel:
    url: str = field(repr=False)
    """A key."""

    @property
    def id(self) -> str:
        """The same after a change of password, of which it gives nothing away."""
        rest = _PASSWORD.sub(lambda found: found[1] or "", self.url.strip())
        return hashlib.sha256(rest.encode()).hexdigest()[:8]

    @property
    def scheme(self) -> str:
        found = re.match(r"\s*(\w{1,20})://", self.url)
        return found[1].lower() if found else ""

    @property
    def is_email(self) -> bool:
        return bool(_EMAIL.search(self.scheme))

    @property
    def title(self) -> str:
        """Fit to be shown and stored."""
        hook = next((name for form, name in _WEBHOOKS.items() if re.search(form, self.url)), None)
        kind = "email" if self.is_email else hook or _TITLES.get(self.scheme, self.scheme)
        return f"{kind or 'channel'} {self.id}"


def by_id(urls: Iterable[str | None]) -> dict[str, Channel]:
    return {channel.id: channel for channel in map(Channel, filter(None, urls))}


def channels_for(kind: str, settings: Settings) -> dict[str, Channel]:
    """Where a reminder of this kind goes, by id."""
    if kind == "feedback":
        return by_id([settings.feedback.send_to])
    channels = by_id(settings.notify.urls)
    return {name: each for name, each in channels.items() if name not in settings.notify.muted}
