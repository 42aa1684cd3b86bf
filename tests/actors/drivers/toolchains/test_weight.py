import pytest

from duscode.actors.drivers.toolchains.project import Documents
from duscode.actors.drivers.toolchains.weight import slots_for

FILES = {
    "package.json": b'{"scripts": {"test": "jest --ci", "lint": "eslint ."}}',
    "Makefile": b"check:\n\tgo test ./...\n",
}


@pytest.mark.parametrize(
    ("command", "slots"),
    [
        ("pytest -q", [1, 2, 16]),
        ("npm run lint", [1, 2, 16]),
        ("echo cargo test", [1, 2, 16]),
        ("npm test", [1, 2, 4]),
        ("make check", [1, 2, 4]),
        ("cargo test --all", [1, 2, 4]),
        ("python -m pytest -n auto", [1, 2, 4]),
    ],
)
def test_checks_that_use_every_core_get_fewer_slots(command, slots):
    documents = Documents(FILES.get)
    assert [slots_for(["true", command], documents, cores) for cores in (1, 2, 16)] == slots
