import pytest

from duscode.actors.agent.installed.approvals import is_duscodes
from duscode.actors.drivers.acp.events import Action


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (Action("other", "mcp__dus__give_up"), True),
        (Action("other", "dus_give_up"), True),
        (Action("other", "give_up (dus MCP Server)"), True),
        (Action("execute", "dus: give_up", arguments={"server": "dus"}), True),
        (Action("execute", "dus/give_up"), False),
        (Action("edit", "dus/give_up"), False),
        (Action("other", "mcp__other__give_up"), False),
        (Action("other", "dus_deploy"), False),
    ],
)
def test_each_agents_title_for_duscodes_tools_is_known_and_no_command_passes_for_one(
    action, expected
):
    assert is_duscodes(action, ["give_up"]) is expected
