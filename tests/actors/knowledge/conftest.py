import pytest

from duscode.actors.knowledge.library import Library
from duscode.protocol.places import Places


@pytest.fixture
def places(tmp_path):
    top = tmp_path.resolve()
    (top / "project").mkdir()
    names = ("project", "project/.git", "state", "data", "cache", "config")
    return Places(*(str(top / name) for name in names))


@pytest.fixture
def library(places):
    return Library(places, {"MY_API_KEY": "open-sesame-please-now"})
