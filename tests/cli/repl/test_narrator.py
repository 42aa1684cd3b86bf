from types import SimpleNamespace

import pytest

from duscode.cli.repl.drawing import rows
from duscode.cli.repl.narrator import Narrator
from duscode.cli.session.facts import View
from duscode.protocol.sessions import Session


@pytest.mark.parametrize(
    ("state", "shown"),
    [("working", "/shop: node"), ("stopped", "/continue carries on"), ("idle", "")],
)
def test_the_bottom_of_the_screen_names_a_busy_machine_or_the_way_on(state, shown):
    narrator = Narrator(SimpleNamespace(machine=lambda: "/shop: node"), lambda: 80)
    view = narrator.view(View(Session("s", "/", "/", "ask", 0, 0), state, False, [], [], 0))
    assert [shown in rows.plain(row) for row in view.extras] == [True] * bool(shown)
