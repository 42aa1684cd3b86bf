"""What a client does with the channels that reminders go to: checks them, and tries them."""

import contextlib
import os
from collections.abc import Iterator

from duscode.actors.drivers.notifications.channels import Channel, by_id
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.environment import way_out
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.inbox.reminders import LookAtReminders

_TEST = ("A test from Duscode", "Reminders of open cards will arrive here.")


def examine(workspace: Workspace, *, sends: bool) -> Iterator[tuple[str, bool]]:
    """For each channel, a line and whether it is in order."""
    from duscode.actors.drivers.notifications.sending import flaw_of, send

    os.environ.update(way_out(workspace.admission.environment))
    notify = workspace.settings.notify
    for channel in by_id(notify.urls).values():
        if channel.id in notify.muted:
            undo = "`dus config unset notify.muted --user` undoes that"
            yield f"{channel.title}: unsubscribed; {undo}", True
            continue
        problem = flaw_of(channel) or (send(channel, *_TEST).problem if sends else "")
        fine = "a test was sent" if sends else "ready"
        yield f"{channel.title}: {problem or fine}", not problem


def require_usable(key: str, value: object) -> None:
    """Of one URL or a list. No error quotes a URL."""
    from duscode.actors.drivers.notifications.sending import flaw_of

    urls = value if isinstance(value, list) else [value]
    for number, url in enumerate(urls, 1):
        channel = Channel(str(url))
        if channel.scheme != "desktop" and (flaw := flaw_of(channel)):
            raise UsageError(f"URL {number} of `{key}` was not saved: {flaw}.")


def tell_inbox() -> None:
    """Cards that are open already follow new settings too. Starts nothing."""
    with contextlib.suppress(DuscodeError):
        if (workspace := Workspace()).live():
            workspace.client.tell(INBOX, LookAtReminders())
