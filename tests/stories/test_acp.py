"""Choosing between keys and installed agents, and a scripted agent through the real `dus`."""

import json

import pytest

from tests.support import shells
from tests.support.fake_agent import FakeAgent
from tests.support.model_server import Failure, ModelServer, call
from tests.support.story import row, statuses, track
from tests.support.terminal import Terminal

REVIEW = [["call", "submit_review", {"findings": []}]]


@pytest.fixture
def agent(story):
    agent = FakeAgent(story.home)
    story.settings(checks={"test": "true"}, engine=None, **agent.settings)
    return agent


def request(story, expect=0, env=None):
    return story.dus("run", "Do it", "--mode", "auto", "--json", expect=expect, env=env)


def test_headless_the_only_agent_works_and_is_never_swapped_for_a_key(story, agent):
    agent.script([["write", "a.txt", "a"], ["say", "Done."], ["cost", 0.5]], REVIEW)
    assert row(story.run(track("a")).json, "a")["review"] is None
    assert agent.heard("opened") == []

    result = request(story)
    assert (statuses(result.json), result.json["cost_usd"]) == ({"dus": "merged"}, 0.5)
    assert "It gets no API key" in result.err

    with ModelServer(None) as server:
        both = request(story, 2, server.environment()).err
        assert "built-in:anthropic: " in both
        assert "fake: " in both
        story.settings(agents=None)
        assert "billed key" in request(story, 2, server.environment()).err
    assert server.requests == []


def test_on_a_terminal_the_first_request_asks_once(story, agent):
    with ModelServer(lambda _: "Nothing to do.") as server:
        keys = server.environment("anthropic") | server.environment("openai")
        with Terminal(story, "run", "Do it", env=keys) as terminal:
            terminal.expect(r"2\. built-in:openai: .* OpenAI bills.*\n  3\. fake")
            terminal.expect("Type its number")
            terminal.type("\n")
            terminal.expect("Type its number")
            terminal.type("2\n")
            assert terminal.end() == 0
        with Terminal(story, "run", "Again", env=keys) as terminal:
            assert terminal.end() == 0
        others = server.environment("anthropic")
        assert "OPENAI_API_KEY is not set" in request(story, 2, others).err

    assert [each.wire for each in server.requests] == ["chat", "chat"]
    saved = json.loads((story.home / ".config/duscode/config.json").read_text())
    assert saved["engine"] == "built-in:openai"


def test_a_card_outlives_the_agent_and_its_answer_reaches_the_loaded_session(story, agent):
    write = ["write", "a.txt", "a"]
    agent.script([write], [write, ["say", "Done."]], REVIEW)
    assert "Did you mean `fake`" in story.dus("setup", "fak", expect=2).err
    story.dus("setup", "fake")
    story.dus("run", "Do it", "--mode", "ask", expect=3)
    story.dus("down")

    assert statuses(story.answer("approval", "allow")) == {"dus": "merged"}
    assert agent.heard("loaded") == agent.heard("opened")[:1]


def test_an_agent_that_falls_silent_for_ever_ends_in_a_card(story, agent):
    agent.script(*[[["hang"]]] * 20)
    story.settings(stall={"quietSeconds": 0.2, "restartSeconds": 0.5})
    (card,) = request(story, 3).json["cards"]
    assert card["track"] == "dus"


def test_doctor_proves_the_engine_only_when_told_to(story, agent):
    def models(*flags, expect=0, env=None):
        found = story.dus("doctor", "--json", *flags, expect=expect, env=env).json
        return json.dumps(next(each for each in found if each["name"] == "models"))

    def by_model(request):
        return (
            Failure("unknown_model")
            if request.model == "gone"
            else call("submit_review", findings=[])
        )

    agent.script(REVIEW)
    assert "--prove" in models()
    assert agent.heard("opened") == []
    assert "fake answered" in models("--prove")

    with ModelServer(by_model) as server:
        named = {"standard": "local:scripted", "fallback": "local:gone"}
        story.settings(**server.settings() | {"models": named})
        told = models("--prove", expect=1)
    assert "local:scripted answered" in told
    assert "local:gone is not known" in told


def test_with_no_sandbox_an_installed_agent_does_not_even_review_unasked(story, agent):
    shells.write(story.folder, {"bin/bwrap": "#!/bin/sh\nexit 1\n"})
    (story.folder / "bin/bwrap").chmod(0o755)
    story.env["PATH"] = f"{story.folder / 'bin'}:{story.env['PATH']}"
    story.settings(engine="fake", sandbox=True)

    assert story.run(track("a"), expect=3).json["cards"][0]["kind"] == "no_sandbox"
    assert agent.heard("opened") == []
