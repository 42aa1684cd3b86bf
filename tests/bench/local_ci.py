"""Local CI's passes over open pull requests on the real Gitea, while its CI cannot run."""

import subprocess

from tests.bench.timing import Row, command_seconds, project, seconds
from tests.support.hosts.hosted import hosted

CHECK = "sleep 0.2"


def rows(scale):
    count, settings = 5 * scale, {"enabled": True, "pullRequests": True, "everySeconds": 3600}
    with project() as story, hosted("gitea", story) as hub:
        story.settings(checks={"test": CHECK}, localCi=settings)
        hub.add_ci(test="true")
        hub.outage("main")
        for number in range(count):
            hub.push(f"p{number}", {f"{number}.txt": "x"})
            hub.open_pull(f"p{number}")
            hub.outage(f"p{number}")
        size, one_pass = f"{count} pull requests", (story.program, "local-ci", "run")
        first = command_seconds(story, *one_pass, repeats=1)
        unchanged = command_seconds(story, *one_pass, repeats=3)
        by_hand = seconds(lambda: [check_by_hand(hub, f"p{n}") for n in range(count)])
        yield Row("Local CI, all new", "command", size, first, "checks and posts", by_hand)
        listing = seconds(hub.pulls, 3)
        yield Row("Local CI, none changed", "command", size, unchanged, "listing them", listing)


def check_by_hand(hub, branch):
    """Its merge result has the tree of its head, so one run serves both statuses."""
    subprocess.run(["sh", "-c", CHECK], check=True)
    for state in ("running", "passed"):
        hub.status(branch, "head", state)
        hub.status(branch, "merge-result", state)
