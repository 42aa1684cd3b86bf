import pytest

from tests.support.watched_hour import LIMITS, watch

# GitHub is polled often, so a few minutes do. `tests/bench/watching.py` runs each host's hour.
MINUTES = {"github": 7, "bitbucket": 60}


@pytest.mark.parametrize("kind", MINUTES)
def test_twenty_pull_requests_take_half_the_quota_at_most(kind, tmp_path, monkeypatch):
    quota, soon = LIMITS[kind]
    used, noticed_within = watch(kind, MINUTES[kind], tmp_path, monkeypatch)

    assert used < quota / 2
    assert noticed_within <= soon
