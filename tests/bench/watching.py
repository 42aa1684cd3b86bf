"""Twenty pull requests for a simulated hour on each stand-in: `python -m tests.bench.watching`."""

import tempfile
from pathlib import Path

import pytest

from tests.support.hosts.hosted import KINDS
from tests.support.watched_hour import LIMITS, watch

for kind in filter(LIMITS.get, KINDS):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        used, noticed_within = watch(kind, 60, Path(folder), monkeypatch)
    share = used / LIMITS[kind][0]
    print(f"{kind}: {used:.0f} requests ({share:.0%} of the quota), within {noticed_within:.0f} s")
