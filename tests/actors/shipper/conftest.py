import pytest

from tests.support.shipyard import shipyard


@pytest.fixture
def yard(request, tmp_path, monkeypatch):
    """On the GitHub stand-in, unless the test names other hosts."""
    with shipyard(getattr(request, "param", "github"), tmp_path, monkeypatch) as yard:
        yield yard
