"""What the REPL asks before it undoes or commits, and what it says of a busy machine."""

import asyncio
import os
from types import SimpleNamespace

import pytest

from duscode.cli.commands.views import who_is_busy
from duscode.cli.repl.commands import slash
from duscode.cli.session import own_edits
from duscode.protocol.settings import Settings
from duscode.supervisor import usage


def undo_with(monkeypatch, *answers):
    done, left = [], list(answers)
    edits = SimpleNamespace(settle=lambda paths, dus: done.append((paths, dus)))
    client = SimpleNamespace(edits=lambda: edits)
    monkeypatch.setattr(own_edits, "in_doubt", lambda _: ["a", "b"])
    monkeypatch.setattr(own_edits, "undo", lambda _, everything: done.append("undo"))

    async def call(act):
        return act(client)

    async def pick(title, items):
        return items[place].value if (place := left.pop(0)) is not None else None

    prompt = SimpleNamespace(dialogs=SimpleNamespace(pick=pick))
    asyncio.run(slash.handler_of("undo")(SimpleNamespace(call=call, tell=len, prompt=prompt), ""))
    return done


@pytest.mark.parametrize(
    ("answers", "done"),
    [
        ([0], [(["a", "b"], False), "undo"]),
        ([2, 1, 0], [(["a"], True), (["b"], False), "undo"]),
        ([None], []),
    ],
)
def test_undo_asks_first_and_the_first_choice_keeps_the_owners_work(monkeypatch, answers, done):
    assert undo_with(monkeypatch, *answers) == done


def test_a_very_busy_machine_is_named_by_folder_with_duss_own_marked(monkeypatch):
    users = [
        usage.Usage("/deep" * 30 + "/shop", "node", 3, 1.5, False),
        usage.Usage("/app", "pytest", 1, 0.5, True),
    ]
    monkeypatch.setattr(usage, "heaviest", lambda ours: users)
    workspace = SimpleNamespace(live=lambda: None)
    monkeypatch.setattr(os, "getloadavg", lambda: (0, 0, 0))
    assert who_is_busy(workspace, Settings()) == []
    monkeypatch.setattr(os, "getloadavg", lambda: (9999, 0, 0))
    (line,) = who_is_busy(workspace, Settings())
    assert (
        "/shop: node, 3 processes, 1.5 cores; /app: pytest, 1 process, 0.5 cores (started" in line
    )
    assert len(line) < 160
