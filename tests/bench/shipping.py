"""`dus ship` on the real Gitea, beside the same work done with git and HTTP calls alone.

The settings are the defaults. CI is one required status, which is posted by hand.
"""

import subprocess

from tests.bench.timing import Row, project, seconds
from tests.support.hosts.hosted import hosted
from tests.support.story import until

CHECK = "test -f README.md"


def branch(story, name, commits):
    story.git("switch", "-qc", name, "main")
    for number in range(commits):
        story.commit({f"{name}{number}.txt": "x\n"}, f"Add {name}")


def open_by_hand(story, hub):
    subprocess.run(["sh", "-c", CHECK], cwd=story.root, check=True)
    story.git("push", "-q", "origin", "floor")
    hub.open_pull("floor")


def merge_by_hand(story, hub):
    hub.status("floor", "test", "passed")
    hub.merge(1)
    story.git("fetch", "-q")


def merge_with_dus(story, hub):
    hub.status("feature", "test", "passed")
    (card,) = story.dus("ship", "--json", expect=3).json["cards"]
    story.dus("answer", card["id"], "merge")
    assert story.dus("continue", "--json").json["pull_request"]["state"] == "merged"


def rows(scale):
    commits = 5 * scale
    with project() as story, hosted("gitea", story) as hub:
        story.settings(checks={"test": CHECK})
        hub.protect(checks=["test"])
        branch(story, "floor", commits)
        opening = seconds(lambda: open_by_hand(story, hub))
        merging = seconds(lambda: merge_by_hand(story, hub))
        until(lambda: hub.pulls() == {1: "merged"})
        branch(story, "feature", commits)
        size = f"{commits} commits"
        took = seconds(lambda: story.dus("ship", "--until", "pr"))
        yield Row("`dus ship`, to the pull request", "command", size, took, "by hand", opening)
        took = seconds(lambda: merge_with_dus(story, hub))
        yield Row("From green CI to the merge", "command", size, took, "by hand", merging)
