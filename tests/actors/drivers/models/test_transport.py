import contextlib

import pytest
from pydantic_ai.messages import ModelRequest

from duscode.actors.drivers.models.client import ModelClient, Request
from duscode.actors.drivers.models.endpoints import Endpoint
from duscode.actors.drivers.models.failures import ModelFailure
from duscode.actors.drivers.network import proxy_for
from tests.support.model_server import ModelServer, in_order


def ask(url, environment):
    request = Request("Be brief.", [ModelRequest.user_text_prompt("Hello")], (), 1, 100)
    with contextlib.closing(ModelClient(environment)) as client:
        return client.call(Endpoint("own", "m", "chat", url, None, ""), request, lambda: None)


def test_the_runs_proxy_carries_the_call():
    with ModelServer(in_order("Hi.")) as proxy:
        assert ask("http://model.invalid/v1", {"HTTP_PROXY": proxy.url}).text == "Hi."

    assert proxy.requests[0].headers["host"] == "model.invalid"


@pytest.mark.parametrize(
    ("url", "proxy"),
    [
        ("https://api.example.com", "http://proxy.example:1"),
        ("https://a.inside.example/v1", None),
        ("https://localhost:8080", None),
        ("http://api.example.com", None),
    ],
)
def test_the_proxy_follows_the_scheme_and_its_exceptions(url, proxy):
    environment = {"https_proxy": "proxy.example:1", "NO_PROXY": "x, .inside.example"}

    assert proxy_for(url, environment) == proxy


def test_a_ca_file_that_is_not_there_is_named_as_the_cause(tmp_path):
    with ModelServer(in_order()) as server, pytest.raises(ModelFailure, match="CA setting"):
        ask(server.url, {"SSL_CERT_FILE": str(tmp_path / "gone.pem")})
