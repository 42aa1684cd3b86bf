import pytest

from tests.support.hosts.hosted import KINDS
from tests.support.watched_hour import LIMITS, watch

# The others poll often, so a few minutes hold many polls. `tests/bench/watching.py` runs the hour.
MINUTES = {"github": 7, "gitlab": 3, "bitbucket": 60}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind in LIMITS])
def test_twenty_pull_requests_take_half_the_quota_at_most(kind, tmp_path, monkeypatch):
    quota, soon = LIMITS[kind]
    used, noticed_within = watch(kind, MINUTES[kind], tmp_path, monkeypatch)

    assert used < quota / 2
    assert noticed_within <= soon
