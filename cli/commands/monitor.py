"""`dus monitor`."""

import contextlib
import time
from argparse import Namespace
from collections.abc import Iterator

from duscode.cli import pages
from duscode.cli.terminal import Line, say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.monitor import Monitor
from duscode.protocol.errors import DuscodeError

_PING_SECONDS = 5


def monitor(options: Namespace) -> int:
    if options.schema:
        from duscode.protocol.schema import message_schema  # It imports every message.

        show_json(message_schema())
        return 0
    workspace = Workspace()
    since = 0 if options.since is None and options.no_follow else options.since
    events = Monitor(workspace.places, since=since, topic=options.topic)
    oldest = workspace.history.events(0, 1)
    if options.since is not None and oldest and oldest[0].seq > options.since + 1:
        say(f"`dus clean` has removed the events before number {oldest[0].seq}.")
    with contextlib.suppress(KeyboardInterrupt):
        for event in events.past() if options.no_follow else _for_ever(workspace, events):
            show_json(event, indent=0) if options.json else show([_line(event)])
    return 0


def _for_ever(workspace: Workspace, events: Monitor) -> Iterator[Event]:
    """Its pings keep an idle supervisor up."""
    pinged = 0.0
    while True:
        yield from events.past()
        if time.monotonic() - pinged > _PING_SECONDS:
            pinged = time.monotonic()
            with contextlib.suppress(DuscodeError):  # The journal can be read all the same.
                workspace.live()
        events.wait(1)


def _line(event: Event) -> Line:
    clock, text = pages.event_line(event)
    return [f"{event.seq:>5} ", clock, (f"{event.topic:<20} ", "cyan"), text]
