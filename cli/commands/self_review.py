"""`dus self-review` and `dus feedback`."""

import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from duscode.actors.drivers.notifications.channels import Channel
from duscode.actors.inbox.self_review.findings import review
from duscode.cli.terminal import Line, say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.inbox.feedback import FEEDBACK, Blocked
from duscode.protocol.inbox.self_review import WEEK_SECONDS, counts_text, last_review
from duscode.protocol.places import Places
from duscode.protocol.wording import counted


class Sharing(Struct):
    send_to: str | None
    """The channel's title, which is not its URL."""
    next: str
    """What the next review would send, as things stand."""
    last: str


def self_review(options: Namespace) -> int:
    """Works outside any project. It changes nothing, and sends nothing."""
    now = time.time()
    made = review(Places.of_no_project().user_state, now - options.since, now)
    for problem in made.unread:
        say(problem)
    if options.json:
        show_json(made)
        return 0
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(made.since))
    lines: list[Line] = [[(f"{counted(made.projects, 'project')}, since {since}", "bold")]]
    for found in made.findings:
        lines += [[], [(f"{found.project}: ", "bold"), found.text], ["  ", (found.advice, "cyan")]]
    show(lines if made.findings else [*lines, ["No needless stop or wait was found."]])
    return 0


def feedback(options: Namespace) -> int:
    workspace = Workspace()
    steps = sorted(workspace.history.scan(FEEDBACK, Blocked), key=lambda step: step.time)
    if options.json:
        show_json(_sharing(workspace) if options.sent else steps)
        return 0
    counts = Counter(step.text for step in steps)
    lines: list[Line] = [[(f"{count} x ", "dim"), text] for text, count in counts.most_common()]
    lines = [*(lines or [["No rule of Duscode's has blocked a step here."]]), []]
    show([*([] if options.sent else lines), *_sharing_lines(_sharing(workspace))])
    return 0


def _sharing(workspace: Workspace) -> Sharing:
    settings, last, now = workspace.settings, last_review(workspace.places), time.time()
    made = review(workspace.places.user_state, last.time if last else now - WEEK_SECONDS, now)
    address = settings.feedback.send_to if settings.self_review else None
    return Sharing(
        address and Channel(address).title, counts_text(made), last.shared if last else ""
    )


def _sharing_lines(sharing: Sharing) -> Iterator[Line]:
    if sharing.send_to:
        yield [f"The next weekly self-review sends this to {sharing.send_to}, and nothing else:"]
    else:
        yield ["Nothing is sent. With `feedback.sendTo` and `selfReview`, this would go next:"]
    yield from ([f"  {line}"] for line in sharing.next.splitlines() or ["(nothing so far)"])
    if sharing.last:
        yield ["The last one sent:"]
        yield from ([f"  {line}"] for line in sharing.last.splitlines())
