"""What `/diff` and `/log` show, in a session whose plan was followed by a question."""

import asyncio
from types import SimpleNamespace

import pytest

from duscode.cli.repl.commands import slash
from duscode.cli.repl.drawing.rows import plain
from duscode.cli.session import own_edits
from duscode.cli.session.facts import SessionFacts
from duscode.protocol.places import Places
from duscode.protocol.runs import track_key
from duscode.protocol.sessions import Session


@pytest.mark.parametrize(
    ("command", "typed", "patch", "shown"),
    [
        ("diff", "export", None, [(("plan", "export"), "diff")]),
        ("log", "dus", None, [(("question", "dus"), "log")]),
        ("log", "export --run other", None, [["log", "export", "--run", "other"]]),
        ("diff", "", ("+one\n", []), ["+one"]),
        ("diff", "dus", ("", []), ["Dus has no uncommitted edits here."]),
        ("diff", "dus", ("", ["a"]), ["Dus's changes to a may be mixed with yours: `git diff`."]),
    ],
)
def test_they_show_this_sessions_work(monkeypatch, tmp_path, command, typed, patch, shown):
    history = SimpleNamespace(load=lambda *_: None, raw=track_key("plan", "export").__eq__)
    workspace = SimpleNamespace(history=history, places=Places(*[str(tmp_path)] * 6))
    session = Session("s", "/", "/", "ask", 0, 0, runs=["plan", "question"])
    report = SimpleNamespace(run="plan", tracks=[SimpleNamespace(name="export", title="")])
    client = SimpleNamespace(facts=SessionFacts(workspace, session), report=lambda: report)
    monkeypatch.setattr(own_edits, "patch", lambda _: patch)
    seen = []

    async def call(act):
        return act(client)

    async def run(words):
        seen.append(words)

    async def pick(_, items):
        return items[-1].value

    repl = SimpleNamespace(
        call=call,
        children=SimpleNamespace(run=run),
        prompt=SimpleNamespace(dialogs=SimpleNamespace(pick=pick)),
        open_track=lambda *place: seen.append(place),
        tell=lambda lines: seen.extend(map(plain, lines)),
    )
    asyncio.run(slash.handler_of(command)(repl, typed))
    assert seen == shown
