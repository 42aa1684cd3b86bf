import contextlib

import pytest

from tests.support.hosts.hosted import hosted


@pytest.fixture
def on(story):
    """`on(KIND)` gives a host whose clock moves only when the driver sleeps."""
    with contextlib.ExitStack() as stack:

        def start(kind):
            hub, now = stack.enter_context(hosted(kind, story)), [1_800_000_000.0]
            hub.clock, hub.sleep = lambda: now[-1], lambda seconds: now.append(now[-1] + seconds)
            return hub

        yield start
