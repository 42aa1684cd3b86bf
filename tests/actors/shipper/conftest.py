from pathlib import Path

import pytest

from tests.support.shipyard import shipyard


@pytest.fixture
def yard(request, tmp_path, monkeypatch, secret_rules):
    """On the GitHub stand-in, unless the test names other hosts."""
    with shipyard(getattr(request, "param", "github"), tmp_path, monkeypatch) as yard:
        cache = Path(yard.places.user_cache)
        cache.mkdir(parents=True, exist_ok=True)
        (cache / "secret-rules").symlink_to(secret_rules)
        yield yard
