"""Times `dus ship` on the real Gitea, beside the same work done with git and HTTP calls alone.

    python -m tests.bench.shipping

The settings are the defaults, and CI is one status that is posted by hand.
"""

import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.hosts.hosted import hosted
from tests.support.story import Story, until

CHECK = "test -f README.md"


def timed(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def branch(story, name):
    story.git("switch", "-qc", name, "main")
    story.commit({f"{name}.txt": "x\n"}, f"Add {name}")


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


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Story(Path(folder)) as story,
        hosted("gitea", story) as hub,
    ):
        story.settings(checks={"test": CHECK})
        hub.protect(checks=["test"])
        branch(story, "floor")
        floors = [timed(lambda: open_by_hand(story, hub)), timed(lambda: merge_by_hand(story, hub))]
        until(lambda: hub.pulls() == {1: "merged"})
        branch(story, "feature")
        began = time.time()
        ours = [timed(lambda: story.dus("ship", "--until", "pr"))]
        ours.append(timed(lambda: merge_with_dus(story, hub)))
        for event in story.events("ship"):
            print(f"{event.time - began:6.2f} s  {event.text}")
        for what, floor, seconds in zip(("To the PR", "To the merge"), floors, ours, strict=True):
            print(f"{what}: {seconds:.1f} s, by hand {floor:.1f} s ({seconds / floor:.1f}x)")
        print(f"{hub.count()} requests to the API")


if __name__ == "__main__":
    main()
