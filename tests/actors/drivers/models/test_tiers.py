import subprocess
import sys

import msgspec
import pytest
from pydantic_ai.models import known_model_names

from duscode.actors.drivers.models.endpoints import find_endpoint
from duscode.actors.drivers.models.prices import most_for
from duscode.actors.drivers.models.tiers import choose_tiers
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Settings
from duscode.protocol.terms import Tiers

LOCAL = {"local": {"baseUrl": "http://127.0.0.1:1/v1"}}


def tiers(environment, providers=LOCAL, **models):
    settings = msgspec.convert({"models": models, "providers": providers}, Settings)
    return choose_tiers(settings, environment)


def test_with_no_key_and_no_model_there_are_no_tiers():
    assert tiers({"OPENAI_API_KEY": " "}) is None


@pytest.mark.parametrize("vendor", ["ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE"])
def test_a_key_gives_models_that_exist_and_have_prices(vendor):
    environment = {f"{vendor}_API_KEY": "key"}

    chosen = tiers(environment)

    assert chosen.reviewer != chosen.standard
    for name in (chosen.fast, chosen.standard, chosen.frontier, chosen.reviewer):
        assert name in known_model_names()
        assert most_for(find_endpoint(name, Settings(), environment), 1000, 1000) > 0


@pytest.mark.parametrize("tier", ["fast", "standard", "frontier", "reviewer"])
def test_one_model_serves_every_tier_whatever_keys_there_are(tier):
    assert tiers({"OPENAI_API_KEY": "key"}, **{tier: "local:a:7b"}) == Tiers(*["local:a:7b"] * 4)


def test_the_reviewer_is_another_model_where_there_is_one():
    assert tiers({}, standard="local:a", frontier="local:b").reviewer == "local:b"


@pytest.mark.parametrize("prefix", ["google", "gemini", "google-gla"])
def test_gemini_has_three_names(prefix):
    assert tiers({"GEMINI_API_KEY": "key"}, standard=f"{prefix}:m").standard == "google:m"


@pytest.mark.parametrize(
    ("model", "environment", "words"),
    [
        ("antropic:m", {}, "Did you mean `anthropic`"),
        ("openai:m", {}, "OPENAI_API_KEY is not set"),
        ("paid:m", {}, "PAID is not set"),
        ("openai:m", {"OPENAI_API_KEY": "“key”"}, "Copy the key again"),
        ("openai:m", {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "host"}, "OPENAI_BASE_URL is not"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(model, environment, words):
    with pytest.raises(UsageError, match=words):
        tiers(environment, {"paid": LOCAL["local"] | {"keyEnv": "PAID"}}, fallback=model)


def test_choosing_loads_no_model_library():
    code = (
        "import sys, duscode.actors.drivers.models.tiers, duscode.actors.agent.assignment\n"
        "sys.exit(len({'pydantic_ai', 'openai', 'anthropic', 'httpx2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
