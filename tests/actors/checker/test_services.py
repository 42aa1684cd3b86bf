import socket
from types import SimpleNamespace

import msgspec
import pytest

from duscode.actors.checker.services import shares_a_service, unnamed_port
from duscode.protocol.checks import CheckOutcome, Suite
from duscode.protocol.inbox.service_card import service_card
from duscode.protocol.settings import Settings
from tests.support.trees import Trees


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


def test_a_port_that_the_output_does_not_name_is_offered_only_if_one_can_be_meant(tmp_path):
    repo, terms = Trees(tmp_path), SimpleNamespace(settings=Settings(), confinement="sandbox")
    address = ("127.0.0.1", 0)
    with socket.create_server(address) as first, socket.create_server(address) as second:
        one, other = first.getsockname()[1], second.getsockname()[1]

        def meant(source, given="", output="[Errno 111] Connection refused"):
            return unnamed_port(terms, output, given, repo.git, repo.commit(None, {"a": source}))

        assert meant(f"PORT = {one}") == one
        assert meant(f"PORT = {one}", f"postgres://localhost:{other}/shop") == other
        assert meant(f"PORTS = {one}, {other}") is None
        assert meant(f"SIZE = {one}0") is None
        assert meant(f"PORT = {one}", output="assert 1 == 2") is None
        assert meant(f"PORT = {one}", output="connect ECONNREFUSED 127.0.0.1:9") is None


@pytest.mark.parametrize(
    ("service", "is_dockers"), [("5432", False), ("/run/docker.sock", True), ("2375", True)]
)
def test_dockers_card_says_what_it_gives_away_and_recommends_no(service, is_dockers):
    card = service_card(CheckOutcome("test", "pytest", 1, "tree", blocked_service=service))
    warns = "controls this whole machine" in card.question
    assert (warns, card.choices[0].id) == (is_dockers, "deny" if is_dockers else "allow")
