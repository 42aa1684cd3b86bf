"""A small ACP agent that follows a script. Run as `python fake_agent.py LOGIN_FOLDER`.

The folder's `script.json` holds one list of steps for each prompt, whichever process gets it.
What the agent hears is appended to `heard.jsonl` there. `FakeAgent` sets this up for a test.
"""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path


class FakeAgent:
    def __init__(self, home):
        self.login = home / ".fake"
        self.login.mkdir()
        command = [os.path.realpath(sys.executable), "-IS", __file__, str(self.login)]
        self.settings = {"agents": {"fake": {"command": command, "login": ["~/.fake"]}}}

    def script(self, *prompts, loads=True, **about_session):
        script = {"prompts": prompts, "loads": loads, "session": about_session}
        (self.login / "script.json").write_text(json.dumps(script))

    def heard(self, kind):
        return _heard(self.login, kind)


def _heard(login, kind):
    path = login / "heard.jsonl"
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return [what for its_kind, what in lines if its_kind == kind]


class _Peer:
    def __init__(self, incoming, outgoing):
        self.incoming, self.outgoing = incoming, outgoing

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.outgoing, flush=True)

    def request(self, method, **params):
        self.send(id=method, method=method, params=params)
        return next(m for m in map(json.loads, self.incoming) if m.get("id") == method)["result"]


class _Agent:
    def __init__(self, login):
        self.login, self.client = login, _Peer(sys.stdin, sys.stdout)
        self.script = json.loads((login / "script.json").read_text())

    def serve(self):
        for message in map(json.loads, sys.stdin):
            if "id" in message:
                answer = getattr(self, message["method"].split("/")[-1])(**message["params"])
                self.client.send(id=message["id"], **answer)

    def note(self, kind, what):
        with (self.login / "heard.jsonl").open("a") as file:
            print(json.dumps([kind, what]), file=file)

    def update(self, kind, /, **fields):
        update = {"sessionUpdate": kind, **fields}
        self.client.send(method="session/update", params={"sessionId": self.id, "update": update})

    def initialize(self, **_):
        capabilities = {"loadSession": self.script["loads"]}
        return {"result": {"protocolVersion": 1, "agentCapabilities": capabilities}}

    def new(self, mcpServers, sessionId=None, **_):
        self.id = sessionId or uuid.uuid4().hex
        self.note("loaded" if sessionId else "opened", self.id)
        (server,) = mcpServers
        command = [server["command"], *server["args"]]
        bridge = subprocess.Popen(command, stdin=-1, stdout=-1, text=True)
        self.tools = _Peer(bridge.stdout, bridge.stdin)
        me = {"name": "fake", "version": "1"}
        self.tools.request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me
        )
        self.tools.send(method="notifications/initialized")
        self.note("tools", [tool["name"] for tool in self.tools.request("tools/list")["tools"]])
        return {"result": {"sessionId": self.id, **self.script["session"]}}

    def set_mode(self, modeId, **_):
        self.note("mode", modeId)
        return {"result": {}}

    def set_config_option(self, configId, value, **_):
        self.note(configId, value)
        return {"result": {"configOptions": []}}

    def load(self, **params):
        answer = self.new(**params)
        self.say("Replayed history.")
        return answer

    def prompt(self, prompt, **_):
        steps = self.script["prompts"][len(_heard(self.login, "prompt"))]
        self.note("prompt", prompt[0]["text"])
        for verb, *words in steps:
            if answer := getattr(self, verb)(*words):
                return answer
        return self.stop("end_turn")

    def say(self, text):
        self.update("agent_message_chunk", content={"type": "text", "text": text})

    def cost(self, usd):
        self.update("usage_update", used=1, size=2, cost={"amount": usd, "currency": "USD"})

    def call(self, name, arguments):
        def make():
            result = self.tools.request("tools/call", name=name, arguments=arguments)
            self.note("result", result["content"][0]["text"])

        self.act(make, kind="other", title=f"mcp__dus__{name}", rawInput=arguments)

    def call_until_cancelled(self, name, arguments, usd):
        given = {"name": name, "arguments": arguments}
        self.tools.send(id="call", method="tools/call", params=given)
        answer = self.hang()
        self.cost(usd)
        return answer

    def write(self, path, text):
        diff = {"type": "diff", "path": os.path.abspath(path), "newText": text}
        self.act(lambda: Path(path).write_text(text), kind="edit", title="Write", content=[diff])

    def run(self, command, title="Shell"):
        given = {"kind": "execute", "title": title, "rawInput": {"command": command}}
        self.act(lambda: self.run_unasked(command), **given)

    def run_unasked(self, command):
        ran = subprocess.run(command, shell=True, stdin=-3, stdout=-1, stderr=-2, text=True)
        self.note("output", ran.stdout)

    def act(self, do, **call):
        name = {"toolCallId": uuid.uuid4().hex}
        self.update("tool_call", **name, **call)
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"kind": kind, "name": kind, "optionId": kind} for kind in kinds]
        asking = {"sessionId": self.id, "toolCall": name, "options": options}
        chosen = self.client.request("session/request_permission", **asking)["outcome"]["optionId"]
        self.note("permission", chosen)
        if chosen != "reject_once":
            do()
        self.update("tool_call_update", **name, status="completed")

    def stop(self, reason):
        return {"result": {"stopReason": reason}}

    def fail(self, code, message):
        return {"error": {"code": code, "message": message}}

    def die(self):
        os._exit(9)

    def hang(self):
        """Until it is cancelled."""
        sys.stdin.readline()
        return self.stop("cancelled")


if __name__ == "__main__":
    _Agent(Path(sys.argv[1])).serve()
