"""The keys, defaults and daggers that scripts outside the project rely on."""

import contextlib
import json
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places
from duscode.protocol.settings import Settings
from duscode.protocol.settings_files import flattened, in_full, load_settings
from duscode.protocol.settings_keys import NAME, every_key
from tests.support.shells import write

# Each key, its default, and another value. A † key is the owner's alone.
KEYS = {
    "checks": (None, {"test": "true"}),
    "setup": (None, "make"),
    "quickChecks": (None, {"test": "true"}),
    "checkSlots": (None, 2),
    "checkTimeoutSeconds": (1800, 5),
    "worktrees.root†": (None, "/srv"),
    "envFile†": (None, ".env"),
    "mode†": (None, "auto"),
    "lead": (True, False),
    "taskBudgetUsd": (5, 1),
    "workers.perTaskUsd": (None, 1),
    "dailyBudgetUsd†": (50, 500),
    "workers.maxConcurrent": (3, 4),
    "workers.maxMinutes": (60, 0.5),
    "load.maxPerCore": (2.5, 9),
    "stall.quietSeconds": (300, 1),
    "stall.restartSeconds": (600, 2),
    "engine†": (None, "mine"),
    "agents†": ({}, {"mine": "mine --acp"}),
    "mcpServers†": ({}, {"mine": {"command": "mine"}}),
    **{
        f"models.{tier}†": (None, "local:coder")
        for tier in ("fast", "standard", "frontier", "reviewer", "fallback")
    },
    "providers†": ({}, {"local": {"baseUrl": "http://127.0.0.1:8080/v1", "keyEnv": "KEY"}}),
    "sandbox†": (True, {"write": ["/srv"], "ports": [5432], "network": False}),
    "hosts†": ({}, {"git.example.com": {"kind": "gitea", "tokenEnv": "TOKEN"}}),
    "shipping.method": (None, "squash"),
    "shipping.trustedReviewers†": ((), ["bot"]),
    "shipping.merge†": ("ask", "green"),
    "shipping.fixRounds": (3, 0),
    "shipping.pollSeconds": (None, 0.1),
    "shipping.queuedTooLongSeconds": (900, 1),
    "localCi.enabled†": (False, True),
    "localCi.pullRequests†": (False, True),
    "localCi.countsForMerging†": (False, True),
    "notify.urls†": ((), ["json://127.0.0.1"]),
    "notify.afterSeconds": (600, 0),
    "notify.quietHours": (None, "22:00-07:00"),
    "selfReview": (True, False),
    "feedback.sendTo†": (None, "json://127.0.0.1"),
    "queue.parallel": (True, False),
    "memory": (True, False),
    "lessons": (True, False),
    "judgement": (True, False),
    "fleet.scheduler†": (None, "box"),
}


def places_in(folder):
    return Places(*(str(folder / name) for name in ("root", "git", "s", "d", "c", "config")))


def nested(path, value):
    return reduce(lambda inner, name: {name: inner}, reversed(path), value)


@pytest.mark.parametrize("marked", KEYS)
def test_its_default_and_who_may_set_it(marked, tmp_path):
    (default, other), path = KEYS[marked], marked.removesuffix("†").split(".")
    places, document = places_in(tmp_path), nested(path, other)
    assert reduce(dict.get, path, in_full(Settings())) == default

    from_project = load_settings(places, shared=document)
    is_ignored = from_project.settings == Settings()
    assert is_ignored == bool(from_project.notes) == marked.endswith("†")

    write(tmp_path, {"config/config.json": json.dumps(document)})
    assert load_settings(places).settings != Settings()


def test_a_run_may_cost_20_dollars():
    assert Settings().run_budget_usd == Settings(lead=False).run_budget_usd == 20


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"projects": {"shop": {}}}', "full path"),
        ('{"projects": {"/a\\u0000": {}}}', "full path"),
        ('{"projects": {"ROOT": {"moed": "auto"}}}', "under `projects`: unknown key `moed`"),
        ('{"checkTimeoutSeconds": NaN}', "checkTimeoutSeconds"),
        ('{"envFile": "a\\u0000"}', "text with no NUL - at `envFile`"),
        ('{"models": {"fast": "coder"}}', "Expected `provider:model` - at `models.fast`"),
        ('{"mode": "auto",}', "cannot be parsed"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(text, said, tmp_path):
    write(tmp_path, {"config/config.json": text.replace("ROOT", str(tmp_path / "root"))})
    with pytest.raises(UsageError, match=rf"config/config\.json.*{said}"):
        load_settings(places_in(tmp_path))


def test_a_link_that_leads_nowhere_is_not_taken_for_no_settings(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.json").symlink_to("moved.json")
    with pytest.raises(UsageError, match="Cannot read"):
        load_settings(places_in(tmp_path))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=3,
)
PATHS = [key.path for key in every_key()] + [("projects",), ("projects", NAME)]
DOCUMENTS = st.builds(nested, st.sampled_from(PATHS), JSON)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(user=st.just({}) | DOCUMENTS, shared=DOCUMENTS)
def test_any_file_is_read_or_refused_in_words(user, shared, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "settings"
    files = {"config/config.json": user, "root/.duscode/config.json": shared}
    write(folder, {name: json.dumps(document) for name, document in files.items()})
    with contextlib.suppress(UsageError):
        assert dict(flattened(in_full(load_settings(places_in(folder)).settings)))
