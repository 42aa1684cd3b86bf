"""Which tools each role is offered."""

from duscode.actors.agent.assignment import Role
from duscode.actors.agent.tools.changes import SHOW_CHANGES
from duscode.actors.agent.tools.commands import CHECK_JOB, RUN_COMMAND
from duscode.actors.agent.tools.decisions import DELEGATE, GIVE_UP, PROPOSE_PLAN, SUBMIT_REVIEW
from duscode.actors.agent.tools.editing import EDIT_FILE, WRITE_FILE
from duscode.actors.agent.tools.knowledge import FORGET, RECALL, REMEMBER, USE_SKILL, is_of_use
from duscode.actors.agent.tools.reading import LIST_FILES, READ_FILE, SEARCH
from duscode.actors.agent.tools.shipping import SHIP
from duscode.actors.agent.tools.tool import Tool
from duscode.actors.agent.tools.waiting import WAIT_FOR
from duscode.actors.agent.tools.workers import MESSAGE_WORKER, SPAWN_WORKER
from duscode.actors.guards.permissions import is_offered
from duscode.protocol.terms import Terms

_READING = (READ_FILE, SEARCH, LIST_FILES)
EVERY_AGENT_HAS = (*_READING, WRITE_FILE, EDIT_FILE, RUN_COMMAND, CHECK_JOB)
"""An installed agent uses its own for these, and gets all others over MCP."""
_WORKING = (*EVERY_AGENT_HAS, GIVE_UP, WAIT_FOR)
_KNOWING = (REMEMBER, FORGET, RECALL, USE_SKILL, SHOW_CHANGES)
TOOLS: dict[Role, tuple[Tool, ...]] = {
    "lead": (*_WORKING, DELEGATE, PROPOSE_PLAN, SPAWN_WORKER, MESSAGE_WORKER, SHIP, *_KNOWING),
    "worker": (*_WORKING, RECALL, USE_SKILL),
    "reviewer": (*_READING, SUBMIT_REVIEW),
    "helper": _READING,
    "predictor": (),
    "scribe": (*_READING, WRITE_FILE, EDIT_FILE, GIVE_UP),
}


def tools_for(role: Role, terms: Terms, *, queued: bool = False) -> dict[str, Tool]:
    """A queued request starts no worker outside a plan, since each would wait for a yes."""
    return {
        tool.name: tool
        for tool in TOOLS[role]
        if is_offered(terms.mode, tool.effect)
        and not (queued and tool.effect == "hires")
        and is_of_use(tool, role, terms)
        and (tool is not PROPOSE_PLAN or terms.settings.lead is not False)
    }
