"""The tool with which Dus hands its work to the shipper, when the owner says "ship it"."""

import re
from typing import Annotated

from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.tool import Arguments, Tool, ToolError, about
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.hosts.host import NoHost
from duscode.actors.drivers.hosts.host_text import closing_nothing
from duscode.actors.drivers.hosts.remotes import find_remote
from duscode.actors.guards.permissions import shipping_approval
from duscode.protocol.shipping.orders import Goal, ShipOrder

_ASKS_FOR_IT = re.compile(
    r"(?i)\b(ship[ -](it|this|that|them)|(merge|push) (it|this|that|them)|^\W*ship\b"
    r"|(open|make|create|raise|send) (an?|the) (draft )?(PR|MR|pull request|merge request))\b"
)
_HOLDS_BACK = re.compile(
    r"(?i)\b(not|never|without|myself|I will)\b|n['\u2019]t\b|\bI['\u2019]ll\b"
)


class Ship(Arguments, frozen=True):
    message: Annotated[
        str, about("A commit message: one line on what changed, a blank line, then why.")
    ] = ""
    until: Annotated[Goal, about("`pr` only opens it; `green` also sees CI through.")] = "merged"
    draft: bool = False


def ship(bench: Bench, given: Ship) -> str:
    """A push cannot be taken back, so it asks unless the owner's own words called for it."""
    assignment, team = bench.assignment, bench.assignment.team
    if not team:
        raise ToolError("Nothing can be shipped from here. Tell the owner to run `dus ship`.")
    try:
        git = Git(assignment.terms.places.git_dir)
        find_remote(git, bench.settings.hosts, assignment.environment)
    except NoHost as error:
        raise ToolError(f"{error} Tell the owner so.") from None
    message = closing_nothing(bench.masker.mask(given.message))
    asked = asks_for_shipping(team.request())
    bench.begin(None if asked else shipping_approval(bench.step, message))
    until = "green" if given.draft and given.until == "merged" else given.until
    team.ship(ShipOrder(bench.step.call, until, draft=given.draft, message=message))
    return (
        "Once your turn has ended and the work is checked, Duscode commits, pushes and opens the "
        "pull request. None of that has happened yet. End your turn with a short reply."
    )


def asks_for_shipping(request: str) -> bool:
    """A sentence calls for shipping, and none of those that mention it holds it back."""
    about_it = [*filter(_ASKS_FOR_IT.search, re.split(r"[.;!?\n]\s", request))]
    return bool(about_it) and not any(map(_HOLDS_BACK.search, about_it))


SHIP = Tool(
    "ship",
    "Only when the owner asks to ship, to open a pull request or to merge: have Duscode commit, "
    "push, open the pull request, watch CI and ask before it merges. Call it before any plan.",
    Ship,
    ship,
    "hires",
    "handing the work over to be shipped",
)
