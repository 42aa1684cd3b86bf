"""`dus monitor`."""

import contextlib
import itertools
import time
from argparse import Namespace
from collections.abc import Iterator

from duscode.cli import pages
from duscode.cli.terminal import Line, say, show, show_json, show_json_lines
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.monitor import Monitor
from duscode.protocol.errors import DuscodeError

_EVENTS_A_WRITE = 500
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
        for news in [events.past()] if options.no_follow else _for_ever(workspace, events):
            while some := list(itertools.islice(news, _EVENTS_A_WRITE)):
                show_json_lines(some) if options.json else show(map(_line, some))
    return 0


def _for_ever(workspace: Workspace, events: Monitor) -> Iterator[Iterator[Event]]:
    """Its pings keep an idle supervisor up."""
    pinged = 0.0
    while True:
        yield events.past()
        if time.monotonic() - pinged > _PING_SECONDS:
            pinged = time.monotonic()
            with contextlib.suppress(DuscodeError):  # The journal can be read all the same.
                workspace.live()
        events.wait(1)


def _line(event: Event) -> Line:
    clock, text = pages.event_line(event)
    return [f"{event.seq:>5} ", clock, (f"{event.topic:<20} ", "cyan"), text]
