"""The real opencode against the scripted model server, where there is no network but loopback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import PRICE, ModelServer, call
from tests.support.shells import needs_sandbox, write
from tests.support.story import statuses, track, until

INSTALLED = sorted(Path(sys.prefix).glob("tools/node_modules/opencode-linux-*/bin/opencode"))
OFFLINE = dict.fromkeys(
    ("OPENCODE_PURE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS"), "1"
)


def configure(story, server):
    model = {"tool_call": True, "limit": {"context": 100_000, "output": 4000}, "cost": PRICE}
    options = {"baseURL": f"{server.url}/v1", "apiKey": "none"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": model}}
    own = {"model": "local/m", "small_model": "local/m", "provider": {"local": provider}}
    own |= {"enabled_providers": ["local"], "share": "disabled"}
    write(story.home, {".config/opencode/opencode.json": json.dumps(own)})
    story.env |= OFFLINE | {"PATH": f"{INSTALLED[0].parent}:{story.env['PATH']}"}
    story.settings(engine="opencode", checks={"test": "! grep -r bad --include=*.txt ."})


def team(story):
    def script(request):
        if not request.tools:
            return "A title"
        if "dus_propose_plan" in request.tools:
            plan = call("dus_propose_plan", title="Two", tracks=[track(n, False) for n in "ab"])
            return "Planned." if request.step else plan
        if "dus_submit_review" in request.tools:
            return "Reviewed." if request.step else call("dus_submit_review", findings=[])
        name = "a" if "# Track a" in request.prompts[0] else "b"
        held = f"{story.note('ran', 'once')}; {story.gate('command')}"
        if "interrupted" in request.prompt or request.step == (2 if name == "a" else 1):
            return f"Built {name}."
        if request.step:
            return call("bash", command=held, description="Wait")
        return call("write", filePath=f"{name}.txt", content=f"{name}\n")

    return script


@needs_sandbox
@pytest.mark.skipif(not INSTALLED, reason="opencode is not installed; .ci/run shows how")
@pytest.mark.timeout(900)
def test_opencode_leads_builds_and_reviews_and_survives_a_kill(request):
    if "ISOLATED" not in os.environ:
        isolated = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        again = [sys.executable, "-m", "pytest", "-q", request.node.nodeid]
        environment = {**os.environ, "ISOLATED": "1"}
        subprocess.run(
            [*isolated, *again], cwd=request.config.rootpath, env=environment, check=True
        )
        return
    story = request.getfixturevalue("story")
    with ModelServer(team(story)) as server:
        configure(story, server)
        running = story.spawn("run", "Add two things", "--mode", "auto", "--json")
        story.reached("command")
        (supervisor,) = (p for p in story.dus("ps", "--json").json if p["kind"] == "supervisor")
        for pid in (running.process.pid, supervisor["pid"]):
            os.kill(pid, signal.SIGKILL)
        until(lambda: not story.processes(), "opencode and its command to end")
        report = story.dus("continue", "--json").json

    assert statuses(report) == {"a": "merged", "b": "merged"}
    assert (story.show(report, "a.txt"), story.notes("ran")) == ("a", ["once"])
    assert [each["review"]["findings"] for each in report["tracks"]] == [[], []]
    assert 0 < report["cost_usd"] <= server.cost()
    resumed = [r for r in server.requests if r.tools and "# Track a" in r.prompts[0]]
    resumed = next(r for r in resumed if "interrupted" in r.prompt)
    assert len(resumed.prompts) == 2
    assert any(speaker == "tool" for speaker, _ in resumed.messages)
