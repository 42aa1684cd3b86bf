from types import SimpleNamespace

import msgspec
import pytest

from duscode.actors.checker.check_job import shares_a_service
from duscode.protocol.checks import Suite
from duscode.protocol.settings import Settings


@pytest.mark.parametrize(
    ("settings", "variable", "command", "shares"),
    [
        ({}, "DATABASE_URL", "pytest", False),
        ({"sandbox": {"ports": [5432]}}, "HOME", "pytest", True),
        ({"sandbox": {"ports": [5432], "network": True}}, "HOME", "pytest", True),
        ({"sandbox": {"ports": [5432]}, "isolatedChecks": True}, "HOME", "pytest", False),
        ({"sandbox": {"network": True}}, "REDIS_URL", "pytest", True),
        ({"sandbox": False}, "HOME", "pytest", False),
        ({"sandbox": False}, "TEST_DATABASE_URL", "pytest", True),
        ({"sandbox": False}, "HOME", "PGHOST=localhost pytest", True),
    ],
)
def test_checks_take_turns_where_they_can_reach_one_service(settings, variable, command, shares):
    settings = msgspec.convert(settings, Settings)
    confinement = "sandbox" if settings.sandbox_rules else "off"
    terms = SimpleNamespace(settings=settings, confinement=confinement)
    assert shares_a_service(terms, Suite({"test": command}, None, ""), {variable: "x"}) == shares
